"""What went wrong in a storm, counted at the receiver."""

from collections import Counter
from datetime import datetime, timedelta

from chaos import workload
from chaos.receiver import Action


def faults(fleet, receiver, deliveries):
    """The cases of each kind of fault."""
    arrivals, tasks = receiver.arrivals, fleet.all("task")
    fired, accounted = _slots(fleet)
    owed = {action for number in range(deliveries) for action in workload.actions_owed(number)}
    owed |= {Action("clock", slot[:19], "only") for slot in fired}
    return {
        "lost": sorted(owed - arrivals.keys()),
        "sent twice": [action for action, each in arrivals.items() if _times_acted_on(action, each) > 1],
        "sent unapproved": [
            action
            for action, each in arrivals.items()
            if action not in owed or (action.agent == "signoff" and not each[0].approved)
        ],
        "over concurrency": [
            (name, most) for name, most in most_at_once(fleet, receiver).items() if most > workload.CONCURRENCY[name]
        ],
        "slots not once": _not_once(accounted),
        "tasks made twice": _repeated((task["agent"], task["title"]) for task in tasks),
        "tasks that ended wrongly": [task for task in tasks if task["status"] != _right_ending(task)],
        "answered 500": fleet.answered_500,
    }


def most_at_once(fleet, receiver):
    """By agent. A request can outlast a run that lost its node, so the tasks that had such a run are left out."""
    lost_a_run = {(each["agent"], each["title"]) for each in fleet.all("activity", "topic = 'run.interrupted'")}
    most = Counter()
    for (name, _, _), arrivals in receiver.arrivals.items():
        for arrival in arrivals:
            most[name] = max(most[name], sum((name, title) not in lost_a_run for title in arrival.beside))
    return most


def _times_acted_on(action, arrivals):
    return len({each.key for each in arrivals} if action.agent == "idempotent" else arrivals)


def _right_ending(task):
    return "cancelled" if task["agent"] == "signoff" and workload.is_to_be_rejected(task["title"]) else "done"


def _slots(fleet):
    """Those that woke a task; and those together with the ones on record as missed or merged."""
    notes = [event["data"] for event in fleet.all("event", "source = 'clock'")]
    fired = [each["slot"] for each in notes if "slot" in each]
    return fired, fired + [slot for each in notes for slot in each.get("slots", ())]


def _not_once(slots):
    times = Counter(map(datetime.fromisoformat, slots))
    first, seconds = min(times), round((max(times) - min(times)).total_seconds())
    due = Counter(first + timedelta(seconds=passed) for passed in range(seconds + 1))
    return sorted((times - due) + (due - times))


def _repeated(things):
    return [thing for thing, times in Counter(things).items() if times > 1]
