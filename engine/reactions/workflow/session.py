"""One run of one workflow, on a loop of its own.

Whenever all the workflow's branches are blocked, the session makes one move: it gives the answer
whose turn is next, starts the new steps, or ends the run. So a replay unfolds as the first run did.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from heapq import heappop, heappush
from typing import Any

from wakeful.engine.reactions.workflow.calls import Call
from wakeful.engine.reactions.workflow.history import History
from wakeful.engine.reactions.workflow.loop import Loop, disregard
from wakeful.engine.reactions.workflow.threads import Abandoned, Job, Stretches
from wakeful.engine.work.outcomes import Failed, Halt, Halted
from wakeful.engine.work.runs import Run
from wakeful.store.errors import StoreUnavailable

# How long a branch that waits for something other than a step, such as `asyncio.sleep`, is waited for.
_SECONDS_BEFORE_A_HALT, _SECONDS_BEFORE_A_MISMATCH = 2, 30


class Session:
    def __init__(self, run: Run) -> None:
        """Made on the engine's loop. All but `abandon` and `helpers` is for the workflow's own loop."""
        self.run, self.history = run, History(run)
        self.is_closed = self.is_abandoned = self._stopped = False
        self.loop: Loop | None = None
        self._engine_loop = asyncio.get_running_loop()
        self._main: asyncio.Task[Any] | None = None
        self._replayed: list[tuple[int, Call]] = []
        self._held: list[Call] = []
        """New steps, which start only when every saved one has been reached."""
        self._in_flight: set[asyncio.Task[Any]] = set()
        self._on_the_engine: set[Future[Any]] = set()
        self._landed: deque[Call] = deque()
        self._parked: list[Call] = []
        self._stuck_since: float | None = None
        self._ending: BaseException | None = None

    @property
    def is_replaying(self) -> bool:
        return bool(self._replayed) or not self.history.is_used_up

    @property
    def helpers(self) -> list[Job[Any]]:
        """Its code that is running on other threads."""
        return list(self.loop.helpers.copy()) if self.loop else []

    def play(self, main: Callable[[], Coroutine[Any, Any, Any]]) -> Stretches[Any]:
        """Run it until it returns or can go no further. Raises what it raised, or a halt."""
        self.loop = loop = Loop(self._move)
        self._main = loop.create_task(main())
        self._main.add_done_callback(disregard)
        try:
            yield from self._run_until_stopped(loop)
            return self._outcome(self._main)
        finally:
            self.is_closed = True
            loop.wind_up()

    async def take(self, op: str, name: str, arguments: Any, work: Callable[[Call], Awaitable[object]]) -> Any:
        """The result of the calling branch's next step."""
        if self.is_closed:
            await asyncio.sleep(0)
            raise asyncio.CancelledError
        if asyncio.get_running_loop() is not self.loop:
            raise RuntimeError("`wf` was used on another loop. Await it from the workflow itself.")
        name, mark = self.history.find(op, name, arguments)
        call = Call(
            self.run,
            name,
            op,
            excusable=True,
            known_as=mark,
            work=work,
            answer=self.loop.create_future(),
            turns=self.history.turns,
            landed=self._landed,
        )
        if call.is_over:
            heappush(self._replayed, (mark.turn, call))
        else:
            self._held.append(call)
        return await call.answer

    async def on_the_engine(self, work: Coroutine[Any, Any, object]) -> None:
        """Ops and effects belong to the engine's loop."""
        self._on_the_engine.add(future := asyncio.run_coroutine_threadsafe(work, self._engine_loop))
        future.add_done_callback(self._on_the_engine.discard)
        await asyncio.wrap_future(future)

    def see_through(self, work: Coroutine[Any, Any, object]) -> None:
        """Start work that the run does not end without, whatever becomes of the branch that asked for it."""
        assert self.loop is not None
        self._in_flight.add(self.loop.adopt(_Uncancellable(self._see_through(work), loop=self.loop)))

    def abandon(self) -> None:
        """The run is over, whatever its code is doing."""
        self.is_closed = self.is_abandoned = True
        for future in self._on_the_engine.copy():
            future.cancel()
        if self.loop:
            with suppress(RuntimeError):  # It has closed.
                self.loop.call_soon_threadsafe(lambda: None)

    def _run_until_stopped(self, loop: Loop) -> Stretches[None]:
        while True:
            try:
                return (yield from loop.run_in_stretches())
            except (SystemExit, KeyboardInterrupt) as error:  # asyncio lets these out of any task.
                self._ending = self._ending or error

    def _move(self) -> bool:
        assert self.loop is not None
        assert self._main is not None
        if self._stopped:
            return False
        if self.is_closed:
            return self._stop()
        if self._main.done() or self._ending:
            return not self._in_flight and self._stop()
        if self._answer_next() or self._start_held():
            self._stuck_since = None
            return True
        self._parked = [call for call in self._parked if self._still_matters(call)]
        if self._in_flight or not (self._held or self._parked):
            self._stuck_since = None
            return False
        self._stuck_since = self._stuck_since or time.monotonic()
        patience = _SECONDS_BEFORE_A_MISMATCH if self._held else _SECONDS_BEFORE_A_HALT
        if self.loop.is_expecting and (left := self._stuck_since + patience - time.monotonic()) > 0:
            self.loop.look_again_within(left)
            return False
        return self._stop()

    def _answer_next(self) -> bool:
        while self._replayed:
            if heappop(self._replayed)[1].give_answer():
                return True
        while self._landed and not self._landed[0].is_in_flight:
            if self._landed.popleft().give_answer():
                return True
        return False

    def _start_held(self) -> bool:
        self._held = [call for call in self._held if not call.answer.cancelled()]
        if not (self._held and self.history.is_used_up):
            return False
        self._held[0].is_alone = len(self._held) == 1 and not self._in_flight
        for call in self._held:
            call.is_in_flight = True
            self.see_through(self._carry(call))
        self._held = []
        return True

    async def _carry(self, call: Call) -> None:
        try:
            await call.work(call)
        except Halt as halt:
            call.halt = halt
            self._parked.append(call)
        else:
            call.land()  # It has, unless a commit that seemed to fail is the one that saved it.
        finally:
            call.is_in_flight = False

    async def _see_through(self, work: Coroutine[Any, Any, object]) -> None:
        task = asyncio.current_task()
        try:
            await work
        except (Exception, Abandoned) as error:
            self._ending = self._ending or (error if isinstance(error, Halt | StoreUnavailable) else Broke(error))
        finally:
            self._in_flight.discard(task)

    def _still_matters(self, call: Call) -> bool:
        """A wait that the code has cancelled is not waited for, but a send in doubt is never passed over."""
        return not call.answer.cancelled() or self.run.is_in_doubt(call.name)

    def _stop(self) -> bool:
        assert self.loop is not None
        self._stopped = True
        self.loop.stop()
        return True

    def _outcome(self, main: asyncio.Task[Any]) -> Any:
        if self._ending:
            raise self._ending
        parked = [call for call in self._parked if not main.done() or self.run.is_in_doubt(call.name)]
        result = main.result() if main.done() else None
        if parked:
            raise Halted.of(*(call.halt for call in parked if call.halt))
        if not self.history.is_used_up:
            raise Failed(self.history.mismatch([(call.name, call.known_as) for call in self._held]))
        return result


class Broke(Exception):
    """A fault in Wakeful, which is not to be blamed on the workflow."""


class _Uncancellable(asyncio.Task[Any]):
    def cancel(self, msg: object = None) -> bool:
        return False
