"""What one agent spends on models: today against its limits, and the last month by day."""

from datetime import UTC, datetime, timedelta
from typing import Any

import streamlit as st

from wakeful.engine.budgets import day_of
from wakeful.engine.declarations.mind import Budget
from wakeful.pages.widgets import layout, literal, live, session
from wakeful.pages.widgets.session import Item

_DAYS = 30
_COLOURS = ["#0f766e", "#5eccbf"]


def draw(agent: str) -> None:
    budget = Budget.parse(session.call("agent/get", name=agent)["declaration"].get("budget", {}))
    days = [day_of(datetime.now(UTC) - timedelta(days=ago)) for ago in reversed(range(_DAYS))]
    recent = live.watch(lambda: session.items("spend/list", agent=agent, q=f"day >= '{days[0]}'"))
    if not recent:
        limits = f"It may use {budget.tokens_per_day:,} tokens and {_dollars(budget.per_day)} a day."
        layout.empty(f"No model calls in {_DAYS} days", limits)
        return
    today = next((each for each in recent if each["day"] == days[-1]), None)
    tokens, cost = st.columns(2, gap="large")
    with tokens:
        used = today["tokens_in"] + today["tokens_out"] if today else 0
        _gauge(f"Tokens today: {used:,} of {budget.tokens_per_day:,}", used, budget.tokens_per_day)
        _chart(days, recent, {"Read": "tokens_in", "Written": "tokens_out"}, budget.tokens_per_day, "~s", ",")
    with cost:
        _cost(days, recent, today["cost"] if today else 0, budget.per_day)
    literal.quiet("Days are in UTC. At either limit the agent waits until midnight.")


def _cost(days: list[str], recent: list[Item], today: float | None, limit: float) -> None:
    _gauge(f"Cost today: {'unknown' if today is None else _dollars(today)} of {_dollars(limit)}", today or 0, limit)
    if priced := [each for each in recent if each["cost"] is not None]:
        _chart(days, priced, {"US dollars": "cost"}, limit, "$~f", "$,.4f")
    if unpriced := sum(each["unpriced_calls"] for each in recent):
        literal.alert(
            f"The price of {literal.counted(unpriced, 'call')} is not known, so these figures may be too low."
            " A model can be given a price under Connections.",
            "info",
        )


def _gauge(words: str, used: float, limit: float) -> None:
    with st.container(gap="xsmall"):
        literal.text(words, strong=True)
        st.progress(min(used / limit, 1.0) if limit else 1.0)


def _chart(days: list[str], spent: list[Item], series: dict[str, str], limit: float, axis: str, exact: str) -> None:
    values = [{"day": each["day"], "of": name, "amount": each[key]} for each in spent for name, key in series.items()]
    weekly = {"values": days[::-7], "labelAngle": 0, "labelExpr": "utcFormat(toDate(datum.value), '%-d %b')"}
    amount = {"field": "amount", "type": "quantitative", "title": None, "axis": {"format": axis}}
    bars: dict[str, Any] = {
        "mark": "bar",
        "encoding": {
            "x": {"field": "day", "type": "ordinal", "title": None, "scale": {"domain": days}, "axis": weekly},
            "y": amount,
            "color": {"field": "of", "title": None, "scale": {"range": _COLOURS}, "legend": {"orient": "bottom"}},
            "tooltip": [{"field": "day"}, {"field": "of"}, {"field": "amount", "format": exact}],
        },
    }
    rule = {
        "mark": {"type": "rule", "strokeDash": [4, 4], "color": "#d97706"},
        "encoding": {"y": {"datum": limit}, "tooltip": {"value": "The daily limit"}},
    }
    # Far below the limit, its line would flatten the bars.
    is_near = 5 * max(sum(each[key] for key in series.values()) for each in spent) >= limit
    layers = [bars, rule] if is_near else [bars]
    st.vega_lite_chart(values, {"layer": layers, "usermeta": {"embedOptions": {"actions": False}}}, height=240)


def _dollars(amount: float) -> str:
    return f"${amount:,.{4 if 0 < amount < 0.01 else 2}f}"
