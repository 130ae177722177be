"""What an agent's model is given, and how much it may spend."""

from typing import Annotated, Any

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Name

DEFAULT_MODEL = "default"
LONGEST_DOC = 200_000


class DocFile(Declared):
    file: str = Field(min_length=1, max_length=1000)
    """A text file: a path inside the agent's package, or a whole path."""


def _one_complaint(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(given)
    except ValueError:
        raise ValueError(f"A doc is text of at most {LONGEST_DOC:,} characters, or {{file: PATH}}.") from None


Doc = Annotated[Annotated[str, Field(max_length=LONGEST_DOC)] | DocFile, WrapValidator(_one_complaint)]


class Knowledge(Declared):
    """The notes that an agent keeps, and those that it may read."""

    domain: Name | None = None
    """The domain that it owns and writes. Default: the agent's name."""
    reads: list[Name] = Field([], max_length=100)
    """Other domains that it may read."""


class Budget(Declared):
    """An agent that reaches either daily limit waits until midnight, UTC."""

    per_day: float = Field(5.0, ge=0, le=1_000_000)
    """US dollars a day, where the model's price is known."""
    tokens_per_day: int = Field(2_000_000, ge=0, le=10**12)
    """Tokens a day, read and written."""
    rounds: int = Field(15, ge=1, le=1000)
    """Calls to the model in one task, or in one step of a pipeline."""
