"""Triggers and topics as a person would say them."""

import re
from functools import lru_cache

from cron_descriptor import Options, get_description

from wakeful.engine import documents
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.declarations.trigger import Trigger
from wakeful.engine.declarations.values import spell
from wakeful.engine.routing.filters import OPERATORS, tests_in

WHEN_ASKED = "When asked"

_HEADLINES = {
    "task.created": "Task created",
    "task.started": "Task started",
    "task.blocked": "Task waiting",
    "task.completed": "Task done",
    "task.failed": "Task failed",
    "task.cancelled": "Task cancelled",
    "signoff.created": "Sign-off asked for",
    "signoff.resolved": "Sign-off decided",
    "effect.sent": "Request sent",
    "effect.failed": "Request failed",
    "effect.unknown": "Request unanswered",
    "effect.skipped": "Request skipped",
    "task.requested": "Task asked for",
    "task.retried": "Task tried again",
    "knowledge.stored": "Note saved",
    "knowledge.deleted": "Note deleted",
    "slot.met": "Deadline met",
    "slot.missed": "Scheduled time missed",
    "slot.merged": "Joined a waiting task",
    "agent.started": "Agent began work",
    "agent.completed": "Agent idle",
    "agent.failed": "Agent idle after a failure",
    "agent.status_changed": "Status changed",
    "audit.agent.replay": "Missed events run",
    "audit.agent.dismiss": "Missed events dismissed",
    "audit.server.pause": "Everything paused",
    "audit.server.resume": "Everything resumed",
    "audit.topic.put": "Topic declared",
    "audit.topic.delete": "Topic undeclared",
    "audit.record.import": "Records imported",
    "audit.mcp.tools": "MCP tools listed",
    "audit.login.create": "Sign-in link made",
    "audit.login.use": "Signed in",
    "audit.login.revoke": "Signed out",
}
_BY_FIRST_TOKEN = {
    "hook": "Webhook received",
    "nats": "Message received",
    "app": "Event published",
    "clock": "Clock struck",
    "ingress": "Webhook refused",
    "desk": "Desk message",
}
_BY_ENDS = {("poll", "item"): "Poll found an item", ("file", "changed"): "File overwritten"}
_ANY_FILE = re.compile(r"file\.([\w-]+)\.\*")
_NOUNS = {"mcp": "MCP server"}
_PAST_TENSES = {"put": "saved", "look": "checked"}
_CRON_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))


def wake_in_words(subscriber: Subscriber) -> str:
    """Its trigger, and what closes its batch if it gathers one."""
    words, batch = trigger_in_words(subscriber.trigger), subscriber.batch
    if batch is None:
        return words
    slot = batch.cron and _clock_in_words(Trigger(cron=batch.cron, tz=batch.tz))
    ends = [
        f"at {batch.max:,} events" if "max" in batch.model_fields_set else None,
        f"after {spell(batch.wait)}" if batch.wait else None,
        slot and slot[0].lower() + slot[1:],
    ]
    return f"{words}; as a batch, {' or '.join(filter(None, ends))}"


def trigger_in_words(trigger: Trigger) -> str:
    if (folder := _ANY_FILE.fullmatch(trigger.topic or "")) and trigger.where == {"exists": True}:
        return f"When a file in {folder[1]} is added or overwritten"
    if trigger.topic:
        tests = [
            f"{path} {_test_in_words(name, operand)}"
            for path, wanted in trigger.where.items()
            for name, operand in tests_in(wanted).items()
        ]
        return f"On {trigger.topic}" + (f", where {' and '.join(tests)}" if tests else "")
    if trigger.manual:
        return WHEN_ASKED
    unless = trigger.unless
    return _clock_in_words(trigger) + (f", unless {unless.topic} came within {spell(unless.within)}" if unless else "")


def _clock_in_words(trigger: Trigger) -> str:
    if trigger.every:
        return f"Every {spell(trigger.every)}"
    if trigger.at:
        return f"Once, on {trigger.at:%Y-%m-%d at %H:%M} (UTC)"
    when = _cron_in_words(trigger.cron) if trigger.cron else f"Every day at {trigger.daily}"
    return f"{when} ({trigger.tz})"


def headline(topic: str) -> str:
    """What kind of thing a line of the log tells of."""
    if topic in _HEADLINES:
        return _HEADLINES[topic]
    first, *rest = topic.split(".")
    if first == "audit":
        noun, verb = rest
        return f"{_NOUNS.get(noun) or noun.capitalize()} {_PAST_TENSES.get(verb) or verb.removesuffix('e') + 'ed'}"
    plain = f"{first.capitalize()} {rest[-1].replace('_', ' ')}"
    return _BY_FIRST_TOKEN.get(first) or _BY_ENDS.get((first, rest[-1]), plain)


def _test_in_words(name: str, operand: object) -> str:
    if name == "$exists":
        return "exists" if operand else "is missing"
    return f"{OPERATORS[name]} {documents.dump(operand).decode()}"


@lru_cache(maxsize=4096)
def _cron_in_words(line: str) -> str:
    minute, hour, day, month, weekday = line.split()
    # Cron fires when either day field matches, and the describer would say both.
    if not day.startswith("*") and not weekday.startswith("*"):
        by_weekday = _cron_in_words(f"{minute} {hour} * {month} {weekday}")
        return f"{_cron_in_words(f'{minute} {hour} {day} {month} *')}; and {by_weekday[0].lower()}{by_weekday[1:]}"
    try:
        options = Options(locale_code="en_US", use_24hour_time_format=True)
        return get_description(_uneven_steps_listed(line).upper(), options)
    except Exception:  # It knows less of cron than cronsim does, and says so in many ways.
        return f"On the cron line {line}"


def _uneven_steps_listed(line: str) -> str:
    """A step starts again with each hour, day or month, so `*/45` is not every 45 minutes."""
    fields = line.split()
    for position, (first, last) in enumerate(_CRON_RANGES):
        step = fields[position].removeprefix("*/")
        if step != fields[position] and step.isdigit() and (last - first + 1) % int(step):
            fields[position] = ",".join(map(str, range(first, last + 1, int(step))))
    return " ".join(fields)
