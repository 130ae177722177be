"""A provider's library sends through the engine's own HTTP client, and never holds the key.

So nothing that a library takes from the environment, be it a key, a header or a proxy, goes with a request.
"""

import json
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import httpx
import httpx2

from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.ops.secret import DEFAULT_HEADER
from wakeful.engine.outside import ledger
from wakeful.engine.outside.http import LARGEST_REPLY, Answered, NeverLeft, Unanswered
from wakeful.engine.outside.secrets import OpenSecret
from wakeful.engine.reactions.model import envelopes
from wakeful.engine.reactions.model.calls import Line, Unread, on_loop
from wakeful.engine.routing.jinja import as_text
from wakeful.engine.routing.paths import follow
from wakeful.engine.work.outcomes import Failed
from wakeful.store.secrets import Secret

_HEADERS_KEPT = ("content-type", "accept", "anthropic-version", "anthropic-beta")
_SHORTEST_REAL_KEY = 12
_PASSING = (408, 409, 429)
_ADVICE = {
    401: " Check its API key.",
    403: " Check its API key.",
    404: " Check the model's name, and base_url, which for an OpenAI-compatible server usually ends in /v1.",
}


class Wire(httpx2.AsyncBaseTransport):
    """Carries one call."""

    def __init__(self, line: Line) -> None:
        self._line = line
        self.failure: Failed | None = None
        """What went wrong, before a library wrapped it in errors of its own."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        line, url = self._line, httpx.URL(str(request.url))
        headers = httpx.Headers({name: request.headers[name] for name in _HEADERS_KEPT if name in request.headers})
        if line.secret:
            url = self._placed(line.secret).attach(url, headers)
        body = (await request.aread()).decode()
        asked = HttpRequest.model_construct(
            method="POST", url=str(url), headers=dict(headers), text=body, timeout=line.model.timeout
        )
        match await on_loop(line.loop, line.http.send(asked, ledger.new_key(), None, public_only=False)):
            case NeverLeft(why, passing):
                raise self.fail(f"could not be reached. {why}", passing=passing)
            case Unanswered(why):
                raise self.fail(f"did not answer. {why}", passing=True, kind=Unread)
            case Answered() as answer:
                return self._judge(answer)

    def fail(self, what: str, *, passing: bool, kind: type[Failed] = Failed) -> Failed:
        secret, why = self._line.secret, f'The model "{self._line.model.name}" {what}'
        self.failure = kind(secret.mask(why) if secret else why, passing)
        return self.failure

    def _placed(self, secret: OpenSecret) -> OpenSecret:
        """A secret that names no place of its own goes where the provider wants it."""
        if self._line.model.provider == "anthropic" and secret.saved.header == DEFAULT_HEADER:
            columns: dict[str, Any] = vars(secret.saved) | {"header": "x-api-key: {}"}
            return replace(secret, saved=Secret(**columns))
        return secret

    def _judge(self, answer: Answered) -> httpx2.Response:
        status, secret = answer.status, self._line.secret
        if answer.too_large:
            raise self.fail(f"sent a reply of over {LARGEST_REPLY // 10**6} MB.", passing=False)
        if not 200 <= status < 300:
            raise self._refusal(answer, passing=status in _PASSING or status >= 500)
        # Masking a stand-in for a key, such as "ollama", would spoil every reply that has the word.
        body = secret.mask(answer.body) if secret and len(secret.value) >= _SHORTEST_REAL_KEY else answer.body
        # A tool call that could not be stored as it is does not spoil the rest of its reply.
        reply = json.loads(body) if isinstance(body, str) else body
        # A gateway that has begun its answer can no longer change the status.
        if reply.get("error"):
            raise self._refusal(answer, passing=True)
        content = json.dumps(envelopes.completed(reply, self._line.model))
        return httpx2.Response(status, headers={"content-type": "application/json"}, content=content)

    def _refusal(self, answer: Answered, *, passing: bool) -> Failed:
        status, secret = answer.status, self._line.secret
        body = secret.mask(answer.body) if secret else answer.body
        message = follow(body, ("error", "message"))
        said = f" It said: {as_text(message if isinstance(message, str) else body)[:300]}" if body else ""
        failure = self.fail(f"answered {status}.{_ADVICE.get(status, '')}{said}", passing=passing)
        failure.retry_after = answer.retry_after(datetime.now(UTC))
        return failure
