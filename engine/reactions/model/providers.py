"""A transcript in pydantic-ai's terms, and its reply in ours. Only `calls` imports this, on first use."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import httpx2
from pydantic import TypeAdapter
from pydantic_ai import messages, models
from pydantic_ai.direct import model_request
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from wakeful.engine import documents
from wakeful.engine.declarations.model import CHARACTERS_A_TOKEN, Model
from wakeful.engine.reactions.model.calls import Line, Reply, Unread
from wakeful.engine.reactions.model.transcripts import Transcript
from wakeful.engine.reactions.model.wire import Wire
from wakeful.engine.refusals import Refusal
from wakeful.engine.work.steps import Usage

_RESPONSE = TypeAdapter(messages.ModelResponse)
_ANTHROPIC_MAX_TOKENS = 8192
_LONG_REPLY = 4096
"""The tokens to allow for a reply, where nothing limits it."""
_FLAWS = {
    "length": "ran out of room before it had finished its reply. Raise its max_tokens, or ask for less.",
    "content_filter": "declined to answer.",
}


async def ask(line: Line, transcript: Transcript) -> Reply:
    model, wire = line.model, Wire(line)
    tools = [
        ToolDefinition(name=each.name, description=each.description, parameters_json_schema=each.schema, strict=False)
        for each in transcript.tools
    ]
    async with httpx2.AsyncClient(transport=wire, trust_env=False) as http:
        client, said = _client(model, http), list(_messages(transcript))
        offered = models.ModelRequestParameters(function_tools=tools)
        try:
            response = await model_request(
                client, said, model_settings=_settings(model), model_request_parameters=offered, instrument=False
            )
            return _reply(model, transcript, response)
        except Exception as error:  # Given a reply of the wrong shape, a library may raise anything.
            what = "gave a reply that cannot be read. Check its provider and base_url."
            raise wire.failure or wire.fail(what, passing=True, kind=Unread) from error


def most_for(model: Model, transcript: Transcript) -> Usage:
    tokens = transcript.size // CHARACTERS_A_TOKEN, _max_tokens(model) or _LONG_REPLY
    usage = RequestUsage(input_tokens=tokens[0], output_tokens=tokens[1])
    imagined = messages.ModelResponse(
        [], usage=usage, model_name=model.model, provider_name=model.provider, provider_url=str(model.address)
    )
    return Usage(*tokens, model.price.of(*tokens) if model.price else _list_price(imagined))


def _client(model: Model, http: httpx2.AsyncClient) -> models.Model:
    """Each provider's library takes a second or two to import, and most servers use only one."""
    options: dict[str, Any] = {
        "base_url": str(model.address),
        "api_key": "attached by the wire",
        "http_client": http,
        "max_retries": 0,
        "timeout": model.timeout.total_seconds(),
    }
    if model.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AsyncAnthropic(**options, open_telemetry=False)
        return AnthropicModel(model.model, provider=AnthropicProvider(anthropic_client=anthropic))

    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    openai = AsyncOpenAI(**options)
    if model.provider == "openai-compatible":
        return OpenAIChatModel(model.model, provider=OpenAICompatibleProvider(model.provider, openai_client=openai))
    provider = OllamaProvider if model.provider == "ollama" else OpenAIProvider
    return OpenAIChatModel(model.model, provider=provider(openai_client=openai))


def _max_tokens(model: Model) -> int | None:
    # Left to itself, the library would ask Anthropic for so long a reply that it must be streamed.
    return model.max_tokens or (_ANTHROPIC_MAX_TOKENS if model.provider == "anthropic" else None)


def _settings(model: Model) -> ModelSettings:
    settings = ModelSettings(timeout=model.timeout.total_seconds())
    if max_tokens := _max_tokens(model):
        settings["max_tokens"] = max_tokens
    if model.temperature is not None:
        settings["temperature"] = model.temperature
    return settings


def _messages(transcript: Transcript) -> Iterator[messages.ModelMessage]:
    yield messages.ModelRequest(
        [messages.SystemPromptPart(transcript.system), messages.UserPromptPart(transcript.brief)]
    )
    for exchange in transcript.exchanges:
        yield _RESPONSE.validate_python(exchange.reply)
        results = [messages.ToolReturnPart(each.tool, each.text, each.id) for each in exchange.results]
        yield messages.ModelRequest([messages.UserPromptPart(exchange.correction)] if exchange.correction else results)


def _reply(model: Model, transcript: Transcript, response: messages.ModelResponse) -> Reply:
    calls = []
    for part in response.tool_calls:
        part.args = _arguments(part.args)
        calls.append({"id": part.tool_call_id, "tool": part.tool_name, "args": part.args})
    written = _RESPONSE.dump_python(response, mode="json", include={"parts", "model_name", "provider_name"})
    tokens = response.usage.input_tokens, response.usage.output_tokens
    if not (is_measured := min(tokens) >= 0 and 0 < sum(tokens) < 10**9):
        tokens = (
            transcript.size // CHARACTERS_A_TOKEN,
            len(documents.dump([response.text, calls])) // CHARACTERS_A_TOKEN,
        )
    cost = model.price.of(*tokens) if model.price else _list_price(response) if is_measured else None
    flaw = _FLAWS.get(response.finish_reason or "")
    return Reply(
        response.text, calls, written, Usage(*tokens, cost), is_measured, flaw and f'The model "{model.name}" {flaw}'
    )


def _arguments(given: Any) -> dict[str, Any] | str:
    """An object that is fit to store, or else the text as it came."""
    text = given if isinstance(given, str) else documents.dump(given or {}).decode()
    with suppress(Refusal):
        if isinstance(parsed := documents.parse(text.encode().strip() or b"{}"), dict):
            return parsed
    return text


def _list_price(response: messages.ModelResponse) -> float | None:
    with suppress(LookupError, ValueError):
        return float(response.cost().total_price if response.usage.cost is None else response.usage.cost)
    return None
