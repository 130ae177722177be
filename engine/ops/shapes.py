"""What ops' inputs and outputs share: ids, lists and pages."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Generic, Literal, Self, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Name
from wakeful.engine.expired import absence
from wakeful.engine.refusals import NotFound
from wakeful.engine.routing.templates import is_template
from wakeful.store import paging
from wakeful.store.reader import R, Reader
from wakeful.store.rows import Row

_AS_TEXT = BeforeValidator(str)
Id = Annotated[str, _AS_TEXT]


def _row_number(given: object) -> int:
    if not isinstance(given, str | int) or is_template(given):
        raise ValueError("An id is a string, as a list gives it.")
    text = str(given)
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        # Text that is no id names no row: that is a 404, not a malformed request.
        raise NotFound(f'Nothing has the id "{text[:100]}". An id is a number, as a list gives it.')
    return int(text)


RowId = Annotated[int, BeforeValidator(_row_number), WithJsonSchema({"type": "string"})]


class Nothing(Declared):
    pass


class ById(Declared):
    id: RowId

    def row(self, reader: Reader, model: type[R], noun: str) -> R:
        if row := reader.get(model, self.id):
            return row
        raise absence(reader, model, noun, self.id)


class ByName(Declared):
    name: Name


class Listing(Declared):
    q: str | None = None
    """A condition on the list's fields, such as `status = 'ready' and title like 'Welcome%'`."""
    limit: int = Field(100, ge=1, le=1000)
    """The most items on a page."""
    cursor: str | None = None
    """The `next` of the page before."""

    @property
    def asked(self) -> paging.Asked:
        return paging.Asked(self.q, self.limit, self.cursor)


class View(BaseModel):
    """What an op gives. It can be read from any object with attributes of the same names."""

    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def of(cls, source: object) -> Self:
        return cls.model_validate(source)


class Empty(View):
    pass


class Tested(View):
    ok: bool
    why: str


V = TypeVar("V", bound=View)


class Page(View, Generic[V]):
    # Pydantic would search every loaded module for the source of each `Page[...]`, which has none.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[V]
    next: str | None = Field(description="The cursor of the next page; null on the last.")


def page_of_rows(reader: Reader, model: type[Row], view: type[V], listing: Listing, **equal: object) -> Page[V]:
    rows, after = paging.page(reader, model, view.model_fields, listing.asked, **equal)
    return Page[view](items=[view.of(row) for row in rows], next=after)  # type: ignore[valid-type]


def page_of_views(reader: Reader, items: Sequence[V], view: type[V], listing: Listing) -> Page[V]:
    found = paging.page_of(reader, items, kinds_of(view), listing.asked)
    return Page[view](items=found.items, next=found.next)  # type: ignore[valid-type]


@cache
def kinds_of(view: type[View]) -> dict[str, type]:
    """Each field's type, as `q` compares it. `object` is JSON."""
    return {name: _kind(field.rebuild_annotation()) for name, field in view.model_fields.items()}


def _kind(annotation: Any) -> type:
    origin, inner = get_origin(annotation), [each for each in get_args(annotation) if each is not NoneType]
    if _AS_TEXT in inner:
        return int
    if origin is Annotated or (origin in (Union, UnionType) and len(inner) == 1):
        return _kind(inner[0])
    if origin is Literal:
        return str
    return annotation if annotation in (str, int, float, bool, datetime) else object
