"""An outbox, and an email as an agent asks for it and a person approves it.

Each value is held in the one spelling that is sent, so a card shows just what will leave.
"""

import re
from contextlib import suppress
from email.headerregistry import Address as NamedAddress
from typing import Annotated, Any, Literal, Self

import httpx
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.mail_servers import Certificate, Line, OneHost, is_loopback
from wakeful.engine.declarations.request import Text
from wakeful.engine.declarations.values import Name

Security = Literal["tls", "starttls", "none"]

MOST_RECIPIENTS = 100
LONGEST_BODY = 1_000_000

_PORTS = {"tls": 465, "starttls": 587, "none": 25}
_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LOCAL_PART = re.compile(rf"(?!.*=\?){_ATOM}(\.{_ATOM})*")
_DOMAIN = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)*")
# A name can hold nothing that reads as an address, or that a mail program would decode.
_NAME = re.compile(r'[^"\\<>@=]{0,200}')
_NAMED = re.compile(r'(?:"(?P<quoted>[^"]*)" *|(?P<bare>[^",;<]*))<(?P<address>[^<>]*)>')
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,900}>")


def split(spelled: str) -> tuple[str, str]:
    """The name, which may be empty, and the bare address."""
    found = _NAMED.fullmatch(spelled)
    return ((found["quoted"] or found["bare"] or "").strip(), found["address"]) if found else ("", spelled)


def _domain(given: str) -> str | None:
    with suppress(httpx.InvalidURL):
        if _DOMAIN.fullmatch(domain := httpx.URL(host=given).raw_host.decode()):
            return domain
    return None


def _is_name(name: object) -> bool:
    return isinstance(name, str) and name.isprintable() and bool(_NAME.fullmatch(name))


def _address(given: Any) -> str:
    if isinstance(given, dict) and isinstance(given.get("address"), str):
        # As a mailbox's event gives it. A stranger's odd name must not keep them from getting a reply.
        name, address = given["name"].strip() if _is_name(given.get("name")) else "", given["address"]
    elif isinstance(given, str) and len(given) <= 500:
        name, address = split(given.strip())
    else:
        raise ValueError('This is not an address. Write it as in "ada@example.com".')
    local, _, domain = address.rpartition("@")
    if not (len(address) <= 254 and _is_name(name) and _LOCAL_PART.fullmatch(local) and (ascii_ := _domain(domain))):
        raise ValueError(
            f'"{given!s:.200}" is not one address. Write "ada@example.com" or "Ada <ada@example.com>",'
            " with only ASCII before the @, and several as a list."
        )
    return str(NamedAddress(name, local, ascii_))


def _recipients(given: str) -> str:
    if not given.startswith("*@"):
        return split(_address(given))[1].lower()
    if domain := _domain(given[2:]):
        return f"*@{domain}"
    raise ValueError(f'"{given}" names no domain. Write it as in "*@example.com".')


def _listed(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(given, list):
        return validate(given)
    try:
        return validate([] if given is None else [given])
    except ValidationError as error:  # The fault is in the field as it was written, which has no first item.
        raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _subject(given: str) -> str:
    subject = " ".join(given.split())
    if re.search(r"[\x00-\x1f\x7f-\x9f]", subject):
        raise ValueError("A subject holds no control character.")
    return subject


def _message_id(given: str) -> str:
    if not _MESSAGE_ID.fullmatch(given):
        raise ValueError(f'"{given:.200}" is not a message id. Write one, with its brackets: "<id@example.com>".')
    return given


_ONE_OR_MORE = WithJsonSchema({"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "string"}]})

Address = Annotated[str, BeforeValidator(_address)]
Addresses = Annotated[list[Address], Field(max_length=MOST_RECIPIENTS), WrapValidator(_listed), _ONE_OR_MORE]
MessageId = Annotated[str, AfterValidator(_message_id)]
Body = Annotated[Text, Field(max_length=LONGEST_BODY)]


class Outbox(Declared):
    name: Name
    host: OneHost
    """The SMTP server, with its port if that is not the usual one."""
    security: Security | None = None
    """Default: `tls` on port 465, `none` on this machine, and otherwise `starttls`."""
    certificate: Certificate | None = None
    """A private authority's or the server's own certificate, as PEM, to trust instead of the system's."""
    user: Line | None = None
    """To sign in with, if the server asks."""
    sender: Address = Field(alias="from")
    """The sender of every message: `Acme <help@example.com>`."""
    no_signoff: list[Annotated[str, Field(max_length=500), AfterValidator(_recipients)]] = Field([], max_length=1000)
    """Addresses, or domains as `*@example.com`. Mail to these alone needs no sign-off. Only an owner may set it."""

    @model_validator(mode="after")
    def _never_in_clear(self) -> Self:
        if self.user and self.secured_by == "none" and not is_loopback(self.server):
            raise ValueError(f"The password would cross the network to {self.host} in clear. Use tls or starttls.")
        return self

    @property
    def server(self) -> str:
        return self._url.raw_host.decode()

    @property
    def port(self) -> int:
        return self._url.port or _PORTS[self.secured_by]

    @property
    def secured_by(self) -> Security:
        if self.security:
            return self.security
        return "tls" if self._url.port == _PORTS["tls"] else "none" if is_loopback(self.server) else "starttls"

    @property
    def domain(self) -> str:
        return split(self.sender)[1].rpartition("@")[2]

    @property
    def account(self) -> tuple[object, ...]:
        """Whom a password was given for. It is never offered to another."""
        return self.host, self.user, self.secured_by, self.certificate

    def needs_signoff(self, address: str) -> bool:
        local, _, domain = address.lower().rpartition("@")
        # Some servers pass "someone%elsewhere@ours" and "elsewhere!someone@ours" on.
        stays_there = not {"%", "!"} & set(local)
        return address.lower() not in self.no_signoff and not (stays_there and f"*@{domain}" in self.no_signoff)

    @property
    def _url(self) -> httpx.URL:
        return httpx.URL(f"smtp://{self.host}")


class Email(Declared):
    outbox: Name | None = None
    """Default: the only one."""
    sender: Address | None = Field(None, alias="from")
    """Leave it out. It is filled in from the outbox, and any other is refused."""
    to: Addresses
    """An address, or a list of them."""
    cc: Addresses = []
    """As `to`."""
    bcc: Addresses = []
    """As `to`, and hidden from the other recipients."""
    subject: Annotated[Text, Field(max_length=900), AfterValidator(_subject)]
    """It is made one line, of up to 900 characters."""
    text: Body
    """The message, as plain text."""
    html: Body | None = None
    """The same message as HTML, sent beside the text."""
    in_reply_to: MessageId | None = None
    """To reply in a thread: the `message_id` of the message that this answers."""
    references: Annotated[list[MessageId], Field(max_length=100), WrapValidator(_listed), _ONE_OR_MORE] = []
    """The ids of the messages before that one, such as its `thread`."""
    once: Annotated[Text, Field(min_length=1)] | None = None
    """A key. Only one email with it ever leaves this outbox, from any task."""

    @model_validator(mode="after")
    def _some_recipients(self) -> Self:
        if not self.to or len(self.recipients) > MOST_RECIPIENTS:
            raise ValueError(f"An email has at least one address in `to`, and at most {MOST_RECIPIENTS} in all.")
        return self

    @property
    def recipients(self) -> list[str]:
        """Their bare addresses."""
        return list(dict.fromkeys(split(each)[1] for each in (*self.to, *self.cc, *self.bcc)))
