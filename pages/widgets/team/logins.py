"""Sign-ins: each browser that is signed in, and each link that has not been used."""

from wakeful.pages.widgets import acting, layout, literal, session

_A_PAGE = 25
_UNUSED = {"link": "A link, not yet used", "invitation": "An invitation, not yet used"}


def draw() -> None:
    acting.outcome()
    pager, viewer = layout.Pager("sign-ins"), session.viewer()
    page = session.call("login/list", limit=_A_PAGE, cursor=pager.cursor)
    table = layout.Table("login", {"Who": 4.6, "Since": 2, "Last used": 2, "Ends": 2, "": 1.3})
    for login in page["items"]:
        who, *times, action = table.row(login["id"])
        with who:
            what = _UNUSED.get(login["kind"]) or login["browser"] or "A browser"
            literal.text(literal.who(login["actor"]), strong=True, quiet=what)
        moments = {"Since": login["created_at"], "Last used": login["used_at"], "Ends": login["expires_at"]}
        for cell, (label, moment) in zip(times, moments.items(), strict=True):
            with cell:
                literal.text(session.local(moment) if moment else "Never", label=label)
        with action:
            may = login["actor"] == viewer.actor or viewer.holds("person/put")
            if may and layout.confirmed("Revoke", login["id"], "It stops working at once."):
                with acting.attempt():
                    session.call("login/revoke", id=login["id"])
    pager.buttons(page["next"])
