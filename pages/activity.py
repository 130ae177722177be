"""Activity: what happened, newest first, as a chart, as lines and as a CSV, all of one filter."""

from urllib.parse import urlencode

import streamlit as st

from wakeful.engine.insight.wording import headline
from wakeful.engine.refusals import Invalid
from wakeful.pages.widgets import lately, layout, literal, session
from wakeful.pages.widgets.session import Item
from wakeful.pages.widgets.work import activity_filters, lines, volume

_A_PAGE = 30


def render() -> None:
    zone = session.zone().key
    actions = layout.heading("Activity", f"Newest first. Times are in {zone}.")
    q = activity_filters.draw()
    # Not by `q`, in which "the last hour" moves on.
    pager = layout.Pager(repr(st.query_params.to_dict()))
    try:
        page = session.call("activity/list", q=q, limit=_A_PAGE, cursor=pager.cursor)
    except Invalid as invalid:
        literal.alert(invalid.message)
        return
    with actions:
        st.button("Refresh", icon=":material/refresh:")
        export = "/export/activity.csv?" + urlencode({"q": q, "tz": zone})
        st.link_button("Download CSV", export, icon=":material/download:")
    chart = st.container()
    if page["items"]:
        _lines(page["items"])
    elif st.query_params:
        layout.empty("Nothing matches", "Clear a filter to see more.")
    else:
        layout.empty(lately.none("Nothing has happened yet"), "Events, tasks, sign-offs and requests appear here.")
    pager.buttons(page["next"])
    if page["items"]:
        with chart:  # Last, so that the lines do not wait for it.
            volume.draw(session.call("activity/count", q=q, tz=zone))


def _lines(page: list[Item]) -> None:
    table = layout.Table("line", {"When": 1.9, "What": 2.4, "About": 4.4, "Who": 1.5, "": 1.2})
    for line in page:
        when, what, about, who, more = table.row(line["id"])
        with when:
            literal.text(session.local(line["time"]))
        with what:
            session.link("event", headline(line["topic"]), id=line["id"])
        with about:
            literal.text(lines.about(line), quiet=lines.detail(line))
        with who:
            literal.text(lines.who(line), label="Who")
        with more:
            if line["topic"].startswith("signoff."):
                session.link("task", "Its card", id=line["task"], tab="Sign-offs")
            elif line["task"]:
                session.link("task", "Its task", id=line["task"])
