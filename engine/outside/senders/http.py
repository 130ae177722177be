"""An HTTP request as an effect: the host rules, the secret, and what a reply means."""

from typing import Any, assert_never

from pydantic import Field

from wakeful.engine import documents
from wakeful.engine.declarations.hosts import HostRule
from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.ops.shapes import View
from wakeful.engine.outside import hosts
from wakeful.engine.outside.http import LARGEST_REPLY, Answered, NeverLeft, Unanswered
from wakeful.engine.outside.secrets import OpenSecret
from wakeful.engine.outside.senders.base import Ending, Sender
from wakeful.engine.routing import templates
from wakeful.engine.routing.jinja import TemplateError
from wakeful.engine.work.outcomes import Failed
from wakeful.store.effects import Effect


class Reply(View):
    status: int | None = None
    """Null if a person confirmed that it arrived, or if its `once` key was already used."""
    headers: dict[str, str] = Field(default_factory=dict)
    body: Any = None
    """JSON if the reply says that it is; otherwise text."""


class HttpSender(Sender[HttpRequest], op="http/send"):
    _rule: HostRule | None
    _secret: OpenSecret | None

    @property
    def summary(self) -> str:
        return self.request.summary

    @property
    def place(self) -> str:
        return hosts.host_of(self.request.address)

    @property
    def once(self) -> str | None:
        return self.request.once

    @property
    def only_reads(self) -> bool:
        return self.request.method in ("GET", "HEAD")

    @property
    def is_idempotent(self) -> bool:
        rule = hosts.rule_for(self.agent.outside, self.request.method, self.request.address)
        return bool(rule and rule.idempotent)

    def clear(self) -> str | None:
        request, agent = self.request, self.agent
        self._rule = hosts.clear(agent.outside, request.method, request.address)
        self._secret = self.engine.secrets.lend(request.secret, agent, request.address) if request.secret else None
        if self._rule is None:
            return f"No rule lets the agent send this to {self.place} unasked."
        return None if self._rule.signoff == "never" else f"The agent's rule for {self.place} says to ask."

    async def send(self, effect: Effect) -> Ending:
        key = effect.idempotency_key
        match sent := await self.engine.http.send(self.request, key, self._secret, public_only=self._rule is None):
            case NeverLeft(why, passing):
                return Ending("not_taken", why, Failed(why, passing))
            case Unanswered(why):
                return Ending("unknown", why, Failed(why, passing=True))
            case Answered():
                return self._judge(sent, effect)
            case _:
                assert_never(sent)

    def _judge(self, answer: Answered, effect: Effect) -> Ending:
        outcome = f"{self.summary} was answered {answer.status}."
        reply = Reply(status=answer.status, headers=answer.headers, body=answer.body)
        accepted, expect = 200 <= answer.status < 300, self.request.expect
        if answer.too_large:
            why = f"{outcome} The reply is over {LARGEST_REPLY // 10**6} MB, and was not kept."
            return Ending("sent" if accepted else "failed", outcome, Failed(why))
        try:
            if templates.holds(expect, dict(reply)) if expect else accepted:
                return Ending("sent", outcome, reply)
            why = f"{outcome} That does not meet `expect`: {expect}." if expect else outcome
        except TemplateError as error:
            why = f"{outcome} expect: {error}"
        if answer.body:
            why += f" It said: {documents.dump(answer.body).decode()[:300]}"
        wait = answer.retry_after(self.engine.clock())
        if answer.status == 429:
            return Ending("not_taken", outcome, Failed(why, True, wait))
        return Ending("failed", outcome, Failed(why, answer.status >= 500 and self.may_repeat(effect), wait))
