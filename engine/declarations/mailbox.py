"""A mailbox: one folder of an IMAP account, read on a schedule."""

from typing import Literal, Self

import httpx
from pydantic import Field, model_validator

from wakeful.engine.declarations.lookout import Schedule, Watching
from wakeful.engine.declarations.mail_servers import Certificate, Line, OneHost, is_loopback

_PORTS = {"tls": 993, "starttls": 143, "none": 143}


class Mailbox(Watching):
    noun = "mailbox"
    defining = {"host", "user", "folder"}

    schedule: Schedule = Field({"every": "1m"}, validate_default=True)
    """When to look, written as a clock trigger."""
    host: OneHost
    """The IMAP server, with its port if that is not 993 (143 without `tls`)."""
    user: Line
    """To sign in with."""
    folder: Line = "INBOX"
    """The one IMAP folder that is read."""
    security: Literal["tls", "starttls", "none"] = "tls"
    """`none` is only for a server on this machine."""
    certificate: Certificate | None = None
    """A private authority's or the server's own certificate, as PEM, to trust instead of the system's."""

    @model_validator(mode="after")
    def _never_in_clear(self) -> Self:
        if self.security == "none" and not is_loopback(self.server):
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
