"""Host rules: where an agent may send, and whether a person is asked."""

import re
from typing import Annotated, Literal

import httpx
from pydantic import AfterValidator, BeforeValidator, Field

from wakeful.engine.declarations.base import Declared

_HOST = re.compile(r"(\*\.)?([\w-]+(?:\.[\w-]+)*|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?")


def _host(text: str) -> str:
    found = _HOST.fullmatch(text.strip().lower())
    try:
        if found and int(found[3] or 0) < 65536:
            # As a URL will spell it: an international name in ASCII.
            name = httpx.URL(f"http://{found[2]}").netloc.decode()
            return f"{found[1] or ''}{name}{f':{int(found[3])}' if found[3] else ''}"
    except httpx.InvalidURL:
        pass
    raise ValueError(
        f'"{text}" is not a host. Leave out the scheme and path: "api.example.com", "*.example.com" or'
        ' "127.0.0.1:8999".'
    )


def _path(text: str) -> str:
    if not text.startswith(("/", "*")):
        raise ValueError(f'A path starts with a slash: write "/{text}".')
    return text


Host = Annotated[str, Field(max_length=300), AfterValidator(_host)]
Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"],
    BeforeValidator(lambda method: method.upper() if isinstance(method, str) else method),
]


class HostRule(Declared):
    """The first rule that matches a request decides it."""

    host: Host
    """A name or address, with its port if that is not the default. `*.example.com` is every subdomain."""
    methods: list[Method] | None = Field(None, min_length=1)
    """Default: all."""
    paths: list[Annotated[str, Field(max_length=500), AfterValidator(_path)]] | None = Field(None, min_length=1)
    """`*` stands for any text. Default: all."""
    signoff: Literal["always", "never"] = "always"
    """Whether a person approves each request."""
    idempotent: bool = False
    """The host honours `Idempotency-Key`, so a request that may have arrived is safe to send again."""
