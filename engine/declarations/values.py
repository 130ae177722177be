"""The small types that declarations and ops share."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Annotated, Any
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    SecretStr,
    WithJsonSchema,
)

from wakeful.engine.refusals import did_you_mean
from wakeful.engine.routing import templates

_NAME = re.compile(r"[a-z0-9]+([-_][a-z0-9]+)*")
_PERMISSION = re.compile(r"(\*|[a-z*]+/[a-z_*]+)(:[^\s?]+)?")
_DURATION = re.compile(r"(\d{1,12}(?:\.\d{1,6})?) ?(ms|s|m|h|d)")
_UNITS = {
    "d": timedelta(days=1),
    "h": timedelta(hours=1),
    "m": timedelta(minutes=1),
    "s": timedelta(seconds=1),
    "ms": timedelta(milliseconds=1),
}
_LONGEST_DURATION = timedelta(days=3650)


def _name(text: str) -> str:
    if not _NAME.fullmatch(text):
        example = "-".join(re.findall(r"[a-z0-9]+", text.lower())) or "issue-triage"
        raise ValueError(f'"{text}" is not a name. Use lowercase letters, digits and hyphens, as in "{example}".')
    return text


def _permission(text: str) -> str:
    if not _PERMISSION.fullmatch(text):
        raise ValueError(f'"{text}" is not a permission. Write an op, as in "http/send" or "event/*:app.orders.*".')
    return text


def _duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if not (found := _DURATION.fullmatch(str(value).strip().lower())):
        raise ValueError(f'"{value}" is not a duration. Write a number and a unit: 500ms, 30s, 15m, 2h or 7d.')
    count, unit = float(found[1]), _UNITS[found[2]]
    if count > _LONGEST_DURATION / unit or not (length := count * unit):
        raise ValueError(f"A duration is more than zero and at most {spell(_LONGEST_DURATION)}.")
    return length


def spell(length: timedelta) -> str:
    """A duration as it is written, in the largest unit that fits."""
    unit = next((unit for unit, size in _UNITS.items() if not length % size), "ms")
    return f"{length / _UNITS[unit]:.15g}{unit}"


def lasting(default: str) -> Any:
    """A duration's default, as it is written: JSON Schema would otherwise spell it in ISO 8601."""
    return Field(default, validate_default=True)


def _time(moment: datetime) -> datetime:
    if not datetime(1970, 1, 1, tzinfo=UTC) <= moment < datetime(9001, 1, 1, tzinfo=UTC):
        raise ValueError("A time must lie between the years 1970 and 9000.")
    return moment.astimezone(UTC)


@cache
def zones() -> dict[str, str]:
    """Every time zone's name, by its name in lower case."""
    return {name.lower(): name for name in sorted(available_timezones())}


def _zone(name: str) -> str:
    if name.lower() not in zones():
        near = did_you_mean(name, zones().values()) or ' Use a name like "Europe/Paris".'
        raise ValueError(f'"{name}" is not a time zone.{near}')
    return zones()[name.lower()]


def _when(value: object) -> datetime | timedelta:
    if _DURATION.fullmatch(str(value)):
        return _duration(value)
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(str(value))).tzinfo:
            return _time(moment)
    raise ValueError(f'"{value}" is neither a duration such as 2h nor a time such as 2027-01-31T09:00:00+01:00.')


def _secret(given: SecretStr) -> SecretStr:
    # A pasted key often ends in a newline, and a library that chokes on one quotes the key.
    text = given.get_secret_value().strip()
    if not text or not text.isprintable():
        raise ValueError("A secret is one line of text, and not empty.")
    return SecretStr(text)


def _templated(value: Any) -> Any:
    templates.check(value)
    return value


Name = Annotated[str, Field(max_length=64), AfterValidator(_name)]
Permission = Annotated[str, Field(max_length=300), AfterValidator(_permission)]
Prose = Annotated[str, Field(max_length=20_000)]
Zone = Annotated[str, Field(max_length=64), AfterValidator(_zone)]
Time = Annotated[AwareDatetime, AfterValidator(_time)]
SecretText = Annotated[SecretStr, Field(max_length=8192), AfterValidator(_secret)]
When = Annotated[datetime | timedelta, PlainValidator(_when), WithJsonSchema({"type": "string", "examples": ["2h"]})]
Templated = AfterValidator(_templated)
Duration = Annotated[
    timedelta,
    BeforeValidator(_duration),
    PlainSerializer(spell, when_used="json"),
    WithJsonSchema({"type": "string", "pattern": f"^{_DURATION.pattern}$", "examples": ["30s", "15m"]}),
]
