"""The frame of each section of Connections: a card for each thing, and beside them the form that makes one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from wakeful.pages.widgets import layout, literal, making, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.session import Item


@dataclass(frozen=True)
class Section:
    noun: str
    """As its ops spell it."""
    empty: tuple[str, str]
    """What to say while there is none: a title, and advice."""
    consequence: str
    """Of deleting one."""
    make: str = "put"
    delete: str = "delete"
    label: str | None = None
    """As people spell it, if that differs."""

    @property
    def op(self) -> str:
        return f"{self.noun}/{self.make}"

    def items(self) -> list[Item]:
        return session.every(f"{self.noun}/list")

    def draw(
        self, items: Sequence[Item], card: Callable[[Item], None], fields: Callable[[Form], None]
    ) -> DeltaGenerator:
        """Gives the place below the form."""
        listed, beside = st.columns([3, 2], gap="large")
        if session.may(self.op):
            with beside, st.container(border=True, key=f"form-{self.noun}"):
                self._form(fields, [each["name"] for each in items])
        with listed:
            for item in items:
                with st.container(border=True, key=f"{self.noun}-{item['name']}"):
                    card(item)
            if not items:
                layout.empty(*self.empty)
        return beside

    def header(self, name: str, about: str, state: str | None = None, *, deletable: bool = True) -> None:
        """A card's first row."""
        deletable = deletable and session.may(f"{self.noun}/{self.delete}", name)
        with st.container(horizontal=True, vertical_alignment="center"):
            literal.text(name, strong=True, quiet=about)
            if state:
                layout.status(state)
            if deletable and layout.confirmed(self.delete.capitalize(), f"{self.noun} {name}", self.consequence):
                session.call(f"{self.noun}/{self.delete}", name=name)
                making.forget(self.op, name)
                st.rerun()

    def edit_button(self, declaration: Item) -> None:
        if session.may(self.op, name := declaration["name"]):
            st.button("Edit", f"edit-{self.noun}-{name}", on_click=making.start, args=(self.op, declaration))

    def next_step(self, name: str, kind: str) -> None:
        """If this one is just made, a link to the agent form with it chosen. `kind` is the kind of trigger."""
        if making.just_made(self.op, name) and session.may("agent/put"):
            session.link("edit", "Next: make an agent that it wakes", ":material/arrow_forward:", on=kind, source=name)

    def _form(self, fields: Callable[[Form], None], taken: list[str]) -> None:
        form = making.form_for(self.op)
        st.subheader(f"{'Edit' if form.saved else 'New'} {self.label or self.noun}", anchor=False)
        fields(form)
        verb = self.make.capitalize()
        if self.make == "put":
            verb = "Replace" if not form.saved and form.document.get("name") in taken else "Save"
        making.submit(form, self.op, f"{verb} {self.label or self.noun}", "secret")
        if form.saved:
            st.button("Cancel", f"{self.op}#cancel", on_click=making.start, args=(self.op, {}), type="tertiary")
