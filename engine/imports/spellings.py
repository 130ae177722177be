"""The ways that people write numbers, dates and truth. Each reader gives None for text that is not of its kind."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache, partial
from math import isfinite
from typing import NamedTuple

Value = int | float | bool | str
Reader = Callable[[str], Value | None]

_LONGEST_NUMBER = 200
_EXACT_DIGITS = 15
_WHOLE = re.compile(r"-?(0|[1-9][0-9]*)")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-|[\u2212\u2013](.+)")
# These would pass for numbers: an IPv4 address, a telephone number and a code such as 12E5.
_NO_NUMBER = re.compile(r"(?:(?:25[0-5]|2[0-4]\d|1\d\d)(?:\.|$)){4}|\+[\d ]{7,}|\d+[eE]\d+")
_NUMBERS = {
    mark: re.compile(
        rf"([-+]?)(0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+|(?=[{mark}]\d))"
        rf"(?:[{mark}](\d+))?([eE][-+]?\d{{1,3}})?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_NOT_DIGITS = re.compile(r"\D")

_MOMENT = re.compile(r"(.{6,30}?)(?:(?:T|,? )(\d\d?:\d\d[\d:.]*) ?([AP]M)? ?(Z|UTC|[-+]\d[\d:]{1,4})?)?", re.IGNORECASE)
_PLAIN_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d-%b-%Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y")


def _number(mark: str, text: str) -> int | float | None:
    if len(text) > _LONGEST_NUMBER:
        return None
    if _WHOLE.fullmatch(text):
        return int(text)
    # Plain spaces part a telephone number as often as thousands.
    if _NO_NUMBER.fullmatch(text) or (" " in text and mark not in text):
        return None
    text = unicodedata.normalize("NFKC", text)
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + "".join(negative.groups(""))
    if not (found := _NUMBERS[mark].fullmatch(text)):
        return None
    sign, whole, fraction, exponent = found.groups("")
    plain = f"{sign}{_NOT_DIGITS.sub('', whole)}.{fraction}{exponent}"
    if not isfinite(number := float(plain)):
        return None
    if (
        number.is_integer()
        and (exact := Decimal(plain)) == int(exact)
        and not (exponent and number > 10**_EXACT_DIGITS)
    ):
        return int(exact)
    return number


def _moment(order: tuple[str, ...], text: str) -> str | None:
    """A date or time in ISO 8601, and in UTC if it has an offset, so that `q` compares them rightly."""
    if not (found := _MOMENT.fullmatch(text)) or not (day := _day(order, found[1])):
        return None
    _, clock, half, offset = found.groups("")
    if not clock:
        return day.isoformat()
    hour, _, rest = clock.partition(":")
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    try:
        moment = datetime.combine(day, time.fromisoformat(f"{hours:02}:{rest}{offset.upper().replace('UTC', 'Z')}"))
        return moment.astimezone(UTC).isoformat().replace("+00:00", "Z") if offset else moment.isoformat()
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=20_000)
def _day(order: tuple[str, ...], text: str) -> date | None:
    for spelling in (*order, *_PLAIN_DATES) if "/" in text else (*_PLAIN_DATES, *order):
        with suppress(ValueError):
            return datetime.strptime(text, spelling).date()  # noqa: DTZ007
    return None


def _truth(text: str) -> bool | None:
    return {"true": True, "false": False}.get(text.lower())


class Kind(NamedTuple):
    name: str
    option: str
    """The import's option that chooses among the readers."""
    readers: dict[str, Reader]


KINDS = (
    Kind("number", "decimal", {"point": partial(_number, "."), "comma": partial(_number, ",")}),
    Kind("date", "dates", {"day_first": partial(_moment, _DAY_FIRST), "month_first": partial(_moment, _MONTH_FIRST)}),
    Kind("boolean", "", {"": _truth}),
)


def is_number_or_date(text: str) -> bool:
    return any(read(text) is not None for kind in KINDS[:2] for read in kind.readers.values())
