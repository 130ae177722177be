"""How many lines of each kind there were, over time."""

from datetime import timedelta

import streamlit as st

from wakeful.engine.insight.volume import KINDS, OTHER
from wakeful.pages.widgets import literal, session
from wakeful.pages.widgets.session import Item
from wakeful.pages.widgets.work import timeline

_COLOURS = dict(
    zip([*KINDS, OTHER], ("#0d9488", "#8b5cf6", "#3b82f6", "#d97706", "#db6aa5", "#94a3b8", "#78716c"), strict=True)
)
_FEWEST_PERIODS = 20


def draw(volume: Item) -> None:
    if not (periods := volume["items"]):
        return
    width: timedelta = periods[0]["end"] - periods[0]["start"]
    literal.quiet(f"{literal.counted(volume['total'], 'line')}. Each bar is {timeline.lasted(width)}.")
    kinds = [kind for kind in _COLOURS if any(each["kind"] == kind for each in periods)]
    end = periods[-1]["end"]
    shown = [min(periods[0]["start"], end - _FEWEST_PERIODS * width), end]
    time = {"format": "%H:%M" if shown[1] - shown[0] <= timedelta(days=1) else "%-d %b %H:%M", "grid": False}
    time |= {"format": "%-d %b %Y"} if width >= timedelta(hours=6) else {}
    encoding = {
        "x": {
            "field": "start",
            "type": "temporal",
            "title": None,
            "scale": {"domain": [each.timestamp() * 1000 for each in shown]},
            "axis": time | {"tickCount": 6},
        },
        "x2": {"field": "end"},
        "y": {"field": "top", "type": "quantitative", "title": None, "axis": {"format": "~s", "tickMinStep": 1}},
        "y2": {"field": "bottom"},
        "color": {
            "field": "kind",
            "title": None,
            "scale": {"domain": kinds, "range": [_COLOURS[kind] for kind in kinds]},
            "legend": {"orient": "top", "offset": 4, "columns": {"expr": "width < 500 ? 3 : 7"}},
        },
        "tooltip": [{"field": "from"}, {"field": "kind"}, {"field": "lines", "format": ","}],
    }
    chart = {
        "transform": [{"stack": "lines", "groupby": ["start"], "sort": [{"field": "kind"}], "as": ["bottom", "top"]}],
        "mark": {"type": "rect", "x2Offset": -1},
        "encoding": encoding,
        "usermeta": {"embedOptions": {"actions": False}},
    }
    st.vega_lite_chart(list(map(_bar, periods)), chart, height=210)


def _bar(period: Item) -> Item:
    instants = {edge: period[edge].timestamp() * 1000 for edge in ("start", "end")}
    return period | instants | {"from": session.local(period["start"])}
