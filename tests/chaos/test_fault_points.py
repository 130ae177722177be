"""A real kill -9 at each named point of one story: a delivery, a sign-off, a send."""

from contextlib import suppress
from functools import partial
from typing import get_args

import httpx
import pytest

from chaos.tampering import die_at
from support.agents import sender
from support.outside import Answer
from support.waiting import tasks_become
from wakeful.engine.faults import Point

# The requests that had arrived by the kill, and the kind of card that is open after the restart.
CASES = {
    "delivery.verified_but_not_stored": (0, "effect"),
    "delivery.stored_but_not_answered": (0, "effect"),
    "run.started": (0, "effect"),
    "signoff.needed_but_not_asked": (0, "effect"),
    "signoff.asked": (0, "effect"),
    "signoff.approved_but_not_answered": (0, None),
    "effect.committed_but_not_sent": (0, "unknown"),
    "effect.sent_but_not_recorded": (1, "unknown"),
    "effect.recorded_but_task_not_finished": (1, None),
}


def deliver(server):
    assert server.deliver_from_github(b'{"number": 7}', "hush", delivery="d-1").status_code == 202


@pytest.fixture
def killed_at(wakeful, doomed, outside):
    """Plays the story until the process dies at a point, and gives the server that starts next."""

    def play(point):
        wakeful.op("ingress/create", name="github", scheme="github", secret="hush")
        wakeful.op("agent/put", **sender(outside, "always", trigger={"topic": "hook.github.>"}))
        wakeful.stop()
        doomed.start(partial(die_at, point))
        with suppress(httpx.TransportError):
            deliver(doomed)
            if point != "signoff.asked":
                doomed.op("signoff/approve", id=doomed.open_card()["id"])
        doomed.await_death()
        return wakeful

    return play


def test_every_fault_point_has_a_case():
    # test_step_kills.py stops at "step.saved".
    assert {*CASES, "step.saved"} == set(get_args(Point))


# PostgreSQL is left to the storms.
@pytest.mark.one_database
@pytest.mark.parametrize("point", CASES)
def test_kill_loses_nothing_and_repeats_nothing(point, killed_at, outside):
    arrived, kind = CASES[point]
    server = killed_at(point)
    assert len(outside.received) == arrived

    deliver(server.start())
    server.settled_tasks()

    cards = server.all("signoff", "status = 'open'")
    assert [card["kind"] for card in cards] == ([kind] if kind else [])
    if kind:
        assert len(outside.received) == arrived
    if kind == "effect":
        server.op("signoff/approve", id=cards[0]["id"])
    elif kind == "unknown":
        server.op("signoff/settle", id=cards[0]["id"], outcome="arrived" if arrived else "resend")
    tasks_become(server, "done")
    assert [request.json for request in outside.received] == [{"number": 7}]
    assert len(server.all("signoff", "kind = 'effect'")) == 1


@pytest.mark.one_database
def test_refusal_recorded_before_a_kill_fails_the_task_and_is_not_doubted(killed_at, outside):
    outside.default = Answer(400)
    server = killed_at("effect.recorded_but_task_not_finished").start()

    (task,) = server.settled_tasks()

    assert (task["status"], len(outside.received)) == ("failed", 1)
    assert "answered 400" in task["error"]
