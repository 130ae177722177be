"""Routing a commit's events: the pure verdict, and then what depends on the moment."""

from wakeful.engine.commit import Commit
from wakeful.engine.routing.verdicts import WANTED, Verdict, judge
from wakeful.engine.work import wakes
from wakeful.engine.work.wakes import Wake
from wakeful.store.held import Missed

UNSEEN = Verdict("filtered", "The event is of an agent that this one may not see.")


def route(commit: Commit) -> None:
    roster = commit.engine.roster
    while events := commit.unrouted:
        commit.unrouted, wanted = [], []
        for event in events:
            event.routing = roster.version
            for member, subscriber in roster.listening(event.topic):
                verdict = judge(member.declared, member.caller, subscriber, event)
                if verdict.word in WANTED:
                    wanted.append(Wake(event, member, subscriber, verdict))
        for service in commit.engine.hearers:
            service.hear(commit, events)
        if wanted:
            wakes.look_ahead(commit, wanted)
        for wake in wanted:
            outcome = _unseen(commit, wake) or _gone_by(commit, wake) or wakes.offer(commit, wake)
            if isinstance(outcome, Verdict) and outcome is not wake.verdict:
                wake.event.verdicts = {**(wake.event.verdicts or {}), wake.path: [outcome.word, outcome.why]}


def _unseen(commit: Commit, wake: Wake) -> Verdict | None:
    return UNSEEN if commit.engine.roster.keeps_from(wake.event, wake.member.caller) else None


def _gone_by(commit: Commit, wake: Wake) -> Verdict | None:
    agent, subscriber = wake.member.name, wake.subscriber.name
    if not commit.engine.roster.is_paused(agent, subscriber):
        return None
    commit.add(Missed(agent=agent, subscriber=subscriber, event=wake.event.id, size=wake.event.size))
    return Verdict("paused", "It was paused at the time.")
