"""Talking to an OpenID Connect provider. Authlib is slow to import, so this module is imported on first use."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.httpx_client import OAuth2Client

from wakeful.engine.team.provider import Identity, ProviderFailed, is_safe_to_call
from wakeful.store.people import Provider

_SECONDS = 10
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")


class _App(OAuth2Mixin[Any], OpenIDMixin, BaseApp[Any]):
    client_cls = OAuth2Client


class Begun(NamedTuple):
    url: str
    state: str
    nonce: str
    code_verifier: str


def discover(issuer: str) -> str:
    """The issuer as the provider itself spells it."""
    with _connected(issuer) as app:
        return str(app.server_metadata["issuer"])


def begin(provider: Provider, callback: str) -> Begun:
    with _connected(provider.issuer, client_id=provider.client_id) as app:
        return Begun(**app.create_authorization_url(callback, scope=" ".join(["openid", "email", *provider.scopes])))


def finish(provider: Provider, secret: str, callback: str, code: str, code_verifier: str, nonce: str) -> Identity:
    with _connected(provider.issuer, client_id=provider.client_id, client_secret=secret) as app:
        token = app.fetch_access_token(callback, code=code, code_verifier=code_verifier)
        if not (claims := app.parse_id_token(token, nonce)):
            raise ProviderFailed("The provider sent no ID token.")
        told = [claims]
        # Some providers keep the ID token thin.
        if {"email_verified", provider.groups_claim} - claims.keys() and "userinfo_endpoint" in app.server_metadata:
            token["userinfo"] = claims  # Authlib then checks that both speak of one subject.
            told.append(app.userinfo(token=token))
        of_email = next((each for each in told if "email_verified" in each), claims)
        groups: object = next((each[provider.groups_claim] for each in told if provider.groups_claim in each), [])
        return Identity(
            issuer=provider.issuer,
            subject=str(claims["sub"]),
            email=str(of_email.get("email", "")),
            verified=of_email.get("email_verified") in (True, "true"),
            groups=[each for each in (groups if isinstance(groups, list) else [groups]) if isinstance(each, str)],
        )


@contextmanager
def _connected(issuer: str, **client: Any) -> Iterator[_App]:
    app = _App(
        FrameworkIntegration("provider"),
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"code_challenge_method": "S256", "timeout": _SECONDS, "trust_env": False},
        **client,
    )
    try:
        metadata = app.load_server_metadata()
        for name in (*_ENDPOINTS, *metadata.keys() & {"userinfo_endpoint"}):
            if not is_safe_to_call(str(metadata.get(name))):
                raise ProviderFailed(f"The provider gives no https address for its {name}.")
        if "client_secret_basic" not in metadata.get("token_endpoint_auth_methods_supported", ["client_secret_basic"]):
            app.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
        yield app
    except ProviderFailed:
        raise
    except Exception as error:  # A reply of the wrong shape can make Authlib raise anything.
        said = str(error).partition("\n")[0][:300] or type(error).__name__
        raise ProviderFailed(f"The provider at {issuer} could not be used: {said.rstrip('.')}.") from None
