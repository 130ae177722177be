"""How far an import has got."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Literal, TypeVar

from wakeful.engine.commit import Commit
from wakeful.engine.service import Service

V = TypeVar("V")

Stage = Literal["reading", "typing", "comparing", "writing", "committing"]


class Progress:
    def __init__(self, collection: str) -> None:
        self.collection = collection
        self.begin("reading")

    def begin(self, stage: Stage, total: int = 0) -> None:
        self.stage, self.done, self.total = stage, 0, total

    def through(self, stage: Stage, items: Iterable[V], total: int) -> Iterator[V]:
        self.begin(stage, total)
        for item in items:
            yield item
            self.done += 1


class Imports(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._turn = Lock()
        self.current: Progress | None = None

    @contextmanager
    def turn(self, collection: str) -> Iterator[Progress]:
        """One file is read at a time, so that the limits on a file are limits on memory."""
        with self._turn:
            self.current = Progress(collection)
            try:
                yield self.current
            finally:
                self.current = None
