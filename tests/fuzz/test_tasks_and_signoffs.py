"""Tasks, sign-offs and pausing in any order, against a model of what should then have been sent."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from support import agents
from support.fuzzing import BOTH_DATABASES_IF_LONG, trying
from support.outside import Answer
from support.waiting import eventually

pytestmark = BOTH_DATABASES_IF_LONG

SIGNOFF = {"careful": "always", "bold": "never"}
SUBSCRIBERS = ["one", "two"]
EXPIRES = timedelta(hours=1)
FIRST_ANSWERS = {"taken": Answer(), "refused": Answer(400), "lost": Answer(hang_up=True)}
SWITCHES = [(), *((name,) for name in SIGNOFF), *((name, each) for name in SIGNOFF for each in SUBSCRIBERS)]


@dataclass
class Task:
    agent: str
    subscriber: str
    number: int
    fate: str
    """How the mock answers its next request."""
    status: str = "ready"
    card: str | None = None
    asked_at: datetime | None = None
    approved: bool = False
    text: str = "draft"
    in_doubt: bool = False
    arrived: bool = False

    def become(self, status, card=None):
        self.status, self.card = status, card


class Office(RuleBasedStateMachine):
    """Two agents hear every event. Each example has agents of its own, on a server that all share."""

    def __init__(self, wakeful, outside, suffix):
        super().__init__()
        self.wakeful, self.outside, self.suffix = wakeful, outside, suffix
        self.mine = f"agent like '%{suffix}'"
        self.tasks, self.missed, self.paused, self.events, self.sent = [], [], set(), [], Counter()
        self.ids, self.open_cards, self.decided_cards = {}, {}, set()
        outside.received.clear()
        outside.default = self.answer
        for name, signoff in SIGNOFF.items():
            json = {"n": "{{ event.data.n }}", "fate": "{{ event.data.fate }}", "text": "draft"}
            same = {"title": "{{ event.data.n }}", "do": agents.send(f"{outside.url}/{name}", json=json)}
            wakeful.op(
                "agent/put",
                name=name + suffix,
                concurrency=2,
                queue={"expires": "1h"},
                outside=[agents.rule(outside, signoff)],
                subscribers=[{"name": each, "trigger": {"topic": f"app.{each}"}, **same} for each in SUBSCRIBERS],
            )

    def teardown(self):
        for name in SIGNOFF:
            self.wakeful.op("agent/delete", name=name + self.suffix)
        self.wakeful.op("server/resume")

    def answer(self, request):
        alike = [
            each for each in self.outside.received if (each.path, each.json["n"]) == (request.path, request.json["n"])
        ]
        return FIRST_ANSWERS[request.json["fate"]] if len(alike) == 1 else Answer()

    def is_paused(self, *path):
        return any(path[:length] in self.paused for length in range(3))

    def with_card(self, kind):
        return [task for task in self.tasks if task.card == kind]

    def decide(self, verb, task, **arguments):
        self.wakeful.op(f"signoff/{verb}", id=self.open_cards[task.agent, task.number], **arguments)

    @rule(subscriber=st.sampled_from(SUBSCRIBERS), fate=st.sampled_from(list(FIRST_ANSWERS)))
    def publish(self, subscriber, fate):
        number = len(self.events)
        event = {"topic": f"app.{subscriber}", "key": f"{number}{self.suffix}", "data": {"n": number, "fate": fate}}
        self.events.append((event, self.wakeful.op("event/publish", **event)))
        for name in SIGNOFF:
            (self.missed if self.is_paused(name, subscriber) else self.tasks).append(
                Task(name, subscriber, number, fate)
            )

    @precondition(lambda self: self.events)
    @rule(data=st.data())
    def publish_again(self, data):
        event, first = data.draw(st.sampled_from(self.events))
        assert self.wakeful.op("event/publish", **event) == first

    @precondition(lambda self: self.with_card("effect"))
    @rule(data=st.data(), verdict=st.sampled_from(["approve", "edit", "reject"]))
    def sign_off(self, data, verdict):
        task = data.draw(st.sampled_from(self.with_card("effect")))
        if verdict == "reject":
            self.decide("reject", task)
            task.become("cancelled")
            return
        task.approved, task.text = True, "edited" if verdict == "edit" else "draft"
        edit = {"json": {"n": task.number, "fate": task.fate, "text": "edited"}} if verdict == "edit" else {}
        self.decide("approve", task, edit=edit)
        task.become("ready")

    @precondition(lambda self: self.with_card("unknown"))
    @rule(data=st.data(), outcome=st.sampled_from(["arrived", "resend", "abandon"]))
    def settle(self, data, outcome):
        task = data.draw(st.sampled_from(self.with_card("unknown")))
        self.decide("settle", task, outcome=outcome)
        task.arrived, task.in_doubt = outcome == "arrived", outcome == "abandon"
        task.become("cancelled" if outcome == "abandon" else "ready")

    @precondition(lambda self: self.decided_cards)
    @rule(data=st.data(), verb=st.sampled_from(["approve", "reject"]))
    def decide_too_late(self, data, verb):
        card = sorted(self.decided_cards, key=int)[data.draw(st.integers(0, len(self.decided_cards) - 1))]
        self.wakeful.refused(409, f"signoff/{verb}", id=card)

    @precondition(lambda self: self.tasks)
    @rule(data=st.data(), verb=st.sampled_from(["cancel", "retry"]))
    def cancel_or_retry(self, data, verb):
        task = data.draw(st.sampled_from(self.tasks))
        allowed = task.status in (("ready", "blocked") if verb == "cancel" else ("failed", "cancelled"))
        reply = self.wakeful.request(f"task/{verb}", {"id": self.ids[task.agent, task.number]})
        assert reply.status_code == (200 if allowed else 409), reply.text
        if allowed:
            task.become("cancelled" if verb == "cancel" else "ready")
            task.approved = task.approved and (task.in_doubt or task.arrived)
            task.text = task.text if task.approved else "draft"

    @rule(path=st.sampled_from(SWITCHES))
    def pause(self, path):
        self.switch("pause", *path)
        self.paused.add(path)

    @precondition(lambda self: self.paused)
    @rule(data=st.data())
    def resume(self, data):
        self.switch("resume", *(path := data.draw(st.sampled_from(sorted(self.paused)))))
        self.paused.remove(path)

    def switch(self, verb, name=None, subscriber=None):
        if name:
            self.wakeful.op(f"agent/{verb}", name=name + self.suffix, subscriber=subscriber)
        else:
            self.wakeful.op(f"server/{verb}")

    @precondition(lambda self: self.missed)
    @rule(name=st.sampled_from(list(SIGNOFF)))
    def replay(self, name):
        if self.is_paused(name):
            self.wakeful.refused(409, "agent/replay", name=name + self.suffix)
            return
        due = [task for task in self.missed if task.agent == name and not self.is_paused(name, task.subscriber)]
        assert self.wakeful.op("agent/replay", name=name + self.suffix)["tasks"] == len(due)
        self.tasks += due
        self.missed = [task for task in self.missed if task not in due]

    # A restart takes as long as twenty other steps.
    @precondition(lambda self: self.tasks)
    @rule(minutes=st.sampled_from([1, 30, 59, 60]), restart=st.sampled_from([False, False, False, True]))
    def let_time_pass(self, minutes, restart):
        (self.wakeful.restart if restart else self.wakeful.advance)(minutes=minutes)
        for task in self.with_card("effect"):
            if self.wakeful.clock.now - task.asked_at >= EXPIRES:
                task.become("cancelled")

    def run(self, task):
        if task.arrived:
            task.become("done")
        elif task.in_doubt:
            task.become("blocked", "unknown")
        elif SIGNOFF[task.agent] == "always" and not task.approved:
            task.asked_at = self.wakeful.clock.now
            task.become("blocked", "effect")
        else:
            self.sent[task.agent, task.number, task.text] += 1
            task.in_doubt = task.fate == "lost"
            task.become(*{"taken": ["done"], "refused": ["failed"], "lost": ["blocked", "unknown"]}[task.fate])
            task.fate = "taken"

    def tasks_at_rest(self):
        """A task starts in the commit that makes room for it, so when none is running, none is about to."""
        tasks = self.wakeful.all("task", self.mine)
        return all(task["status"] != "running" for task in tasks) and [tasks]

    @invariant()
    def the_server_and_the_mock_agree_with_the_model(self):
        for task in self.tasks:
            if task.status == "ready" and not self.is_paused(task.agent, task.subscriber):
                self.run(task)
        (tasks,) = eventually(self.tasks_at_rest)
        cards = self.wakeful.all("signoff", f"{self.mine} and status = 'open'")

        def key(item):
            return item["agent"].removesuffix(self.suffix), int(item["title"])

        assert (
            Counter((each.path[1:], each.json["n"], each.json["text"]) for each in self.outside.received) == self.sent
        )
        assert sorted((*key(each), each["status"]) for each in tasks) == sorted(
            (task.agent, task.number, task.status) for task in self.tasks
        )
        assert sorted((*key(each), each["kind"]) for each in cards) == sorted(
            (task.agent, task.number, task.card) for task in self.tasks if task.card
        )
        open_cards = {key(each): each["id"] for each in cards}
        self.decided_cards |= {*self.open_cards.values()} - {*open_cards.values()}
        self.ids, self.open_cards = {key(each): each["id"] for each in tasks}, open_cards


def test_whatever_people_do_the_mock_gets_just_what_was_allowed_and_once(wakeful, outside):
    numbers = count()
    run_state_machine_as_test(
        lambda: Office(wakeful, outside, f"-{next(numbers)}"), settings=trying(4, stateful_step_count=30)
    )
