"""Ops on the OpenID Connect provider. Whoever chooses it can sign in as anyone, so only an owner does."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import SecretText
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.shapes import Empty, Nothing, View
from wakeful.engine.refusals import Invalid, NotFound, Problem
from wakeful.engine.team.provider import ProviderFailed, Providing, is_safe_to_call

Word = Annotated[str, Field(max_length=300, pattern=r"^[!-~]+$")]


def _issuer(url: str) -> str:
    if not is_safe_to_call(url) or not set(url).isdisjoint("@?#"):
        raise ValueError('An issuer is an https address with no query, such as "https://accounts.google.com".')
    return url.removesuffix("/.well-known/openid-configuration")


class NewProvider(Declared):
    issuer: Annotated[Word, AfterValidator(_issuer)]
    """An https address; plain http only on this machine. It is looked up as it is saved."""
    client_id: Word
    """From the provider."""
    client_secret: SecretText | None = None
    """Leave it out to keep the saved one, for the same issuer and client."""
    title: str = Field("single sign-on", min_length=1, max_length=60)
    """What the sign-in page calls it."""
    groups_claim: Word = "groups"
    """The claim that lists a person's groups."""
    scopes: list[Word] = Field([], max_length=20)
    """To ask for beside `openid` and `email`. Some providers tell of groups only for `groups` or `profile`."""


class ProviderView(View):
    issuer: str
    client_id: str
    title: str
    groups_claim: str
    scopes: list[str]
    updated_at: datetime


class Setup(View):
    provider: ProviderView | None
    redirect_uri: str
    """Give it to the provider, when you register this server there."""


@op("provider/put")
def put(call: Working, args: NewProvider) -> Setup:
    """Have people sign in at an OpenID Connect provider. Invitation links that are still unused end."""
    from wakeful.engine.team import openid

    call.caller.require_everything("choose the provider")
    providing = call.engine.service(Providing)
    secret = _secret(providing, args)
    try:
        issuer = openid.discover(args.issuer)
    except ProviderFailed as failure:
        raise Invalid.of(Problem("issuer", failure.message)) from None

    def save(writing: Writing) -> Setup:
        providing.put(writing.commit, issuer, secret, **args.model_dump(exclude={"issuer", "client_secret"}))
        call.engine.credentials.revoke(writing.commit, lambda each: each.kind == "invitation")
        return _setup(providing)

    return call.write(save)


@op("provider/get")
def get(call: Reading, args: Nothing) -> Setup:
    """The provider, if there is one, and never its secret."""
    return _setup(call.engine.service(Providing))


@op("provider/delete")
def delete(call: Writing, args: Nothing) -> Empty:
    """Go back to one-time links. Roles that came from groups end at once."""
    call.caller.require_everything("remove the provider")
    if not (providing := call.engine.service(Providing)).provider:
        raise NotFound("There is no provider.")
    providing.remove(call.commit)
    return Empty()


def _secret(providing: Providing, args: NewProvider) -> str:
    if args.client_secret:
        return args.client_secret.get_secret_value()
    old = providing.provider
    if old and (old.issuer.rstrip("/"), old.client_id) == (args.issuer.rstrip("/"), args.client_id):
        return providing.secret_of(old)
    why = "The issuer or client has changed, so give it again." if old else "This is required."
    raise Invalid.of(Problem("client_secret", why))


def _setup(providing: Providing) -> Setup:
    return Setup.of({"provider": providing.provider, "redirect_uri": providing.callback})
