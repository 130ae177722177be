"""MCP servers: setting one up, trying it, and saying which of its tools need no sign-off."""

import shlex
from textwrap import shorten
from typing import Any

import streamlit as st

from wakeful.engine.refusals import Invalid
from wakeful.pages.widgets import literal, making, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item

_SECTION = Section(
    "mcp",
    (
        "No MCP servers yet",
        "An MCP server gives agents tools. Each call needs a sign-off, unless you mark the tool free.",
    ),
    "It is stopped, and a call to one of its tools will fail.",
    label="MCP server",
)
_WAYS = {"command": ("command", "cwd", "env"), "url": ("url", "secret")}
_MARKS = {"free": "No sign-off", "repeatable": "Safe to repeat"}
_LONGEST_DESCRIPTION = 160


def draw() -> None:
    literal.quiet(f"Wakeful is an MCP server too. Give a coding assistant an API key and {session.address()}/mcp")
    _SECTION.draw(_SECTION.items(), _card, _fields)


def _card(server: Item) -> None:
    name, declared = server["name"], server["declaration"]
    _SECTION.header(name, declared.get("url") or shlex.join(declared["command"]), server["state"])
    if server["state"] == "failing":
        literal.alert(server["why"])
    marked = [f"{label}: {', '.join(server[mark])}" for mark, label in _MARKS.items() if server[mark]]
    literal.quiet("\n".join(marked if server["free"] else ["Every tool needs a sign-off.", *marked]))
    with st.container(horizontal=True):
        asked = session.may("mcp/tools", name) and st.button("Check now", f"check-mcp-{name}")
        _SECTION.edit_button(declared)
    if asked:
        with st.spinner("Connecting"):
            session.call("mcp/tools", name=name)
        st.rerun()


def _fields(form: Form) -> None:
    form.text("name", "Server name", placeholder="time", disabled=bool(form.saved))
    way = st.segmented_control(
        "It is",
        _WAYS,
        default="url" if form.saved.get("url") else "command",
        required=True,
        format_func=lambda each: "A URL" if each == "url" else "A command",
        **form.widget("#way"),
    )
    for name in (name for other, names in _WAYS.items() if other != way for name in names):
        form.document.pop(name, None)
    if way == "command":
        about = "It runs on Wakeful's machine. Quote an argument that holds a space."
        form.text("command", "Command", read=_split, write=shlex.join, placeholder="uvx mcp-server-time", help=about)
        form.text("cwd", "Folder to run it in", placeholder="Optional")
        _environment(form)
    else:
        form.text("url", "Server URL", placeholder="https://example.com/mcp")
        form.choice("secret", "Secret", [each["name"] for each in session.offered("secret/list")], placeholder="None")
    form.text("timeout", "Time to wait for a result", placeholder="1m")
    _tools(form)


def _split(typed: str) -> list[str]:
    try:
        return shlex.split(typed)
    except ValueError as error:
        raise Invalid(f"{error}.") from None


def _environment(form: Form) -> None:
    saved = list(form.saved.get("env") or {})
    entries, env = form.entries("env", len(saved)), dict[str, str | None]()
    with form.field("env"):
        for position, number in enumerate(entries):
            was, row = saved[number] if number < len(saved) else "", Form(f"{form.key}/env/{number}", {})
            labels: dict[str, Any] = {"label_visibility": "collapsed" if position else "visible"}
            hidden: dict[str, Any] = {"type": "password", "autocomplete": "off", "placeholder": "Saved" if was else ""}
            with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
                name = st.text_input("Variable", was, disabled=bool(was), width=140, **row.widget("name"), **labels)
                value = st.text_input("Its value", width=120, **hidden, **row.widget("value"), **labels)
                entries.remove_button(number)
            if name or value:
                env[name] = value or None
        entries.add_button("Add a secret variable")
    form.put("env", env, touched=True, blank=not env)


def _tools(form: Form) -> None:
    tested_key = f"{form.key}#tested"
    if st.button("Test and list tools", f"{form.key}#test"):
        with st.spinner("Connecting"):
            st.session_state[tested_key] = making.send(form, "mcp/test")
    if tested := st.session_state.get(tested_key):
        making.verdict(tested)
    # A tool that is marked stays on show, even while the server cannot list it.
    about = {name: "" for mark in _MARKS for name in form.saved.get(mark, [])}
    about |= {tool["name"]: _about(tool) for tool in (tested["tools"] if tested else [])}
    ticked: dict[str, list[str]] = {mark: [] for mark in _MARKS}
    for name, description in about.items():
        with st.container(gap="xxsmall", key=f"tool-{name.encode().hex()}"):
            literal.text(name, strong=True, quiet=description)
            with st.container(horizontal=True):
                for mark, label in _MARKS.items():
                    if st.checkbox(label, name in form.saved.get(mark, []), **form.widget(f"#{mark}/{name}")):
                        ticked[mark].append(name)
    for mark, names in ticked.items():
        form.put(mark, names, touched=True, blank=not names)


def _about(tool: Item) -> str:
    description = shorten(tool["description"], _LONGEST_DESCRIPTION, placeholder="…")
    return f"{description}\nThe server says that it only reads." if tool["claims_read_only"] else description
