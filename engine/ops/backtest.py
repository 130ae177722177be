"""Ops that try a declaration on what has happened."""

from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from wakeful.engine import gains
from wakeful.engine.backtest.comparison import Comparison, versions_of
from wakeful.engine.backtest.history import History
from wakeful.engine.backtest.progress import Backtests, Stage
from wakeful.engine.backtest.results import Backtest
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import When
from wakeful.engine.insight import review
from wakeful.engine.ops.registry import Reading, Working, op
from wakeful.engine.ops.shapes import Nothing, RowId, View
from wakeful.engine.refusals import Conflict, Invalid, Problem
from wakeful.engine.routing.topics import check_topic
from wakeful.store import expired


class Pasted(Declared):
    topic: Annotated[str, AfterValidator(check_topic)]
    """Any topic, not only one under `app.`."""
    data: Any = {}
    """Becomes `event.data`."""
    before: Any = None
    """For an update, the record as it was."""

    @model_validator(mode="after")
    def _a_message_has_a_thread(self) -> Self:
        thread = self.data.get("thread", 0) if isinstance(self.data, dict) else 0
        if self.topic.startswith("desk.") and not isinstance(thread, str | None):
            raise ValueError('The data of a desk\'s event is like {"text": "Hello", "thread": null}.')
        return self


OneEvent = Annotated[
    Annotated[RowId, Tag("id")] | Annotated[Pasted, Tag("pasted")],
    Discriminator(lambda given: "pasted" if isinstance(given, dict | Pasted) else "id"),
]


class Asked(Declared):
    agent: Agent
    """As `agent/put` takes it. It need not be saved."""
    since: When | None = None
    """A time, or a duration before now."""
    event: OneEvent | None = None
    """In place of `since`: one event's id, or a `topic` and `data`."""
    run: int = Field(10_000, ge=0, le=100_000)
    """Run the reactions of at most so many tasks, the oldest. With 0, it only says who would wake."""
    sample: int = Field(0, ge=0, le=10)
    """Call the model for so many tasks. That is charged to the agent's budget, and needs `model/test`."""

    @model_validator(mode="after")
    def _one_history(self) -> Self:
        if (self.since is None) == (self.event is None):
            raise ValueError("Give exactly one of since and event. For the last week, since is 7d.")
        return self


class BacktestProgress(View):
    stage: Stage | None = None
    """Null if no backtest of the caller's is running."""
    done: int = 0
    total: int = 0
    """Of this stage's events or tasks."""


@op("agent/backtest")
def backtest(call: Working, args: Asked) -> Backtest:
    """What a declaration would have done, beside the live version. Nothing is written and nothing is sent."""
    engine, caller = call.engine, call.caller
    _require_rights(call, args)
    with engine.store.reading() as reader:
        warnings = review.review(engine, reader, args.agent).warnings
        kept_from = expired.policy(reader).expired_before
    with engine.service(Backtests).turn(caller.actor) as progress:
        history, versions = History(engine, caller), versions_of(engine, args.agent)
        if isinstance(args.event, Pasted):
            history.take_pasted(args.event.topic, args.event.data, args.event.before)
        elif args.event is not None:
            history.take_stored(args.event)
        elif args.since:
            start = history.now - args.since if isinstance(args.since, timedelta) else args.since
            if start > history.now:
                raise Invalid.of(Problem("since", "That time is yet to come. Give an earlier one, or a duration."))
            if kept_from and start < kept_from:
                start, when = kept_from, kept_from.isoformat(timespec="seconds")
                warnings = [f"History from before {when} has expired, so the backtest starts there.", *warnings]
            history.take_since(start, versions)
        comparison = Comparison(engine, caller, history, versions)
        comparison.route(progress)
        comparison.run(progress, args.run, args.sample)
        return comparison.result(warnings)


@op("agent/backtest_progress")
def backtest_progress(call: Reading, _: Nothing) -> BacktestProgress:
    """How far the caller's backtest has got."""
    current = call.engine.service(Backtests).current
    return BacktestProgress.of(current) if current and current.actor == call.caller.actor else BacktestProgress()


def _require_rights(call: Working, args: Asked) -> None:
    """It shows old events, and whatever the agent can read."""
    agent, caller, roster = args.agent, call.caller, call.engine.roster
    caller.require(f"agent/put:{agent.name}")
    caller.require("event/list")
    if args.sample:
        caller.require(f"model/test:{agent.model}")
    if roster.hides(agent.name, caller):
        raise Conflict(f'The name "{agent.name}" is taken. Choose another.')
    gains.require_to_save(call.engine, caller, agent)
