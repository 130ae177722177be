"""The two exceptions that a workflow's code deals in."""

from collections.abc import Iterator
from datetime import timedelta

from pydantic import TypeAdapter, ValidationError

from wakeful.engine.declarations.values import Duration

Length = str | float | timedelta
"""A duration as it is written, such as `"3d"`; or seconds; or a `timedelta`."""

_duration: TypeAdapter[timedelta] = TypeAdapter(Duration)


class StepFailed(Exception):
    """A step failed for good. Every replay raises it again, just the same."""

    def __init__(self, step: str, why: str) -> None:
        super().__init__(f'The step "{step}" failed. {why}')
        self.step, self.why = step, why


class TryAgain(Exception):
    """Raise it for a fault that may pass. It is tried as the subscriber's `retry` says, and not before `after`."""

    def __init__(self, why: str, after: Length | None = None) -> None:
        super().__init__(why)
        self.after = None if after is None else length_of(after)


def length_of(given: Length) -> timedelta:
    if not isinstance(given, str):
        seconds = given.total_seconds() if isinstance(given, timedelta) else given
        if seconds < 0.001:
            return timedelta(0)
        given = f"{seconds:.3f}s"
    try:
        return _duration.validate_python(given)
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def failed_steps_behind(error: BaseException | None) -> Iterator[str]:
    """The steps whose failures led to an error."""
    seen, to_see = set(), [error]
    while to_see:
        if (error := to_see.pop()) and id(error) not in seen:
            seen.add(id(error))
            to_see += [error.__cause__, error.__context__]
            if isinstance(error, BaseExceptionGroup):
                to_see += error.exceptions
            elif isinstance(error, StepFailed):
                yield error.step
