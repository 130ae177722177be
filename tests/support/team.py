"""Other people, each with a token."""

from wakeful.engine.permissions import Caller


def person(wakeful, name, *permissions, roles=()):
    who = Caller(f"person:{name}", permissions, roles=frozenset(roles), person=f"person:{name}")
    return wakeful.engine.submit(lambda commit: wakeful.engine.credentials.issue(commit, "key", who)).result()


def key(wakeful, *permissions, name="ci", **more):
    return wakeful.op("key/create", name=name, permissions=permissions, **more)["token"]


def said(wakeful, token, op, /, **arguments):
    """The status of an op called with a token, and its reply's text."""
    response = wakeful.request(op, arguments, token)
    return response.status_code, response.text
