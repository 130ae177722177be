"""What an agent holds, and so what whoever saves it must hold."""

from collections.abc import Sequence
from typing import NamedTuple

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.mind import DocFile
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.permissions import (
    ALLOW_HOST,
    ALLOW_PATH,
    FREE_HOST,
    FREE_PROGRAM,
    PRIVATE_HOST,
    USE_ACCOUNT,
    USE_SECRET,
    USE_WORKFLOW,
    Caller,
    actor_of,
)
from wakeful.engine.reactions.checks import permissions_needed
from wakeful.engine.routing.verdicts import permission_to_hear
from wakeful.store.accounts import Account

_OWN = ("task/create", "task/list", "task/get", "task/cancel", "desk/post", "desk/list", "desk/ask")
_READING_NOTES = ("knowledge/get", "knowledge/search", "knowledge/list", "knowledge/history")


class Acting(NamedTuple):
    """An agent as one of its tasks acts."""

    agent: Agent
    """With just the secrets that it may use."""
    caller: Caller

    def covers(self, other: "Acting") -> bool:
        """Whether it surely holds all that the other does."""
        ours, theirs = ((each.permissions, *each.limits) for each in (self.caller, other.caller))
        within = all(any(all(map(Caller("", our).holds, their)) for their in theirs) for our in ours)
        return within and set(other.agent.secrets) <= set(self.agent.secrets)


def acting_as(agent: Agent, account: Account | None, subscriber: Subscriber | None = None) -> Acting:
    """An agent whose `run_as` account is missing holds nothing but what is its own."""
    lists: list[Sequence[str]] = [permissions_of(agent)]
    secrets = agent.secrets
    if agent.run_as:
        lists = [account.permissions if account else (), *(lists if agent.permissions is not None else ())]
        secrets = [each for each in (account.secrets if account else ()) if each in secrets or not secrets]
    if subscriber and subscriber.permissions is not None:
        lists.append(subscriber.permissions)
    if subscriber and subscriber.secrets is not None:
        secrets = [each for each in secrets if each in subscriber.secrets]
    held, *limits = ((*each, *_own(agent)) for each in lists)
    caller = Caller(actor_of(agent.name), held, tuple(limits), frozenset(account.roles if account else ()))
    return Acting(agent if secrets is agent.secrets else agent.model_copy(update={"secrets": secrets}), caller)


def permissions_of(agent: Agent) -> tuple[str, ...]:
    """As declared, or else just what its subscribers need; and what its `mcp` and `knowledge` name."""
    stated = agent.permissions
    if stated is None:
        own = Caller("", _own(agent))
        stated = [
            each for subscriber in agent.subscribers for each in needs_of(agent, subscriber) if not own.holds(each)
        ]
    named = [
        *(f"mcp/call:{server}" for server in agent.mcp),
        *([f"knowledge/*:{agent.domain}"] if agent.domain != agent.name else []),
        *(f"{op}:{domain}" for domain in agent.knowledge.reads for op in _READING_NOTES),
    ]
    return tuple(dict.fromkeys([*stated, *named]))


def grants_of(agent: Agent) -> list[str]:
    """All that saving this declaration gives it."""
    return [
        *permissions_of(agent),
        *(f"{USE_SECRET}:{name}" for name in agent.secrets),
        *(f"{ALLOW_HOST}:{rule.host}" for rule in agent.outside),
        *(f"{FREE_HOST}:{rule.host}" for rule in agent.outside if rule.signoff == "never"),
        *(f"{PRIVATE_HOST}:{rule.host}" for rule in agent.outside if rule.private),
        *([f"{USE_ACCOUNT}:{agent.run_as}"] if agent.run_as else []),
        *(f"{ALLOW_PATH}:{doc.file}" for doc in agent.docs.values() if isinstance(doc, DocFile)),
        *(f"{ALLOW_PATH}:{file.path}" for file in agent.commands.files),
        *(f"{FREE_PROGRAM}:{start[0]}" for start in agent.commands.free),
        *(f"{USE_WORKFLOW}:{each.do.workflow}" for each in agent.subscribers if each.do.workflow),
    ]


def shown_by(agent: Agent) -> list[str]:
    """What its ledger and open items read. The agent is not given these, but whoever saves it must hold them."""
    ledger, open_items = agent.ledger, agent.open_items
    return [
        *([f"record/get:{ledger.collection}"] if ledger else []),
        *([f"{open_items.source}/list:{open_items.collection or agent.name}"] if open_items else []),
    ]


def needs_of(agent: Agent, subscriber: Subscriber) -> list[str]:
    trigger = subscriber.trigger
    heard = (
        permission_to_hear(pattern) for pattern in (trigger.topic, trigger.unless and trigger.unless.topic) if pattern
    )
    called = (each for call in subscriber.calls.values() for each in permissions_needed(agent, call))
    return [*filter(None, heard), *called]


def _own(agent: Agent) -> tuple[str, ...]:
    """An agent always holds its own desk, tasks and knowledge."""
    return *(f"{op}:{agent.name}" for op in _OWN), f"knowledge/*:{agent.domain}"
