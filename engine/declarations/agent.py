"""An agent: the document that `agent/put` takes and the forms edit."""

from collections import Counter

from pydantic import Field, field_validator

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.command import Commands
from wakeful.engine.declarations.hosts import HostRule
from wakeful.engine.declarations.mind import DEFAULT_MODEL, Budget, Doc, Knowledge
from wakeful.engine.declarations.queue import Queue
from wakeful.engine.declarations.standing import Ledger, Line, Links, OpenItems
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.declarations.values import Name, Permission, Prose


class Agent(Declared):
    """Only `name` is required."""

    name: Name
    """Lowercase letters and digits, joined by `-` or `_`."""
    purpose: Prose = ""
    """What it is for, in a line."""
    note: Prose = ""
    """Anything that the next operator should know."""
    persona: Prose = ""
    """Who its model is to be, and how it writes."""
    goals: list[Prose] = Field([], max_length=100)
    """What its model works towards."""
    rules: list[Prose] = Field([], max_length=100)
    """What its model is told to keep to. Only permissions and host rules are enforced."""
    docs: dict[Name, Doc] = Field({}, max_length=100)
    """Texts for its model, by name. A file is read afresh at every wake."""
    model: Name = DEFAULT_MODEL
    """A name from `model/put`. If only one is set up, that is the default."""
    knowledge: Knowledge = Knowledge()
    """The notes that it keeps, and those that it may read."""
    budget: Budget = Budget()
    """What its model may spend."""
    mcp: list[Name] = Field([], max_length=100)
    """The MCP servers whose tools it may call."""
    concurrency: int = Field(1, ge=1, le=1000)
    """How many of its tasks run at once."""
    permissions: list[Permission] | None = Field(None, max_length=1000)
    """The ops that it may call, which are also its model's tools. Default: just what its subscribers need."""
    secrets: list[Name] = Field([], max_length=1000)
    """The secrets that its requests may name."""
    outside: list[HostRule] = Field([], max_length=1000)
    """With no matching rule, a public HTTPS host needs a sign-off and any other is refused."""
    commands: Commands = Commands()
    """What its commands see, and which need no sign-off."""
    queue: Queue = Queue()
    """Who decides its cards, and how long they have."""
    run_as: Name | None = None
    """A service account, whose permissions and secrets it uses. Its own lists, if given, only narrow those."""
    visible_to: list[Name] = Field([], max_length=100)
    """The only roles that see it, and its tasks, cards and events. Owners always do. Default: everyone."""
    runs_on: Name | None = None
    """The role of the nodes that may run it, never a host. Default: any node."""
    wired: bool = True
    """False declares an agent that nothing starts yet."""
    paused: bool = False
    """How it starts. After that, only `agent/pause` and `agent/resume` change it."""
    wakes: list[Line] = Field([], max_length=100)
    """Triggers in words, for an agent that runs elsewhere and only reports to its ledger."""
    ledger: Ledger | None = None
    """Where its last activity is read. Default: its own runs."""
    open_items: OpenItems | None = None
    """Left out, its unfinished tasks are counted. Null says that its open items are not derivable."""
    links: Links = Links()
    """Shown on its row of the grid."""
    subscribers: list[Subscriber] = Field([], max_length=20_000)
    """When it wakes, and what it does."""

    @property
    def runs_elsewhere(self) -> bool:
        return bool(self.wakes) and not self.subscribers

    @property
    def is_standing(self) -> bool:
        """False if only a person starts it."""
        return not self.wired or bool(self.wakes) or any(not each.trigger.manual for each in self.subscribers)

    @property
    def domain(self) -> str:
        return self.knowledge.domain or self.name

    @property
    def uses_a_model(self) -> bool:
        actions = (action for each in self.subscribers for action in each.do.actions.values())
        return bool("model" in self.model_fields_set or self.persona or any(action.model for action in actions))

    @field_validator("subscribers")
    @classmethod
    def _names_differ(cls, subscribers: list[Subscriber]) -> list[Subscriber]:
        for name, uses in Counter(subscriber.name for subscriber in subscribers).items():
            if uses > 1:
                raise ValueError(f'Two subscribers are named "{name}". Give each its own name.')
        return subscribers
