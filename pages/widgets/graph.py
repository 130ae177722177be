"""Graphs in the console's colours, and a pipeline as one, coloured by how far a run has come."""

from collections.abc import Iterable, Mapping
from graphlib import TopologicalSorter
from html import escape
from typing import Any

import streamlit as st

from wakeful.engine.declarations.reaction import PipelineStep, Reaction
from wakeful.engine.routing.jinja import as_text
from wakeful.pages.widgets import literal

_LONGEST_LINE = 34
_MOST_ACROSS = 5
_MOST_UNSCROLLED = 12
_MOST_ARROWS = 1000
_TALLEST = 560
TONES = {"done": "#16a34a", "running": "#2563eb", "waiting": "#d97706", "excused": "#d97706", "failed": "#dc2626"}
_WORDS = {"excused": "failed, and went on"}

_LOOK = (
    'class="wk-graph" bgcolor=transparent nodesep=0.2 ranksep=0.4'
    ' node [shape=box fontname="Arial" fontsize=11 margin="0.16,0.08"] edge [color=gray50 arrowsize=0.6]'
)

# Colours come from here and not from the graph, so that they follow the theme.
_CSS = f"""<style>
.wk-graph text {{ fill: currentColor; font-family: Arial, sans-serif; }}
.wk-graph .node text {{ font-size: 11px; }}
.wk-graph .node text[font-size^="9"] {{ font-size: 9.5px; }}
.wk-graph .node {{ --tone: gray; }}
.wk-graph .node path {{ stroke: var(--tone); fill: color-mix(in srgb, var(--tone) 12%, transparent); }}
.wk-graph .edge {{ stroke: gray; }}
.wk-graph .node.wk-place path {{ stroke-opacity: .45; fill: transparent; }}
.wk-graph .wk-skipped {{ opacity: .55; }}
{"".join(f".wk-graph .node.wk-{status} {{ --tone: {tone}; }}" for status, tone in TONES.items())}
</style>"""


def draw(pipeline: dict[str, Any], statuses: Mapping[str, str] | None = None) -> None:
    """`statuses` gives each step that has begun a step's status, or `running`. Raises `Invalid` for a bad pipeline."""
    steps = Reaction.parse({"pipeline": pipeline}).pipeline or {}
    if (arrows := sum(len(step.after) for step in steps.values())) > _MOST_ARROWS:
        literal.quiet(f"The graph has {arrows:,} arrows, and is not drawn with more than {_MOST_ARROWS:,}.")
        return
    depths = _depths(steps)
    lines = [
        f"rankdir={'LR' if max(depths.values()) <= _MOST_ACROSS else 'TB'}",
        *(_node(name, step, (statuses or {}).get(name)) for name, step in steps.items()),
        *(f'"{need}" -> "{name}"' for name, step in steps.items() for need in step.after),
    ]
    show(lines, scrolls=len(steps) > _MOST_UNSCROLLED)


def show(lines: Iterable[str], *, scrolls: bool = False) -> None:
    """Draw statements of Graphviz. Outside text goes in them only through `label`."""
    with st.container(gap=None, height=_TALLEST if scrolls else "content"):
        st.html(_CSS)
        st.graphviz_chart("\n".join(["digraph {", _LOOK, *lines, "}"]))


def label(title: str, about: Iterable[str], *, strong: bool = True) -> str:
    head = f"<b>{_text(title)}</b>" if strong else _text(title)
    small = "".join(f'<tr><td><font point-size="9.5">{_text(line)}</font></td></tr>' for line in about)
    return f'<<table border="0" cellpadding="1" cellspacing="0"><tr><td>{head}</td></tr>{small}</table>>'


def _depths(steps: Mapping[str, PipelineStep]) -> dict[str, int]:
    depths: dict[str, int] = {}
    for name in TopologicalSorter({name: step.after for name, step in steps.items()}).static_order():
        depths[name] = 1 + max((depths[need] for need in steps[name].after), default=0)
    return depths


def _node(name: str, step: PipelineStep, status: str | None) -> str:
    about = [
        step.op or "model",
        step.condition and f"if {step.condition}",
        step.for_each is not None and f"for each of {as_text(step.for_each).strip('{ }')}",
        status and _WORDS.get(status, status),
    ]
    said = label(name, [line for line in about if line])
    style, outlines = "rounded,dashed" if step.condition else "rounded", 1 if step.for_each is None else 2
    return f'"{name}" [label={said} style="{style}" peripheries={outlines} class="wk-{status or "unstarted"}"]'


def _text(words: str) -> str:
    """Graphviz reads a label as XML, and expands escapes such as \\N in it."""
    line = "".join(each if each.isprintable() else " " for each in words[:_LONGEST_LINE])
    return escape(line.replace("\\", "\\\\") + "…" * (len(words) > _LONGEST_LINE))
