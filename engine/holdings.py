"""What an agent holds, and so what whoever saves it must hold."""

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.mind import DocFile
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.permissions import ALLOW_HOST, ALLOW_PATH, USE_SECRET, USE_WORKFLOW, Caller, actor_of
from wakeful.engine.reactions.checks import permissions_needed
from wakeful.engine.routing.verdicts import permission_to_hear

_OWN = ("task/create", "task/list", "desk/post", "desk/list", "desk/ask")
_READING_NOTES = ("knowledge/get", "knowledge/search", "knowledge/list", "knowledge/history")


def caller_of(agent: Agent) -> Caller:
    return Caller(actor_of(agent.name), (*permissions_of(agent), *_own(agent)))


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
        *(f"{ALLOW_PATH}:{doc.file}" for doc in agent.docs.values() if isinstance(doc, DocFile)),
        *(f"{USE_WORKFLOW}:{each.do.workflow}" for each in agent.subscribers if each.do.workflow),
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
