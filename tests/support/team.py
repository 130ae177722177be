"""Other people, each with a token."""

from wakeful.engine.doors.gate import viewer_of
from wakeful.engine.ops.registry import named


def person(wakeful, name, *permissions, roles=()):
    """The key of NAME@example.com, whose own role holds these permissions."""
    for role in set(roles) - {each["name"] for each in wakeful.all("role")}:
        wakeful.op("role/put", name=role)
    wakeful.op("role/put", name=f"role-of-{name}", permissions=[*permissions, "key/create"])
    cookies = signed_in(wakeful, name, f"role-of-{name}", *roles)
    return in_the_console(wakeful, cookies, "key/create", name=name, permissions=permissions, roles=roles)["token"]


def signed_in(wakeful, name, *roles):
    """The cookies of NAME@example.com, who has been invited and has accepted."""
    return accept(wakeful, wakeful.op("person/invite", email=f"{name}@example.com", roles=roles)["url"])


def accept(wakeful, invitation):
    response = wakeful.http.post(invitation)
    wakeful.http.cookies.clear()
    assert response.status_code == 303, response.text
    return dict(response.cookies)


def in_the_console(wakeful, cookies, op, /, **arguments):
    """An op's answer, called as a page calls it."""
    return named(op).call(wakeful.engine, viewer_of(wakeful.engine, cookies), arguments).model_dump()


def as_header(cookies):
    return {"Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items())}


def is_let_in(wakeful, cookies):
    return wakeful.http.get("/", headers=as_header(cookies)).text == "the console"


def key(wakeful, *permissions, name="ci", **more):
    return wakeful.op("key/create", name=name, permissions=permissions, **more)["token"]


def said(wakeful, token, op, /, **arguments):
    """The status of an op called with a token, and its reply's text."""
    response = wakeful.request(op, arguments, token)
    return response.status_code, response.text
