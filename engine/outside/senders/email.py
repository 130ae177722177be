"""An email as an effect: its outbox, who may get it unasked, and what the server's answer means."""

import asyncio
from typing import assert_never

from pydantic import Field

from wakeful.engine.declarations.email import Email
from wakeful.engine.ops.shapes import View
from wakeful.engine.outside import mime, smtp
from wakeful.engine.outside.outboxes import OpenOutbox, Outboxes
from wakeful.engine.outside.senders.base import Ending, Sender
from wakeful.engine.refusals import Forbidden
from wakeful.engine.work.outcomes import Failed
from wakeful.store.effects import Effect


class Mailed(View):
    message_id: str | None = None
    """Null if a person confirmed that it arrived, or if its `once` key was already used."""
    accepted: list[str] = Field(default_factory=list)
    refused: dict[str, str] = Field(default_factory=dict)
    """Recipients that did not get it, each with what the server said."""


class EmailSender(Sender[Email], op="email/send"):
    _outbox: OpenOutbox

    @property
    def summary(self) -> str:
        first, *others = self.request.recipients
        return f'the email "{self.request.subject}" to {first}{f" and {len(others)} more" if others else ""}'

    @property
    def place(self) -> str:
        return f"outbox/{self.request.outbox}"

    @property
    def once(self) -> str | None:
        return self.request.once

    def clear(self) -> str | None:
        self._outbox = self.engine.service(Outboxes).named(self.request.outbox)
        outbox = self._outbox.declared
        if self.request.sender not in (None, outbox.sender):
            raise Forbidden(f'The outbox "{outbox.name}" sends as {outbox.sender}, not as {self.request.sender}.')
        stranger = next(filter(outbox.needs_signoff, self.request.recipients), None)
        return stranger and f'The outbox "{outbox.name}" does not send to {stranger} unasked.'

    async def send(self, effect: Effect) -> Ending:
        outbox, recipients = self._outbox.declared, self.request.recipients
        message_id = f"<{effect.idempotency_key}@{outbox.domain}>"
        message = await asyncio.to_thread(mime.compose, self.request, outbox.sender, message_id, self.engine.clock())
        match sent := await smtp.Session(outbox, self._outbox.password).send(recipients, message):
            case smtp.NotTaken(why, passing):
                return Ending("not_taken", why, Failed(why, passing))
            case smtp.MayHaveArrived(why):
                why = f"{why} Its Message-ID is {message_id}."
                return Ending("unknown", why, Failed(why, passing=True))
            case smtp.Taken(refused):
                accepted = [each for each in recipients if each not in refused]
                outcome = f"{outbox.server} took {message_id} for {', '.join(accepted)}."
                if refused:
                    outcome += f" It refused {smtp.listed(refused)}"
                return Ending("sent", outcome, Mailed(message_id=message_id, accepted=accepted, refused=refused))
            case _:
                assert_never(sent)
