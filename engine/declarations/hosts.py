"""Host rules: where an agent may send, and whether a person is asked."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Literal, get_args

import httpx
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    WithJsonSchema,
)

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Duration, spell

_HOST = re.compile(r"(\*\.)?([\w-]+(?:\.[\w-]+)*|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?")
_RATE = re.compile(r"([1-9][0-9]{0,6}) ?/ ?([1-9][0-9]{0,2})? ?([smhd])")
_DURATION: TypeAdapter[timedelta] = TypeAdapter(Duration)


@dataclass(frozen=True)
class Rate:
    sends: int
    period: timedelta

    def __str__(self) -> str:
        return f"{self.sends}/{spell(self.period)}"


def _rate(given: object) -> Rate:
    if not (found := _RATE.fullmatch(str(given).strip().lower())):
        raise ValueError(f'"{given}" is not a rate. Write so many requests in so long: 10/1s, 60/1m or 500/1d.')
    return Rate(int(found[1]), _DURATION.validate_python(f"{found[2] or 1}{found[3]}"))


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
METHODS = get_args(get_args(Method)[0])
WrittenRate = Annotated[
    Rate,
    PlainValidator(_rate),
    PlainSerializer(str),
    WithJsonSchema({"type": "string", "examples": ["10/1s", "60/1m"]}),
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
    private: bool = False
    """The name may lead to an address on your own network. A rule that names such an address need not say so."""
    rate: WrittenRate | None = None
    """Such as `10/1s` or `500/1d`: the most requests to the host in any such period, counting every agent's."""
