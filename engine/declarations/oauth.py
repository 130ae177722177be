"""How an OAuth2 secret gets its tokens."""

from typing import Annotated, Literal, Self

import httpx
from pydantic import Field, model_validator

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.request import Text, Url
from wakeful.engine.outside.hosts import is_private

_SET_BY_THE_FLOW = frozenset(
    [
        *("client_id", "client_secret", "scope", "grant_type", "response_type", "redirect_uri"),
        *("state", "code", "code_verifier", "code_challenge", "code_challenge_method"),
    ]
)


class OAuth(Declared):
    """With `authorize_url`, a person connects it in a browser. Without, it uses client credentials."""

    client_id: Text = Field(min_length=1, max_length=500)
    """From the provider."""
    token_url: Url
    """The provider's token endpoint."""
    authorize_url: Url | None = None
    """Where a person agrees to it."""
    scopes: list[Annotated[str, Field(pattern=r"^\S+$", max_length=500)]] = Field([], max_length=100)
    """What to ask the provider for."""
    params: dict[str, Annotated[Text, Field(max_length=1000)]] = Field({}, max_length=20)
    """More fields for the first request, such as `audience` or `access_type`."""
    client_auth: Literal["basic", "post"] = "basic"
    """Whether the client secret goes in the Authorization header or in the form."""
    private: bool = False
    """The provider is on your own network, so its name may lead to a private address, and it may use plain HTTP."""

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        for name in ("token_url", "authorize_url"):
            url = httpx.URL(getattr(self, name) or "")
            if url.scheme == "http" and not (self.private or is_private(url.host)):
                raise ValueError(f"{name} must use https. For a provider on your own network, say `private: true`.")
        if taken := _SET_BY_THE_FLOW.intersection(self.params):
            raise ValueError(f"{min(taken)} is set when the request is made. Leave it out of params.")
        return self

    @property
    def token_address(self) -> httpx.URL:
        return httpx.URL(self.token_url)
