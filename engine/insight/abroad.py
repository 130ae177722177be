"""Reading mounted collections for the grid, which never waits for a partner."""

from collections.abc import Callable, Coroutine, Hashable, Set
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from wakeful.engine.refusals import Unavailable
from wakeful.engine.sources.partners.mounts import Mounts
from wakeful.engine.sources.partners.partner import Partner

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

V = TypeVar("V")

_ASK_AGAIN_AFTER = timedelta(seconds=10)


@dataclass
class _Question(Generic[V]):
    version: object
    asked_at: datetime
    asking: Future[V]
    answered: Future[V] | None


class Abroad(Generic[V]):
    """Partners' latest answers. One is asked for again when its collection changes, or a while after a failure."""

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._questions: dict[Hashable, _Question[V]] = {}

    def answer(
        self, key: Hashable, collection: str, version: int, ask: Callable[[Partner], Coroutine[Any, Any, V]]
    ) -> V | None:
        """None until the first answer has come. Raises the refusal, if that is what came."""
        mounts, now = self._engine.service(Mounts), self._engine.clock()
        mount, partner = mounts.by_name.get(collection), mounts.partners.get(collection)
        if not (mount and partner):
            return None
        if mount.why:
            self._questions.pop(key, None)
            raise Unavailable(mount.why)
        last = self._questions.get(key)
        if last and last.asking.done():
            last.answered = last.asking
            failed = last.asking.exception() and now - last.asked_at >= _ASK_AGAIN_AFTER
            if failed or last.version != version:
                last.version, last.asked_at, last.asking = version, now, mounts.start(ask(partner))
        elif not last:
            last = self._questions[key] = _Question(version, now, mounts.start(ask(partner)), None)
        if last.answered and (error := last.answered.exception()):
            raise error.with_traceback(None)  # Or it would grow at each look.
        return last.answered.result() if last.answered else None

    def keep_only(self, keys: Set[Hashable]) -> None:
        self._questions = {key: each for key, each in self._questions.items() if key in keys}
