"""The map: what wakes each agent, and what it can reach."""

from urllib.parse import urlencode

import streamlit as st

from wakeful.pages.widgets import graph, layout, literal, live, session
from wakeful.pages.widgets.session import Item

_MOST_AGENTS = 25
_MOST_ARROWS = 200
_MOST_NEIGHBOURS = 12
_KINDS = {"server": "MCP server"}
_NAMES = {"clock": "The clock", "command": "Commands"}
_TONES = {
    "done": ("healthy",),
    "running": ("new",),
    "waiting": ("waiting", "silent", "backlogged"),
    "failed": ("no_node", "late", "failing", "looping", "over_budget"),
}


def render() -> None:
    actions = layout.heading(
        "Map", "What wakes each agent, and what it can reach. Click an agent to see only its part."
    )
    health = live.watch(lambda: {row["name"]: row["health"] for row in session.items("agent/grid")})
    if not health:
        layout.empty("No agents yet", "Each agent appears here, between its sources and what it reaches.")
        return
    with actions:
        chosen = st.selectbox(
            "Around",
            sorted(health),
            None,
            key="around",
            placeholder="Every agent" if len(health) <= _MOST_AGENTS else "Choose an agent",
            label_visibility="collapsed",
            width=260,
            bind="query-params",
        )
    # The grid puts first the agent that most needs a person.
    around = chosen or (next(iter(health)) if len(health) > _MOST_AGENTS else None)
    found = session.call("map/get", agent=around)
    with st.container(horizontal=True, vertical_alignment="center"):
        if around:
            session.link("agent", f"Open {around}", ":material/arrow_forward:", name=around)
        if around and not chosen:
            literal.quiet(f"{len(health):,} agents are too many for one map, so this is the part around one of them.")
    _draw(found, health, around)


def _draw(found: Item, health: dict[str, str], around: str | None) -> None:
    own = sum(f"agent:{around}" in edge.values() for edge in found["edges"])  # These come first.
    edges = found["edges"][: min(own + _MOST_NEIGHBOURS, _MOST_ARROWS) if around else _MOST_ARROWS]
    joined = {edge[end] for edge in edges for end in ("start", "end")}
    nodes = [
        node
        for node in found["nodes"]
        if node["id"] in joined or (node["kind"] == "agent" and (not around or node["name"] == around))
    ]
    # Names are the user's text, so only numbers name the graph's nodes.
    numbers = {node["id"]: number for number, node in enumerate(nodes)}
    graph.show(
        [
            "rankdir=LR",
            *(f"{numbers[node['id']]} [{_looks(node, health, around)}]" for node in nodes),
            *(f"{numbers[edge['start']]} -> {numbers[edge['end']]}" for edge in edges),
        ]
    )
    if left_out := len(found["edges"]) - len(edges):
        literal.quiet(
            f"{literal.counted(left_out, 'more arrow')} would not fit. Choose an agent to see all of its own."
        )
    literal.quiet("It is drawn from the declarations. A model or a workflow is shown with all that it may reach.")


def _looks(node: Item, health: dict[str, str], around: str | None) -> str:
    kind, name = node["kind"], node["name"]
    noun = _KINDS.get(kind) or kind
    if kind == "agent" and name in health:
        tone = next((tone for tone, words in _TONES.items() if health[name] in words), "unstarted")
        link = f'href="map?{urlencode({"around": name})}" target="_self" tooltip="{name}"'
        label = graph.label(name, [health[name].replace("_", " ")])
        return f'label={label} style=rounded class="wk-{tone}" penwidth={2.5 if name == around else 1.2} {link}'
    title = _NAMES.get(kind) or (f"Any {noun}" if name == "*" else name)
    label = graph.label(title, [noun] if title == name else [], strong=False)
    return f'label={label} style=rounded class="wk-place" tooltip=" "'
