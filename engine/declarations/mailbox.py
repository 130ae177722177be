"""A mailbox: one folder of an IMAP account, read on a schedule."""

import ssl
from ipaddress import ip_address
from typing import Annotated, Literal, Self

import httpx
from pydantic import AfterValidator, Field, model_validator

from wakeful.engine.declarations.hosts import Host
from wakeful.engine.declarations.lookout import Schedule, Watching

_PORTS = {"tls": 993, "starttls": 143, "none": 143}


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("This is one line of text, with no control character.")
    return text


def _one_host(host: str) -> str:
    if host.startswith("*"):
        raise ValueError(f'"{host}" is a pattern. Name one server, as in "imap.example.com".')
    return host


def _certificate(pem: str) -> str:
    try:
        ssl.create_default_context(cadata=pem)
    except (ssl.SSLError, TypeError):
        raise ValueError('This is not a certificate. Paste it whole, from "-----BEGIN CERTIFICATE-----".') from None
    return pem


def _is_loopback(server: str) -> bool:
    try:
        return ip_address(server).is_loopback
    except ValueError:
        return server == "localhost"


Line = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_one_line)]


class Mailbox(Watching):
    noun = "mailbox"
    defining = {"host", "user", "folder"}

    schedule: Schedule = Field({"every": "1m"}, validate_default=True)
    """When to look, written as a clock trigger."""
    host: Annotated[Host, AfterValidator(_one_host)]
    """The IMAP server, with its port if that is not 993 (143 without `tls`)."""
    user: Line
    folder: Line = "INBOX"
    security: Literal["tls", "starttls", "none"] = "tls"
    """`none` is only for a server on this machine."""
    certificate: Annotated[str, Field(min_length=1, max_length=20_000), AfterValidator(_certificate)] | None = None
    """A private authority's or the server's own certificate, as PEM, to trust instead of the system's."""

    @model_validator(mode="after")
    def _never_in_clear(self) -> Self:
        if self.security == "none" and not _is_loopback(self.server):
            raise ValueError(f"The password would cross the network to {self.host} in clear. Use tls or starttls.")
        return self

    @property
    def server(self) -> str:
        return httpx.URL(f"imap://{self.host}").raw_host.decode()

    @property
    def port(self) -> int:
        return httpx.URL(f"imap://{self.host}").port or _PORTS[self.security]

    @property
    def account(self) -> tuple[object, ...]:
        """Whom a password was given for. It is never offered to another."""
        return self.host, self.user, self.security, self.certificate
