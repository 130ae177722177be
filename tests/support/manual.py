"""Reading the manual, so that tests can do as it says."""

import re
from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).parents[2] / "docs"


class Example(NamedTuple):
    fence: str
    """Its language, and `untested` if it cannot run here."""
    text: str
    lead: str
    """The line that introduces it."""


def page(name):
    return (DOCS / f"{name}.md").read_text("utf-8")


def examples_in(text):
    found = re.findall(r"(?=^([^\n]*)\n\n```(\w[^\n]*)\n(.*?)^```$)", text, re.DOTALL | re.MULTILINE)
    assert len(found) == len(re.findall(r"^ *```\w", text, re.MULTILINE)), "An example has no blank line before it."
    return [Example(fence, example, lead) for lead, fence, example in found]
