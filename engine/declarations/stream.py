"""A NATS stream, and a message as an agent asks to publish it and a person approves it."""

from typing import Annotated, Any, Literal, Self

import httpx
from pydantic import AfterValidator, Field, model_validator

from wakeful.engine import documents
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.mail_servers import Certificate, Line, OneHost, is_loopback
from wakeful.engine.declarations.request import Text, check_headers
from wakeful.engine.declarations.values import Name

Security = Literal["tls", "none"]

EFFECT_HEADER = "Wakeful-Effect"
ID_HEADER = "Nats-Msg-Id"

_PORT = 4222


def _is_token(text: str) -> bool:
    return bool(text) and text.isprintable() and not set(text) & set(" .*>")


def _stream_name(name: str) -> str:
    if not _is_token(name) or set(name) & set("/\\"):
        raise ValueError(f'"{name}" is not a stream\'s name, which holds no space, dot, slash, * or >.')
    return name


def _pattern(pattern: str) -> str:
    *before, last = pattern.split(".")
    if not (all(each == "*" or _is_token(each) for each in before) and (last in ("*", ">") or _is_token(last))):
        raise ValueError(f'"{pattern}" is not a subject. Write it as in "orders.*.created" or "orders.>".')
    return pattern


def _subject(subject: str) -> str:
    if not all(map(_is_token, subject.split("."))):
        raise ValueError(f'"{subject}" is not a subject. Join words with single dots, with no space, * or >.')
    if subject.startswith(("$", "_INBOX.")):
        raise ValueError("Subjects that start with $ or _INBOX are the server's own, and cannot be published to.")
    return subject


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name in headers:
        # Some of these are orders to the server: Nats-Rollup empties a stream.
        if name.lower().startswith("nats-") or name.lower() == EFFECT_HEADER.lower():
            raise ValueError(f"{name} is not an agent's to set. Leave it out.")
    return {name: value.strip() for name, value in check_headers(headers).items()}


class Stream(Declared):
    name: Name
    """The second token of its topics: `nats.NAME.SUBJECT`."""
    host: OneHost
    """The NATS server, with its port if that is not 4222."""
    security: Security | None = None
    """Default: `none` on this machine, and otherwise `tls`."""
    certificate: Certificate | None = None
    """A private authority's or the server's own certificate, as PEM, to trust instead of the system's."""
    user: Line | None = None
    """To sign in with, if the server asks."""
    stream: Annotated[str, Field(max_length=255), AfterValidator(_stream_name)]
    """Its name in NATS, where it must exist."""
    subject: Annotated[str, Field(max_length=1000), AfterValidator(_pattern)] | None = None
    """Only messages on this subject make events. `*` stands for one word, and a final `>` for the rest."""
    listen: bool = True
    """With false it is only published to, and makes no events."""
    backfill: bool = False
    """Make events of the messages that it holds already, too."""

    @property
    def server(self) -> str:
        return httpx.URL(f"nats://{self.host}").raw_host.decode()

    @property
    def place(self) -> str:
        """The server and its port, as a host rule names them."""
        return self.host if httpx.URL(f"nats://{self.host}").port else f"{self.host}:{_PORT}"

    @property
    def secured_by(self) -> Security:
        return self.security or ("none" if is_loopback(self.server) else "tls")

    @property
    def account(self) -> tuple[object, ...]:
        """Whom a password was given for. It is never offered to another."""
        return self.place, self.user, self.secured_by, self.certificate

    @property
    def watched(self) -> tuple[object, ...]:
        """When this changes, it starts afresh."""
        return self.stream, self.subject, self.listen, self.backfill

    @property
    def topics(self) -> str:
        return f"nats.{self.name}.>"


class Publication(Declared):
    """At most one of `json` and `text` is the body."""

    stream: Name
    """The name that it was saved under."""
    host: OneHost | None = None
    """Leave it out. It is filled in from the stream, and any other is refused."""
    subject: Annotated[Text, Field(max_length=1000), AfterValidator(_subject)]
    """One of the stream's subjects."""
    headers: Annotated[dict[str, Text], AfterValidator(_headers)] = {}
    """Any but `Nats-…`, which give the server orders."""
    json_body: Any = Field(None, alias="json")
    """A body, sent as JSON."""
    text: Text | None = None
    """A body, sent as it is."""
    once: Annotated[Text, Field(min_length=1)] | None = None
    """A key. Only one message with it ever goes to this server, from any task."""

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        if self.json_body is not None and self.text is not None:
            raise ValueError("Give only one of json and text.")
        return self

    @property
    def payload(self) -> bytes:
        return (self.text or "").encode() if self.json_body is None else documents.dump(self.json_body)
