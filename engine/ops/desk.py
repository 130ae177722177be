"""Ops on an agent's desk."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from wakeful.engine import desks, gains
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.question import MessageText, Question
from wakeful.engine.declarations.request import Text
from wakeful.engine.declarations.values import Name
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import Id, Listing, Page, RowId, View, page_of_rows, page_of_views
from wakeful.engine.outside import replies, signoffs
from wakeful.engine.routing.verdicts import LONGEST_TITLE
from wakeful.engine.work.steps import Step
from wakeful.store import desks as stored
from wakeful.store.desks import Message

MOST_THREADS_LISTED = 10_000

ThreadName = Annotated[Text, Field(max_length=LONGEST_TITLE)]


class AtDesk(Declared):
    agent: Name
    """Inside a task, the default is the task's own."""


class NewMessage(AtDesk):
    text: MessageText
    thread: ThreadName | None = None
    """Default: the task's own thread, or else the main one."""
    signoff: RowId | None = None
    """The card that it replies to. Default: the thread's last open question, or for a yes or no its one open card."""


class DeskListing(Listing, AtDesk):
    thread: ThreadName | None = None
    """Only this thread; `""` is the main one. Default: all."""


class ThreadListing(Listing, AtDesk):
    pass


class MessageView(View):
    id: Id
    agent: str
    thread: str | None
    author: str
    text: str
    task: Id | None
    """The task that wrote it."""
    signoff: Id | None
    """The card that it asks or answers."""
    time: datetime


class ThreadView(View):
    thread: str
    active_at: datetime


class OwnQuestion(Question, AtDesk):
    pass


class Answer(View):
    value: Any = None
    by: str | None = None


@op("desk/post", scope="agent", for_agents=True, audited=False)
def post(call: Writing, args: NewMessage) -> MessageView:
    """Write at an agent's desk. That wakes it, or answers the question that it is waiting on there."""
    member = call.engine.roster.member(args.agent)
    own = call.task if call.task and call.task.agent == args.agent else None
    thread = (own.thread if own and args.thread is None else args.thread) or None
    # An agent that is only writing to another must not be taken to answer for a person.
    is_reply = not own and (call.task is None or args.signoff is not None)
    card = replies.take(call.commit, call.caller, args.agent, thread, args.text, args.signoff) if is_reply else None
    if card is None and member.declared.uses_a_model:
        gains.require_to_direct(call.engine, call.caller, member)
    thread, replied_to = (card.thread, card.id) if card else (thread, None)
    message = desks.post(
        call.commit, args.agent, call.caller.actor, args.text, thread, task=call.task, signoff=replied_to
    )
    return MessageView.of(message)


@op("desk/ask", scope="agent", for_agents=True, gives=Answer)
async def ask(step: Step, args: OwnQuestion) -> None:
    """Ask a person, and wait for the answer, which may take days. Only inside a task."""
    asked = {name: value for name, value in args if name != "agent" and value is not None}
    await signoffs.put_question(step, Question.model_construct(**asked))


@op("desk/list", scope="agent", for_agents=True)
def list_messages(call: Reading, listing: DeskListing) -> Page[MessageView]:
    """The messages at an agent's desk."""
    thread = {} if listing.thread is None else {"thread": listing.thread or None}
    return page_of_rows(call.reader, Message, MessageView, listing, agent=listing.agent, **thread)


@op("desk/threads", scope="agent")
def list_threads(call: Reading, listing: ThreadListing) -> Page[ThreadView]:
    """The named threads at an agent's desk, the last active first."""
    views = [ThreadView.of(each) for each in stored.threads(call.reader, listing.agent, MOST_THREADS_LISTED)]
    return page_of_views(call.reader, views, ThreadView, listing)
