"""The engine's transaction. An event, the tasks it makes and the runs they start commit together."""

from typing import TYPE_CHECKING, TypeVar

from wakeful.engine.outside import masking
from wakeful.store.events import Event
from wakeful.store.tasks import Task
from wakeful.store.transaction import Link, Transaction
from wakeful.store.turns import News

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

K = TypeVar("K")
V = TypeVar("V")


class Commit(Transaction):
    def __init__(self, engine: "Engine", link: Link) -> None:
        super().__init__(link)
        self.engine = engine
        self.now = engine.clock()
        self.unrouted: list[Event] = []
        self.moved: dict[int, Task] = {}
        """Tasks that have changed state since the dispatcher looked."""
        self.ended: list[Task] = []
        """Tasks whose run is over, which frees their agent for another."""

    def settle(self) -> None:
        self.engine.settle(self)

    def refresh(self, news: News) -> None:
        self.engine.refresh(self, news)

    def screen(self) -> None:
        if masks := self.engine.masks:
            self.rewrite(masking.COLUMNS, masks.hide)

    def keep(self, memory: dict[K, V], key: K, value: V | None) -> None:
        """Set or remove an entry of what the engine holds in memory, unless this commit fails."""
        before = memory.get(key)
        _set(memory, key, value)
        self.after_rollback.append(lambda: _set(memory, key, before))


def _set(memory: dict[K, V], key: K, value: V | None) -> None:
    if value is None:
        memory.pop(key, None)
    else:
        memory[key] = value
