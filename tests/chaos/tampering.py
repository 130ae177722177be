"""What a test does to a forked server, from inside its process. The product has no switch for any of it."""

import signal
import threading
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import sqlalchemy as sa

from support.waiting import eventually
from wakeful.engine import faults, journal
from wakeful.engine.outside import door
from wakeful.engine.sources.ingresses import OpenIngress
from wakeful.engine.work.runs import Run
from wakeful.engine.work.steps import Step
from wakeful.store.databases import postgres_lease
from wakeful.store.tasks import Task

REAL_LEASE = postgres_lease.LEASE_SECONDS
SHORT_LEASE = 1.0


def lease_of(seconds, server):
    postgres_lease.LEASE_SECONDS = seconds


def publish_a_ping(server):
    server.engine.submit(partial(_publish, "app.ping"))


def die_at(point, server):
    faults.arm(point, partial(signal.raise_signal, signal.SIGKILL))


def freeze_at(point, server):
    """Thawed, it goes on only once it has a new lease, so that nothing but a fence can stop it."""

    def freeze():
        lease = server.engine.lease
        term = lease.term
        lease_of(SHORT_LEASE, server)
        signal.raise_signal(signal.SIGSTOP)
        eventually(lambda: lease.term not in (None, term), "a new lease")
        lease_of(REAL_LEASE, server)

    faults.arm(point, freeze)


def freeze_in_its_turn(server):
    """With an event written, and not committed."""
    froze = threading.Event()

    def freeze(commit):
        if not froze.is_set():
            froze.set()
            _publish("app.stale", commit)
            commit.flush()
            signal.raise_signal(signal.SIGSTOP)

    # A node that is out of touch refuses the command.
    eventually(lambda: (server.engine.submit(freeze).exception(), froze.is_set())[1], "a turn")


def lose_answers(is_lost, server):
    """A commit happens, and its connection breaks before it says so. `is_lost` is asked after each."""
    database = server.engine.store.database
    writing = partial(type(database).writing, database)

    @contextmanager
    def unanswered():
        with writing() as connection:
            yield connection
        if is_lost():
            raise sa.exc.OperationalError("COMMIT", None, ConnectionResetError("The answer was lost."))

    database.writing = unanswered


def lose_the_answer_to_the_first_step(server):
    record, recorded, fates = Step.record, threading.Event(), iter([True])

    def noted(*given):
        recorded.set()
        return record(*given)

    patch.object(Step, "record", noted).start()
    lose_answers(lambda: recorded.is_set() and next(fates, False), server)


def break_the_dedupe(server):
    arrival = OpenIngress.arrival
    patch.object(OpenIngress, "arrival", lambda *given: arrival(*given)._replace(key=None)).start()


def break_the_fence_on_writes(server):
    patch.object(Run, "held", lambda run, commit: commit.get(Task, run.task.id)).start()


def break_the_fence_on_sends(server):
    patch.object(door._Sending, "is_in_term", True).start()


def _publish(topic, commit):
    journal.publish(commit, topic, journal.Body.of({}), source="test", actor="test")
