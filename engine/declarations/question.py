"""A question that a task puts to a person."""

from typing import Annotated

from pydantic import Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.request import Text
from wakeful.engine.json_schemas import JsonSchema

LONGEST_MESSAGE = 100_000

MessageText = Annotated[Text, Field(min_length=1, max_length=LONGEST_MESSAGE)]


class Question(Declared):
    text: MessageText
    """What to ask."""
    json_schema: JsonSchema | None = Field(None, alias="schema")
    """What the answer must meet, as a JSON Schema. Default: any answer."""
