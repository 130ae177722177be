"""An agent's desk: its chat, in threads."""

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.store.desks import Message
from wakeful.store.tasks import Task


def topic_of(agent: str) -> str:
    return f"desk.{agent}.posted"


def post(
    commit: Commit,
    agent: str,
    author: str,
    text: str,
    thread: str | None,
    *,
    task: Task | None = None,
    signoff: int | None = None,
) -> Message:
    """A message that asks or answers a card wakes nobody: the card does."""
    message = Message(agent=agent, thread=thread, author=author, text=text, signoff=signoff, time=commit.now)
    message.task = task.id if task else None
    commit.add(message)
    if signoff is None:
        body = journal.Body.of({"id": str(message.id), "author": author, "text": text, "thread": thread})
        cause = journal.caused_by(task) | {"agent": agent}
        journal.publish(commit, topic_of(agent), body, source="desk", actor=author, **cause)
    return message
