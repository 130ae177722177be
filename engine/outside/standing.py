"""Standing approvals in force: granting one, sending under it, and each way that it ends."""

from datetime import timedelta
from typing import NamedTuple

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.approval import Rule
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.queue import Queue
from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Conflict, Forbidden, Invalid, Problem
from wakeful.engine.roster import Member
from wakeful.engine.service import Service
from wakeful.engine.team.people import Team
from wakeful.store import approvals
from wakeful.store.approvals import Approval, ApprovalStatus
from wakeful.store.effects import Effect
from wakeful.store.tasks import Task

LONGEST = timedelta(days=366)


class Granted(NamedTuple):
    id: int
    rule: Rule
    granter: str
    declaration: int


class Standing(Service):
    """In memory, so that an agent with no rules costs one look-up. Only the writer changes it."""

    mirrors = (Approval,)

    def load(self, commit: Commit) -> None:
        by_agent: dict[str, dict[int, Granted]] = {}
        for each in approvals.active(commit):
            by_agent.setdefault(each.agent, {})[each.id] = _granted(each)
        self._by_agent = by_agent

    def tick(self, commit: Commit) -> None:
        for granted in [each for its in self._by_agent.values() for each in its.values()]:
            if ending := self._ending_of(commit, granted):
                self._end(commit, commit.need(Approval, granted.id), *ending)
            elif (version := self.engine.roster.member(granted.rule.agent).saved.id) != granted.declaration:
                approval = commit.need(Approval, granted.id)
                approval.declaration = version
                self._remember(commit, approval)

    def grant(self, commit: Commit, rule: Rule, caller: Caller) -> Approval:
        member = self.engine.roster.member(rule.agent)
        granter = caller.require_person("grant a standing approval")
        if why := why_not_alone(caller, member):
            raise Forbidden(why)
        if not commit.now < rule.until <= commit.now + LONGEST:
            raise Invalid.of(Problem("until", "Give a time in the future, at most a year ahead."))
        terms = rule.model_dump(mode="json")
        approval = commit.add(
            Approval(agent=member.name, declaration=member.saved.id, rule=terms, granter=granter, created_at=commit.now)
        )
        self._remember(commit, approval)
        return approval

    def revoke(self, commit: Commit, approval: Approval, actor: str) -> None:
        if approval.status != "active":
            raise Conflict(f"Standing approval {approval.id} has already ended. {approval.why_ended}")
        self._end(commit, approval, "revoked", f"Revoked by {actor}.")

    def any_for(self, agent: str) -> bool:
        return bool(self._by_agent.get(agent))

    def covering(self, agent: str, request: Declared) -> list[int]:
        """Those whose rule fits a request. Whether one may be used is settled by `use`."""
        if not (its := self._by_agent.get(agent)) or not isinstance(request, HttpRequest):
            return []
        return [each.id for each in its.values() if each.rule.covers(request)]

    def use(self, commit: Commit, task: Task, among: list[int], earlier: Effect | None) -> Approval | None:
        """Count a use of the first that still holds and has room. Another attempt at one effect is not another use."""
        counted = earlier.approval if earlier else None
        for approval_id in sorted(among, key=lambda each: each != counted):
            granted = self._by_agent.get(task.agent, {}).get(approval_id)
            if granted is None or self._ending_of(commit, granted):
                continue
            granter = self.engine.service(Team).caller(granted.granter)
            if not granter or _why_not_in(self.engine.roster.member(task.agent).queue_of(task.subscriber), granter):
                continue
            approval = commit.need(Approval, approval_id)
            if approval_id == counted:
                return approval
            if (today := approval.uses_on_the_day_of(commit.now)) < granted.rule.per_day:
                approval.uses, approval.uses_that_day, approval.used_at = approval.uses + 1, today + 1, commit.now
                return approval
        return None

    def _ending_of(self, commit: Commit, granted: Granted) -> tuple[ApprovalStatus, str] | None:
        if granted.rule.until <= commit.now:
            return "expired", "Its date has passed."
        roster, name = self.engine.roster, granted.rule.agent
        member = roster.members.get(name)
        if member is None or (
            member.saved.id != granted.declaration and approvals.deleted_since(commit, name, granted.declaration)
        ):
            return "lapsed", "Its agent was deleted."
        granter = self.engine.service(Team).caller(granted.granter)
        if granter is None or roster.hides(name, granter):
            return "lapsed", f"{granted.granter} no longer has access to {name}."
        return ("lapsed", why) if (why := why_not_alone(granter, member)) else None

    def _end(self, commit: Commit, approval: Approval, status: ApprovalStatus, why: str) -> None:
        approval.status, approval.ended_at, approval.why_ended = status, commit.now, why
        self._remember(commit, approval)

    def _remember(self, commit: Commit, approval: Approval) -> None:
        # Replaced, not changed: runs walk it on another thread.
        its = dict(self._by_agent.get(approval.agent, {}))
        if approval.status == "active":
            its[approval.id] = _granted(approval)
        else:
            del its[approval.id]
        commit.keep(self._by_agent, approval.agent, its or None)


def why_not_alone(caller: Caller, member: Member) -> str | None:
    """Why there is no card of this agent's that the caller could approve alone."""
    if not caller.holds(f"signoff/approve:{member.name}"):
        return f"{caller.actor} may not approve the cards of {member.name}."
    queues = [member.queue_of(each) for each in member.listeners] or [member.declared.queue]
    reasons = [_why_not_in(each, caller) for each in queues]
    return reasons[0] if all(reasons) else None


def _why_not_in(queue: Queue, caller: Caller) -> str | None:
    if queue.people > 1:
        return "The agent's requests need two people, and a standing approval cannot stand in for them."
    if queue.role and not caller.is_in([queue.role]):
        return f'The agent\'s cards are for the role "{queue.role}", which {caller.actor} does not have.'
    return None


def _granted(approval: Approval) -> Granted:
    return Granted(approval.id, Rule.parse(approval.rule), approval.granter, approval.declaration)
