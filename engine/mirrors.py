"""Keeping up with a table that changes too often to be read whole each time."""

from collections.abc import Iterable
from typing import Any

from wakeful.engine.commit import Commit
from wakeful.store.reader import R
from wakeful.store.rows import shape_of
from wakeful.store.transaction import Key
from wakeful.store.turns import News


def changed(commit: Commit, news: News, model: type[R], held: Iterable[Any] = ()) -> dict[Any, R | None]:
    """The rows that may have changed, by key. None is one that is gone, as any of the `held` keys may be."""
    if (keys := news.keys(model)) is None:
        primary = shape_of(model).primary
        return dict.fromkeys(held) | {vars(row)[primary]: row for row in commit.rows(model)}
    commit.load(Key(model, key) for key in keys)
    return {key: commit.get(model, key) for key in keys}
