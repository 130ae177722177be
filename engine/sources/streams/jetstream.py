"""One connection to a NATS stream. Only this file needs nats-py: reach it through `OpenStream.connected`."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from functools import cached_property

from nats import errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.js.api import ConsumerConfig, ConsumerInfo, DeliverPolicy, RetentionPolicy
from nats.js.client import JetStreamContext
from nats.js.errors import APIError, NoStreamResponseError, NotFoundError, ServiceUnavailableError
from nats.protocol import parser

from wakeful.engine import documents
from wakeful.engine.declarations.stream import Stream
from wakeful.engine.outside.masking import Mask
from wakeful.engine.sources.streams.stream import MayHaveArrived, Refused, Stored
from wakeful.engine.work.outcomes import Failed

SILENCE_SECONDS = 10
PULL_SECONDS = 2
ACK_WAIT_SECONDS = 30
MOST_UNACKNOWLEDGED = 10_000

_MESSAGES_A_PULL = 250
_BYTES_A_PULL = 4_000_000
_NOTHING_MORE = ("404", "408")
_TROUBLE = (errors.Error, OSError, ValueError)

# The server allows a form feed in a subject. Taken for a space, it would end every connection that is sent it.
parser.MSG_RE, parser.HMSG_RE = (
    re.compile(each.pattern.replace(rb"[^\s]", rb"[^ \t\r\n]")) for each in (parser.MSG_RE, parser.HMSG_RE)
)


class _Client(Client):
    """nats-py stops reading at a subject that is not UTF-8, or at a broken header. A stream may hold either."""

    def _build_message(
        self, sid: int, subject: bytes, reply: bytes, data: bytes, headers: dict[str, str] | None
    ) -> Msg:
        message: Msg = super()._build_message(sid, subject.decode(errors="replace").encode(), reply, data, headers)
        return message

    async def _process_headers(self, headers: bytes) -> dict[str, str] | None:
        with suppress(IndexError, UnicodeError):
            return await super()._process_headers(headers)
        return None


class Connection:
    """It never reconnects by itself, so nothing is sent late from a buffer, or to a server that nobody named."""

    subjects: list[str]
    duplicate_seconds: float
    """How long the stream remembers a message's id."""

    def __init__(self, declared: Stream, password: str | None) -> None:
        self._declared, self._password = declared, password
        self._client = _Client()
        self._inbox: Subscription | None = None
        self._where = declared.place

    @asynccontextmanager
    async def opened(self) -> AsyncIterator["Connection"]:
        """Whatever goes wrong with it is raised as `Failed`."""
        try:
            await self._connect()
            await self.describe()
            yield self
        except _TROUBLE as error:
            raise self._explain(error) from None
        finally:
            with suppress(*_TROUBLE):
                await asyncio.wait_for(self._client.close(), SILENCE_SECONDS)

    async def describe(self) -> None:
        try:
            config = (await self._api.stream_info(self._declared.stream)).config
        except NotFoundError:
            raise Failed(
                f'{self._where} has no stream "{self._declared.stream}". Make it, or correct `stream`.'
            ) from None
        self.subjects, self.duplicate_seconds = config.subjects or [], config.duplicate_window
        self._is_a_queue = config.retention == RetentionPolicy.WORK_QUEUE

    async def attach(self, consumer: str, owner: str, since: datetime | None) -> ConsumerInfo:
        """Find the durable consumer or make it. One that another owner has read from is made again."""
        stream, description = self._declared.stream, f"Wakeful {owner}"
        with suppress(NotFoundError):
            found: ConsumerInfo = await self._api.consumer_info(stream, consumer)
            if found.config.description == description:
                return found
            await self.remove(consumer)
        start = None if self._is_a_queue else since  # NATS lets nothing be skipped in a work queue.
        config = ConsumerConfig(
            durable_name=consumer,
            description=description,
            deliver_policy=DeliverPolicy.BY_START_TIME if start else DeliverPolicy.ALL,
            opt_start_time=start,
            filter_subject=self._declared.subject,
            ack_wait=ACK_WAIT_SECONDS,
            max_ack_pending=MOST_UNACKNOWLEDGED,
        )
        return await self._api.add_consumer(stream, config)

    async def remove(self, consumer: str) -> None:
        with suppress(NotFoundError):
            await self._api.delete_consumer(self._declared.stream, consumer)

    async def pull(self, consumer: str) -> list[Msg]:
        """What is waiting, as soon as anything is; or nothing, after a short while.

        nats-py's `fetch` would wait to fill its batch, and takes a message with a `Status` header for the server's own.
        """
        if violation := self._violation():  # Such as an acknowledgement, which has no answer to miss.
            raise violation
        inbox = self._inbox = self._inbox or await self._client.subscribe(self._client.new_inbox())
        wanted = {
            "batch": _MESSAGES_A_PULL,
            "max_bytes": self._client.max_payload + _BYTES_A_PULL,
            "no_wait": True,
            "expires": round(PULL_SECONDS * 10**9),
        }
        subject = f"$JS.API.CONSUMER.MSG.NEXT.{self._declared.stream}.{consumer}"
        await self._client.publish(subject, documents.dump(wanted), inbox.subject)
        messages: list[Msg] = []
        while len(messages) < _MESSAGES_A_PULL:
            try:
                message = await inbox.next_msg(PULL_SECONDS + SILENCE_SECONDS)
            except TimeoutError:
                if messages:  # A batch that fills its bytes exactly ends with no word.
                    break
                raise
            if not message.reply:
                said = message.headers or {}
                if messages or said.get("Status") in _NOTHING_MORE:
                    break
                raise APIError(description=said.get("Description", "Its consumer is gone"))
            messages.append(message)
        return messages

    async def publish(self, subject: str, payload: bytes, headers: dict[str, str]) -> Stored | Refused | MayHaveArrived:
        """Raises `Failed` if the message surely reached nobody."""
        stream = self._declared.stream
        try:
            receipt = await self._api.publish(subject, payload, stream=stream, headers=headers)
            return Stored(int(receipt.seq), bool(receipt.duplicate))
        except NoStreamResponseError:
            raise Failed(f'The stream "{stream}" at {self._where} is not taking messages just now.', True) from None
        except errors.MaxPayloadError:
            raise Failed(f"{self._where} takes messages of at most {self._client.max_payload:,} bytes.") from None
        except APIError as error:
            return Refused(f'The stream "{stream}" refused the message. It said: {self._said(error)}.')
        except Exception:  # Any subscriber to the subject can answer, with anything.
            if violation := self._violation():
                raise violation from None
            return MayHaveArrived(f'The stream "{stream}" at {self._where} did not say whether it stored the message.')

    @cached_property
    def _api(self) -> JetStreamContext:
        return self._client.jetstream(timeout=SILENCE_SECONDS)

    async def _connect(self) -> None:
        declared, tls = self._declared, None
        if declared.secured_by == "tls":
            tls = await asyncio.to_thread(ssl.create_default_context, cadata=declared.certificate)
        heard: list[Exception] = []

        async def hear(error: Exception) -> None:
            heard[:] = [error]

        try:
            await self._client.connect(
                f"nats://{self._where}",
                name="wakeful",
                tls=tls,
                user=declared.user,
                password=self._password if declared.user else None,
                token=None if declared.user else self._password,
                connect_timeout=SILENCE_SECONDS,
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                error_cb=hear,
            )
        except errors.NoServersError:
            raise heard[0] from None

    def _violation(self) -> Failed | None:
        """The server answers no request that breaks its rules, and only complains."""
        if "violation" in (said := self._said(self._client.last_error)):
            return Failed(f"{self._where} does not allow this. It said: {said}.")
        return None

    def _explain(self, error: Exception) -> Failed:
        where, said = self._where, self._said(error)
        match error:
            case ssl.SSLCertVerificationError(verify_message=why):
                fix = "Check the host's name, or give a private authority's `certificate`."
                return Failed(f"The certificate of {where} is not trusted: {why}. {fix}")
            case errors.SecureConnWantedError():
                return Failed(f"{where} does not offer TLS. Turn it on there, or set `security` to none.")
            case errors.Error() if "authorization violation" in said.lower():
                return Failed(f"{where} refused the sign-in. Check the user and the password or token.")
            case ServiceUnavailableError():
                return Failed(f"JetStream is not available at {where}. Check that it is on, for this account.", True)
            case APIError():
                return Failed(f'{where} would not serve the stream "{self._declared.stream}". It said: {said}.', True)
            case TimeoutError():
                return self._violation() or Failed(f"{where} did not answer in time.", passing=True)
        return Failed(f"The connection to {where} failed: {said}.", passing=True)

    def _said(self, error: Exception | None) -> str:
        said = (error.description if isinstance(error, APIError) else None) or str(error).removeprefix("nats: ")
        return Mask("password", self._password or "").over(said)[:300].rstrip(".")
