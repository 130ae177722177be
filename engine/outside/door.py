"""The one door that effects leave by.

It checks the host rules, asks for the sign-off, commits the exact request as `sending`, attaches
the secret, sends, and commits the outcome together with the step.
"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, assert_never

from pydantic import Field

from wakeful.engine import documents, faults, journal
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.hosts import HostRule
from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.ops.shapes import View
from wakeful.engine.outside import hosts, ledger
from wakeful.engine.outside.http import LARGEST_REPLY, Answered, NeverLeft, Unanswered
from wakeful.engine.outside.secrets import OpenSecret, Secrets
from wakeful.engine.routing import templates
from wakeful.engine.routing.jinja import TemplateError
from wakeful.engine.work.outcomes import Failed, NeedsSignoff
from wakeful.store import tasks
from wakeful.store.effects import Effect, EffectStatus
from wakeful.store.tasks import Task
from wakeful.store.transaction import Key

if TYPE_CHECKING:
    from wakeful.engine.work.steps import Step


class Reply(View):
    status: int | None = None
    """Null if a person confirmed that it arrived, or if its `once` key was already used."""
    headers: dict[str, str] = Field(default_factory=dict)
    body: Any = None
    """JSON if the reply says that it is; otherwise text."""


class Clearance(NamedTuple):
    rule: HostRule | None
    secret: OpenSecret | None


def clear(agent: Agent, request: HttpRequest, secrets: Secrets) -> Clearance:
    """Refuse a request that this agent may not make, even with a sign-off."""
    rule = hosts.clear(agent.outside, request.method, request.address)
    return Clearance(rule, secrets.lend(request.secret, agent, request.address) if request.secret else None)


async def send(step: "Step", asked: HttpRequest) -> Reply:
    run, engine, agent = step.run, step.run.engine, step.run.member.declared
    earlier = run.effects.get(step.name)
    # Once a request is on record, that is the one: a person may have approved or edited it.
    request = HttpRequest.parse(earlier.request) if earlier else asked
    sending = _Sending(step, request, doubted=bool(earlier and ledger.in_doubt(earlier)))
    if earlier and ledger.may_have_arrived(earlier) and not ledger.may_repeat(agent, earlier, engine.clock()):
        raise Failed(f"{earlier.outcome or ''} Sending it again is not known to be safe.".strip())
    rule, secret = clear(agent, request, engine.secrets)
    if request.once and (skipped := await run.write(partial(sending.skip_if_taken, request.once))):
        return skipped
    if not (rule and rule.signoff == "never") and not (earlier and earlier.approver):
        # An ordinary card would let a person send it twice without knowing.
        if earlier and ledger.in_doubt(earlier) and not ledger.only_reads(earlier):
            raise Failed("Sending it again now needs a sign-off.")
        host = hosts.host_of(request.address)
        why = (
            f"The agent's rule for {host} says to ask."
            if rule
            else f"No rule lets the agent send this to {host} unasked."
        )
        raise NeedsSignoff(step.name, step.op.name, request, why)

    effect = await run.write(sending.begin)
    faults.reach("effect.committed_but_not_sent")
    sent = await engine.http.send(request, effect.idempotency_key, secret, public_only=rule is None)
    faults.reach("effect.sent_but_not_recorded")
    ending = sending.judge(sent, effect, agent)
    await engine.insist(partial(sending.record, ending), Key(Task, run.task.id), Key(Effect, effect.id))
    faults.reach("effect.recorded_but_task_not_finished")
    if isinstance(ending.result, Failed):
        raise ending.result
    return ending.result


class _Ending(NamedTuple):
    status: EffectStatus
    outcome: str
    result: Reply | Failed


@dataclass(slots=True)
class _Sending:
    """The commits of one attempt to send."""

    step: "Step"
    request: HttpRequest
    doubted: bool
    """An earlier attempt may have arrived. Only a reply to this one can clear that up."""

    def skip_if_taken(self, once: str, commit: Commit, task: Task) -> Reply | None:
        effect = self._effect(commit)
        holder = ledger.claim_once(commit, effect, hosts.host_of(self.request.address), once)
        if holder is effect:
            return None
        effect.status, effect.outcome = "cancelled", f'Effect {holder.id} already has the once key "{once:.200}".'
        journal.tell(commit, task, "effect.skipped", effect.outcome, self.step.name)
        self.step.save(commit, task, skipped := Reply())
        return skipped

    def begin(self, commit: Commit, task: Task) -> Effect:
        effect = self._effect(commit)
        effect.status, effect.first_sent_at = "sending", effect.first_sent_at or commit.now
        effect.attempts += 1
        self.step.begin(commit, task, self.request.summary)
        return effect

    def judge(self, sent: Answered | NeverLeft | Unanswered, effect: Effect, agent: Agent) -> _Ending:
        not_taken: EffectStatus = "unknown" if self.doubted else "ready"
        match sent:
            case NeverLeft(why, passing):
                return _Ending(not_taken, why, Failed(why, passing))
            case Unanswered(why):
                return _Ending("unknown", why, Failed(why, passing=True))
            case Answered():
                return self._judge_reply(sent, effect, agent, not_taken)
            case _:
                assert_never(sent)

    def record(self, ending: _Ending, commit: Commit) -> None:
        """What happened outside is kept even if the task has been cancelled meanwhile: it may be tried again."""
        run, effect = self.step.run, self._effect(commit)
        if effect.status != "sending":  # A commit that seemed to fail has recorded it.
            commit.keep(run.saved, self.step.name, self._saved_result(commit))
            return
        effect.status, effect.outcome = ending.status, ending.outcome
        topic = "effect.failed" if ending.status == "ready" else f"effect.{ending.status}"
        journal.tell(commit, task := commit.need(Task, run.task.id), topic, ending.outcome, self.step.name)
        if not isinstance(ending.result, Failed) and task.run == run.task.run:
            self.step.save(commit, task, ending.result)

    def _judge_reply(self, answer: Answered, effect: Effect, agent: Agent, not_taken: EffectStatus) -> _Ending:
        outcome = f"{self.request.summary} was answered {answer.status}."
        reply = Reply(status=answer.status, headers=answer.headers, body=answer.body)
        accepted, expect = 200 <= answer.status < 300, self.request.expect
        if answer.too_large:
            why = f"{outcome} The reply is over {LARGEST_REPLY // 10**6} MB, and was not kept."
            return _Ending("sent" if accepted else "failed", outcome, Failed(why))
        try:
            if templates.holds(expect, dict(reply)) if expect else accepted:
                return _Ending("sent", outcome, reply)
            why = f"{outcome} That does not meet `expect`: {expect}." if expect else outcome
        except TemplateError as error:
            why = f"{outcome} expect: {error}"
        if answer.body:
            why += f" It said: {documents.dump(answer.body).decode()[:300]}"
        now = self.step.run.engine.clock()
        if answer.status == 429:
            return _Ending(not_taken, outcome, Failed(why, True, answer.retry_after(now)))
        passing = answer.status >= 500 and ledger.may_repeat(agent, effect, now)
        return _Ending("failed", outcome, Failed(why, passing, answer.retry_after(now)))

    def _saved_result(self, commit: Commit) -> Any:
        saved = tasks.steps_of(commit, [self.step.run.task.id])
        return next((each.result for each in saved if each.name == self.step.name), None)

    def _effect(self, commit: Commit) -> Effect:
        return ledger.effect_for(commit, self.step.run, self.step.name, self.step.op.name, self.request)
