"""The words for an empty history, which must not say that nothing ever happened if it has only expired."""

from wakeful.pages.widgets import session


def none(so_far: str) -> str:
    if not (before := session.may("retention/get") and session.call("retention/get")["expired_before"]):
        return so_far
    return f"None since {session.local(before)}. What came before has expired."
