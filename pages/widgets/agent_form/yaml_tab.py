"""An agent as YAML: the same document as its form, kept in step both ways."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import streamlit as st

from wakeful.engine import documents
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.packages import yaml
from wakeful.engine.refusals import Invalid, Problem
from wakeful.pages.widgets import literal
from wakeful.pages.widgets.agent_form.drafts import Draft
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.session import Item

_CSS = "<style>.st-key-yaml textarea { font-family: monospace; font-size: .875rem; min-height: 24rem; }</style>"


@dataclass
class _Agreed:
    """The last text that said the same as the form, and what the form gave then."""

    text: str = ""
    document: Item | None = None


class YamlTab:
    """Text that the form cannot show stays here as it was typed, until it is put right or undone."""

    def __init__(self, draft: Draft, misfits: Callable[[Item], Sequence[Problem]]) -> None:
        """Hand what was typed to the form, unless `misfits` finds something."""
        self._draft, self._key = draft, f"{draft.key}#yaml"
        self._agreed: _Agreed = st.session_state.setdefault(f"{self._key}-agreed", _Agreed())
        self._parse = cache(lambda text: yaml.Parsed(text.encode()))
        self.faults: list[str] = []
        """Why the form cannot show what is typed."""
        if self._text == self._agreed.text:
            return
        draft.touched = True
        try:
            document = self.document
            self.faults = self.by_line(misfits(document))
        except yaml.BadYaml as bad:
            self.faults = [self._at(bad.line, bad.why)]
        if not self.faults:
            with suppress(Invalid):  # The form reads values as they are stored, such as a time as text.
                document = Agent.parse(document).document()
            draft.restart(document)
            self._agreed.text, self._agreed.document = self._text, None

    @property
    def _text(self) -> str:
        return str(st.session_state.get(self._key, self._agreed.text))

    @property
    def document(self) -> Item:
        document = self._parse(self._text).document
        if not isinstance(document, dict):
            raise yaml.BadYaml(1, "An agent is keys and values, as in name: greeter.")
        return document

    def follow(self, document: Item, *, is_open: bool) -> None:
        """Take up what was changed in the form. Until something is, the text keeps its comments and layout."""
        agreed = self._agreed
        if agreed.text and agreed.document is None:
            agreed.document = document
        elif is_open and not documents.identical(document, agreed.document):
            agreed.text, agreed.document = yaml.dump(document), document
            self.undo()

    def obstacle(self, form: Form) -> str | None:
        """Why the text cannot stand for this form, if it cannot."""
        if form.problems.unreadable:
            return "Some of the form cannot be written as YAML yet. Put right what is marked there."
        try:
            self._parse(self._text)
        except yaml.BadYaml as bad:
            return f"This agent can be edited only in the form. {bad.why}"
        return None

    def undo(self) -> None:
        st.session_state[self._key] = self._agreed.text

    def draw(self) -> None:
        with st.container(key="yaml", gap="xxsmall"):
            st.html(_CSS)
            st.text_area("YAML", key=self._key, persist_state="session", height="content", label_visibility="collapsed")
            literal.quiet("It is checked when you click outside it. Comments are not saved.")

    def by_line(self, problems: Sequence[Problem]) -> list[str]:
        parsed = self._parse(self._text)
        return [self._at(parsed.line_of(each.field), str(each)) for each in problems]

    def _at(self, line: int, why: str) -> str:
        # The box has no line numbers, so the line is quoted.
        quoted = "".join(self._text.split("\n")[line - 1 : line]).strip()
        return f"Line {line}: {why}" + (f"\n    {quoted[:200]}" if quoted else "")
