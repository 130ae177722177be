"""What the agent form can offer: the sources, topics, secrets, models and so on. Each is asked for once in a run."""

from collections.abc import Collection
from functools import cache, cached_property

from wakeful.engine.refusals import Forbidden, Invalid, NotFound
from wakeful.engine.team.roles import built_in
from wakeful.pages.widgets import session
from wakeful.pages.widgets.session import Item


class Offers:
    def __init__(self, kind: str = "", source: str = "") -> None:
        """The kind of trigger and the source that a new subscriber starts with, if the viewer came from one."""
        self.kind, self._source = kind, source
        self.topic = cache(_topic)

    @cached_property
    def ingresses(self) -> list[Item]:
        return session.offered("ingress/list")

    @cached_property
    def secrets(self) -> list[str]:
        return [each["name"] for each in session.offered("secret/list")]

    @cached_property
    def roles(self) -> list[str]:
        return [each["name"] for each in session.offered("role/list")] or list(built_in())

    @cached_property
    def accounts(self) -> list[str]:
        return [each["name"] for each in session.offered("account/list")]

    @cached_property
    def models(self) -> list[Item]:
        return session.offered("model/list")

    @cached_property
    def mcp_servers(self) -> list[str]:
        return [each["name"] for each in session.offered("mcp/list")]

    @cached_property
    def owners_of_domains(self) -> dict[str, str | None]:
        return {each["name"]: each["owner"] for each in session.offered("knowledge/domains")}

    @cached_property
    def workflows(self) -> list[Item]:
        return session.offered("workflow/list")

    @cached_property
    def topics(self) -> list[Item]:
        return sorted(session.offered("topic/list"), key=own_first)

    def sources(self, first_token: str) -> list[str]:
        """The names of the collections, folders, polls, mailboxes or streams, by the token that starts their topics."""
        offered = (each["name"].split(".") for each in self.topics if each["origin"] == "source")
        return sorted({tokens[1] for tokens in offered if tokens[0] == first_token})

    def first(self, sources: Collection[str]) -> str | None:
        return self._source if self._source in sources else next(iter(sources), None)

    def fields(self, pattern: str | None) -> list[str]:
        found = self.topic(pattern)
        return found["fields"] if isinstance(found, dict) else []


def own_first(topic: Item) -> tuple[bool, bool, bool]:
    """An order for topics: the operator's, then the engine's, then the many kinds that a sender has never sent."""
    unseen = not topic["events"]
    return unseen and topic["name"].startswith("hook."), topic["origin"] == "built-in", unseen


def _topic(pattern: str | None) -> Item | NotFound | None:
    try:
        return session.call("topic/get", name=pattern)
    except NotFound as unknown:
        return unknown
    except (Invalid, Forbidden):  # The check of the whole agent names a bad pattern.
        return None
