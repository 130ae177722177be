"""One conversation with an SMTP server, and what is then known of the message."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

import aiosmtplib

from wakeful.engine.declarations.email import Outbox, split
from wakeful.engine.outside.masking import Mask

SILENCE_SECONDS = 30
# A server may scan a message before it answers, and giving up then leaves the outcome unknown.
LAST_REPLY_SECONDS = 120
_GOODBYE_SECONDS = 2

_TROUBLE = (aiosmtplib.SMTPException, OSError, UnicodeError)


class Taken(NamedTuple):
    refused: dict[str, str]
    """The recipients that it was not taken for, each with what the server said."""


class NotTaken(NamedTuple):
    why: str
    passing: bool


class MayHaveArrived(NamedTuple):
    why: str


class Session:
    def __init__(self, outbox: Outbox, password: str | None) -> None:
        self._outbox, self._password = outbox, password or ""
        self._where = f"{outbox.server}:{outbox.port}"

    async def check(self) -> NotTaken | None:
        """Go as far as naming the sender, and send nothing."""
        try:
            async with self._opened():
                return None
        except _TROUBLE as error:
            return self._explain(error)

    async def send(self, recipients: Sequence[str], message: bytes) -> Taken | NotTaken | MayHaveArrived:
        handed_over = False
        try:
            async with self._opened() as client:
                refusals = await _name_recipients(client, recipients)
                refused = {each.recipient: self._said(each) for each in refusals}
                if len(refused) == len(recipients):
                    why = f"{self._where} refused every recipient. {listed(refused)}"
                    return NotTaken(why, passing=any(map(_is_passing, refusals)))
                handed_over = True
                await client.data(message, timeout=LAST_REPLY_SECONDS)
                return Taken(refused)
        except _TROUBLE as error:
            said_no = isinstance(error, aiosmtplib.SMTPResponseException) and 400 <= error.code < 600
            if handed_over and not said_no:
                return MayHaveArrived(f"{self._where} did not say whether it took the message: {self._said(error)}.")
            return self._explain(error)

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator[aiosmtplib.SMTP]:
        outbox, tls = self._outbox, None
        if outbox.secured_by != "none":
            tls = await asyncio.to_thread(ssl.create_default_context, cadata=outbox.certificate)
        client = aiosmtplib.SMTP(
            hostname=outbox.server,
            port=outbox.port,
            use_tls=outbox.secured_by == "tls",
            start_tls=outbox.secured_by == "starttls",
            tls_context=tls,
            local_hostname=outbox.domain,
            timeout=SILENCE_SECONDS,
        )
        try:
            await client.connect()
            if outbox.user:
                await client.login(outbox.user, self._password)
            await client.mail(split(outbox.sender)[1])
            yield client
            with suppress(*_TROUBLE):  # The outcome is known by now.
                await client.quit(timeout=_GOODBYE_SECONDS)
        finally:
            client.close()

    def _explain(self, error: Exception) -> NotTaken:
        where, said = self._where, self._said(error)
        match error.__cause__ if isinstance(error.__cause__, ssl.SSLError) else error:
            case ssl.SSLCertVerificationError(verify_message=why):
                fix = "Check the host's name, or give a private authority's `certificate`."
                return NotTaken(f"The certificate of {where} is not trusted: {why}. {fix}", passing=False)
            case ssl.SSLError():
                return NotTaken(f"No secure connection to {where} could be made. Check the port and `security`.", True)
            case aiosmtplib.SMTPAuthenticationError() as refusal:
                fix = "Check the user and password; many providers need an app password."
                return NotTaken(f"{where} refused the sign-in. {fix} It said: {said}", _is_passing(refusal))
            case aiosmtplib.SMTPResponseException() as refusal:
                return NotTaken(f"{where} refused the message. It said: {said}", _is_passing(refusal))
            case TimeoutError():
                return NotTaken(f"{where} did not answer in time. Check the port and `security`.", passing=True)
            case OSError():
                return NotTaken(f"The connection to {where} failed: {said}.", passing=True)
        return NotTaken(f"{where} cannot be used as it is set up: {said}. Check `security` and `user`.", passing=False)

    def _said(self, error: Exception) -> str:
        said = f"{error.code} {error.message}" if isinstance(error, aiosmtplib.SMTPResponseException) else str(error)
        return Mask("password", self._password).over(said).encode(errors="replace").decode()[:300].rstrip(".")


def listed(refused: dict[str, str]) -> str:
    return " ".join(f"{address}: {why}." for address, why in refused.items())


async def _name_recipients(client: aiosmtplib.SMTP, recipients: Sequence[str]) -> list[aiosmtplib.SMTPRecipientRefused]:
    refusals = []
    for recipient in recipients:
        try:
            await client.rcpt(recipient)
        except aiosmtplib.SMTPRecipientRefused as refusal:
            refusals.append(refusal)
    return refusals


def _is_passing(refusal: aiosmtplib.SMTPResponseException) -> bool:
    return refusal.code < 500
