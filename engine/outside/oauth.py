"""OAuth2's requests, as Authlib words them. It sends none: they leave by our own client, under its limits."""

from urllib.parse import urlencode

from authlib.common.urls import add_params_to_uri
from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.client import DEFAULT_HEADERS
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri, prepare_token_request
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from wakeful.engine.declarations.oauth import OAuth
from wakeful.engine.declarations.request import HttpRequest


def authorize_url(oauth: OAuth, redirect_uri: str, state: str, verifier: str) -> str:
    return prepare_grant_uri(
        add_params_to_uri(str(oauth.authorize_url), list(oauth.params.items())),
        oauth.client_id,
        "code",
        redirect_uri,
        oauth.scopes,
        state,
        code_challenge=create_s256_code_challenge(verifier),
        code_challenge_method="S256",
    )


def token_request(oauth: OAuth, client_secret: str, grant_type: str, fields: dict[str, str]) -> HttpRequest:
    if grant_type == "client_credentials":
        body = prepare_token_request(grant_type, urlencode(oauth.params), scope=oauth.scopes)
    else:
        body = prepare_token_request(grant_type, **fields)
    client = ClientAuth(
        oauth.client_id, client_secret, f"client_secret_{oauth.client_auth}" if client_secret else "none"
    )
    url, headers, body = client.prepare("POST", oauth.token_url, dict(DEFAULT_HEADERS), body)
    return HttpRequest.parse({"method": "POST", "url": url, "headers": headers, "text": body})
