"""Objects and lists edited as rows: a request's headers and body, a trigger's conditions, a pipeline's steps."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from wakeful.engine import documents
from wakeful.engine.refusals import Invalid, Problem, Refusal
from wakeful.engine.routing.filters import OPERATORS, tests_in
from wakeful.pages.widgets import literal
from wakeful.pages.widgets.form import Form, as_typed, from_json, select, text_box


def fields(form: Form, name: str, noun: str, *, typed: bool = False) -> None:
    """Names and values. With `typed`, a value can be other than text."""
    saved = form.saved.get(name) or {}
    if not isinstance(saved, dict):  # One template for the whole object.
        form.text(name, f"{noun.capitalize()}s")
        return
    with form.field(name):
        rows = list(_rows(form, name, noun, [(key, "", value) for key, value in saved.items()], typed=typed))
        refuse_repeats([key for key, _, _ in rows], noun)
        edited = {key: read() for key, _, read in rows}
        # An empty body is still a body, but no headers or input are best left unsaid.
        form.put(name, edited, touched=repr(edited) != repr(saved), blank=not edited and name not in ("json", "form"))


def texts(form: Form, name: str, noun: str, example: str) -> None:
    saved = form.saved.get(name, [])
    entries, edited = form.entries(name, len(saved)), []
    with form.field(name), st.container(gap="xsmall"):
        for position, number in enumerate(entries):
            shown = saved[number] if number < len(saved) else None
            with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
                widget = form.widget(f"{name}/{number}") | labelled_once(position)
                typed = text_box(noun.capitalize(), shown or "", placeholder=example, **widget)
                entries.remove_button(number)
            if typed or typed == shown:
                edited.append(typed)
        entries.add_button(f"Add a {noun}")
    form.put(name, edited, touched=edited != saved, blank=not edited)


def named(
    form: Form,
    name: str,
    noun: str,
    saved: Mapping[str, Mapping[str, Any]],
    draw: Callable[[Form, Mapping[str, Form]], None],
    *,
    least: int = 0,
) -> dict[str, dict[str, Any]]:
    """Objects by name, each on a card. `draw` is given one, and all by name, of which those above it are drawn."""
    starts, entries = list(saved.items()), form.entries(name, len(saved) or least)
    cards = []
    by_name: dict[str, Form] = {}
    for number in entries:
        key, start = starts[number] if number < len(starts) else (f"{noun}{number + 1}", {})
        entry = Form(f"{form.key}/{name}/{number}", start, problems=form.problems)
        with (card := st.container(border=True, key=entry.key)), st.container(gap="xxsmall"):
            with st.container(horizontal=True, vertical_alignment="bottom"):
                key = text_box(f"{noun.capitalize()} name", key, **entry.widget("#name"))
                entries.remove_button(number, f"Remove {noun}")
            usable = key and key not in by_name
            entry.path = f"{form.path_of(name)}.{key}" if usable else f"{form.path_of(name)}[{number}]"
            form.problems.place(entry.path_of("[key]"))
        if usable:
            by_name[key] = entry
        else:
            form.problems.unreadable.append(Problem(entry.path_of("[key]"), f"Give each {noun} a name of its own."))
        cards.append((card, entry))
    for card, entry in cards:
        with card:
            draw(entry, by_name)
            form.problems.place(entry.path)
    entries.add_button(f"Add a {noun}")
    return {key: each.document for key, each in by_name.items()}


def conditions(form: Form, name: str, paths: Sequence[str]) -> None:
    """`paths` are the fields to suggest."""
    saved = form.saved.get(name, {})
    tests = [(path, test, operand) for path, wanted in saved.items() for test, operand in tests_in(wanted).items()]
    with form.field(name):
        rows = list(_rows(form, name, "condition", tests, typed=True, tested=True, paths=paths))
        refuse_repeats([f"{path} {OPERATORS[test]}" for path, test, _ in rows], "condition")
        by_path: dict[str, dict[str, Any]] = {}
        for path, test, read in rows:
            by_path.setdefault(path, {})[test] = read()
        edited = {path: _spelt(its_tests, saved.get(path)) for path, its_tests in by_path.items()}
        form.put(name, edited, touched=repr(edited) != repr(saved), blank=not edited)


def _spelt(tests: dict[str, Any], saved: Any) -> Any:
    """A path's tests as they were written, or else in the shortest way."""
    return next((each for each in (saved, tests.get("$eq")) if documents.identical(tests_in(each), tests)), tests)


def _number(typed: str) -> int | float:
    with suppress(Refusal):
        if isinstance(number := from_json(typed), int | float) and not isinstance(number, bool):
            return number
    raise Invalid(f'"{typed}" is not a number.')


def _truth(typed: str) -> bool:
    if (word := typed.strip().lower()) not in ("true", "false"):
        raise Invalid(f'"{typed}" is neither true nor false.')
    return word == "true"


TYPES: dict[str, Callable[[str], Any]] = {"Text": str, "Number": _number, "True or false": _truth, "JSON": from_json}


def type_of(value: Any) -> str:
    return {str: "Text", int: "Number", float: "Number", bool: "True or false"}.get(type(value), "JSON")


def _rows(
    form: Form,
    name: str,
    noun: str,
    saved: Sequence[tuple[str, str, Any]],
    *,
    typed: bool,
    tested: bool = False,
    paths: Sequence[str] = (),
) -> Iterator[tuple[str, str, Callable[[], Any]]]:
    """Each row's name, test and value. The value is read later, so that a bad one hides no other row."""
    entries, title = form.entries(name, len(saved)), noun.capitalize()
    for position, number in enumerate(entries):
        key, test, value = saved[number] if number < len(saved) else (entries.start_of(number), "$eq", "")
        row = Form(f"{form.key}/{name}/{number}", {})
        labels, kind = labelled_once(position), type_of(value)
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            what, example = ("field", "issue.state") if tested else ("name", None)
            key = text_box(f"{title} {what}", key, placeholder=example, width=260, **row.widget("name"), **labels)
            if tested:
                test = select(
                    "Test", OPERATORS, test, format_func=OPERATORS.get, width=140, **row.widget("test"), **labels
                )
            text = text_box(f"{title} value", as_typed(value), **row.widget("value"), **labels)
            if typed and test not in _READERS:
                kind = select("Type", TYPES, kind, width=140, **row.widget("type"), **labels)
            entries.remove_button(number)
        if test == "$in":
            literal.quiet('Separate the values with commas, or write a JSON list such as [1, 2] or ["a, b"].')
        if key or number < len(saved):
            yield key, test, partial(_READERS.get(test) or TYPES[kind], text)
        elif text:
            form.problems.unreadable.append(Problem(form.path_of(name), f"A {noun} has no {what}. Give it one."))
    with st.container(horizontal=True, gap="xsmall"):
        entries.add_button(f"Add a {noun}")
        if paths:
            entries.add_from("Or pick a field to test", paths)


def labelled_once(position: int) -> dict[str, Any]:
    """The arguments that show a column's label on its first row alone."""
    return {"label_visibility": "collapsed" if position else "visible"}


def _listed(typed: str) -> Any:
    return from_json(typed) if typed.lstrip().startswith("[") else [each.strip() for each in typed.split(",")]


_READERS: dict[str, Callable[[str], Any]] = {"$in": _listed, "$exists": lambda typed: _truth(typed or "true")}


def refuse_repeats(names: list[str], noun: str) -> None:
    for name in names:
        if names.count(name) > 1:
            raise Invalid(f'There are two {noun}s "{name}". Remove one.')
