"""What becomes of a task when its run ends. Every ending is decided here."""

import random
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import assert_never

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.subscriber import Retry
from wakeful.engine.outside import ledger, signoffs
from wakeful.engine.work import lifecycle
from wakeful.engine.work.outcomes import Done, Failed, Interrupted, NeedsSignoff, Outcome
from wakeful.engine.work.runs import Run
from wakeful.store import effects, tasks
from wakeful.store.effects import Effect
from wakeful.store.tasks import Task

_LONGEST_BACKOFF = timedelta(hours=1)


def end(commit: Commit, run: Run, outcome: Outcome) -> None:
    commit.ended.append(run.task)
    if not (task := run.held(commit)):
        return
    task.active_at = commit.now
    match outcome:
        case Done(result):
            journal.tell(commit, task, "run.completed")
            lifecycle.complete(commit, task, result)
        case NeedsSignoff():
            journal.tell(commit, task, "run.completed")
            signoffs.ask_to_send(
                commit, task, ledger.effect_for(commit, run, outcome.step, outcome.op, outcome.request), outcome
            )
        case Failed():
            _after_failure(commit, task, ledger.effects_of(commit, run), outcome, run.subscriber.retry)
        case Interrupted():
            _after_interruption(commit, task, ledger.effects_of(commit, run))
        case _:
            assert_never(outcome)


def recover(commit: Commit) -> None:
    """End the runs that the last server left under way."""
    left = tasks.running(commit)
    by_task = defaultdict(list)
    for effect in effects.effects_of(commit, [task.id for task in left]):
        by_task[effect.task].append(effect)
    for task in left:
        _after_interruption(commit, task, by_task[task.id])
    # Those whose task was cancelled while they were on their way.
    for effect in effects.sending(commit):
        effect.status = "unknown"


def backoff(retry: Retry, failures: int) -> timedelta:
    """Doubling waits, each spread so that tasks that failed together do not come back together."""
    seconds = min(
        retry.backoff.total_seconds() * 2 ** (failures - 1), max(_LONGEST_BACKOFF, retry.backoff).total_seconds()
    )
    return timedelta(seconds=seconds * random.uniform(1, 1.25))


def _after_failure(commit: Commit, task: Task, its_effects: Sequence[Effect], failure: Failed, retry: Retry) -> None:
    if failure.step:
        journal.tell(commit, task, "step.failed", failure.why, failure.step)
    journal.tell(commit, task, "run.failed", failure.why)
    task.failures += 1
    task.error = failure.why
    again = failure.passing and task.failures < retry.attempts
    if _left_to_a_person(commit, task, its_effects, failure.why, again=again):
        return
    if again:
        wait = max(backoff(retry, task.failures), failure.retry_after or timedelta(0))
        why = f"Attempt {task.failures} of {retry.attempts} failed. The next is in {wait.total_seconds():.0f} s."
        lifecycle.block(commit, task, "retry", why, commit.now + wait)
    else:
        tries = f" Gave up after {task.failures} attempts." if failure.passing and task.failures > 1 else ""
        lifecycle.fail(commit, task, failure.why + tries, its_effects)


def _after_interruption(commit: Commit, task: Task, its_effects: Sequence[Effect]) -> None:
    why = "The server stopped during the run."
    journal.tell(commit, task, "run.interrupted", why)
    if not _left_to_a_person(commit, task, its_effects, why, again=True):
        lifecycle.make_ready(commit, task)


def _left_to_a_person(commit: Commit, task: Task, its_effects: Sequence[Effect], why: str, *, again: bool) -> bool:
    """A send that may have arrived is tried again if that is safe. Otherwise nobody guesses."""
    doubtful = [each for each in its_effects if ledger.in_doubt(each)]
    for effect in doubtful:
        effect.status = "unknown"
    agent = commit.engine.roster.member(task.agent).declared
    unsettled = [
        effect
        for effect in doubtful
        if not ledger.only_reads(effect) and not (again and ledger.may_repeat(agent, effect, commit.now))
    ]
    if unsettled:
        signoffs.ask_what_happened(commit, task, unsettled, why)
    return bool(unsettled)
