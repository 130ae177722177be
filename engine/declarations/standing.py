"""What an agent declares for the grid: where its last activity and open items are read, and its links."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Name

Line = Annotated[str, Field(min_length=1, max_length=2000)]


class Ledger(Declared):
    """A record whose fields say when the agent last did something."""

    collection: Name
    """The record's collection."""
    id: Annotated[Line, BeforeValidator(lambda given: str(given) if type(given) is int else given)]
    """The record's id."""
    fields: list[Line] = Field(["_updated_at"], min_length=1, max_length=100)
    """Dotted paths to times, of which the latest counts: ISO 8601, or epoch seconds or milliseconds."""


class OpenItems(Declared):
    """What to count as the agent's open work."""

    source: Literal["record", "task", "signoff"] = Field("record", alias="from")
    """The records of a collection, or the agent's own tasks or sign-offs."""
    collection: Name | None = None
    """Required for records."""
    q: str | None = Field(None, max_length=20_000)
    """A condition, as the list takes it. Default: every record, the unfinished tasks, or the open sign-offs."""

    @model_validator(mode="after")
    def _records_have_a_collection(self) -> Self:
        if self.source == "record" and not self.collection:
            raise ValueError("Name the collection whose records are counted.")
        if self.source != "record" and self.collection:
            raise ValueError(f"collection goes with `from: record`, not with `from: {self.source}`.")
        return self


class Links(Declared):
    """Each is a web address or a name. A pattern such as `{recipient}/triage` is shown, and not linked."""

    queue: Line | None = None
    """Where its work waits, such as a collection."""
    threads: Line | None = None
    """Where it reports, such as a thread at its desk."""
    ledger: Line | None = None
    """Default: the collection of its `ledger`."""
    docs: Line | None = None
    """Where it is described, such as one of its `docs`."""
