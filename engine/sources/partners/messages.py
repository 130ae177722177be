"""What a share and a mount say to each other. Each side checks all that the other sends."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, Field, model_validator

from wakeful.engine import documents
from wakeful.engine.declarations.base import Declared
from wakeful.engine.records import LARGEST, record_id

MOST_CHANGES = 200
BYTES_A_REPLY = 2_000_000

Cursor = Annotated[str, Field(pattern=r"^[0-9]{1,18}(-[0-9a-f]{8})?$")]
"""An id. In a restored store's changes, the restoration's mark follows, since it gives out the same ids again."""


class WhichRecord(Declared):
    id: Annotated[str, BeforeValidator(record_id)]


class WhichChanges(Declared):
    after: Cursor | None = None
    """With none, the reply has no changes, and the cursor of this moment."""


class Stamp(BaseModel):
    """Which version of which record."""

    id: Annotated[str, AfterValidator(record_id)]
    version: int = Field(alias="_version", strict=True, ge=1, lt=2**63)
    updated_at: AwareDatetime = Field(alias="_updated_at")


def _record(fields: dict[str, Any]) -> dict[str, Any]:
    documents.check_depth(fields, "A record")
    # The limit is on a record's fields, before its own are added and any secret in it is masked.
    if len(documents.dump(fields)) > 2 * LARGEST:
        raise ValueError("A record is too large.")
    stamp = Stamp.model_validate(fields)
    return fields | {"_updated_at": stamp.updated_at.isoformat()}


Fields = Annotated[dict[str, Any], AfterValidator(_record)]


class OneRecord(BaseModel):
    record: Fields | None
    """Null if there is none. A 404 could come from any proxy on the way."""


class Records(BaseModel):
    items: list[Fields] = Field(max_length=1000)
    next: Cursor | None


class Change(BaseModel):
    change: Literal["created", "updated", "deleted"]
    record: Fields
    before: Fields | None

    @model_validator(mode="after")
    def _only_an_update_has_a_before(self) -> Self:
        if (self.before is not None) != (self.change == "updated"):
            raise ValueError("An update has a `before`, and no other change has.")
        return self


class Changes(BaseModel):
    changes: list[Change] = Field(max_length=MOST_CHANGES)
    cursor: Cursor
    more: bool
