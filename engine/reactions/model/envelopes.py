"""What surrounds a model's words in a reply. The libraries insist on all of it, and many servers leave some out."""

from typing import Any

from wakeful.engine.declarations.model import Model
from wakeful.engine.routing.jinja import as_text


def completed(reply: dict[str, Any], model: Model) -> dict[str, Any]:
    """With stand-ins for what is missing. Tokens that nobody counted are 0, and so are estimated later."""
    reply = _or(reply, id="", model=model.model)
    if model.provider == "anthropic":
        return reply | {"usage": _or(reply.get("usage"), input_tokens=0, output_tokens=0)}
    return reply | {
        "object": "chat.completion",
        "created": 0,
        "usage": _or(reply.get("usage"), prompt_tokens=0, completion_tokens=0, total_tokens=0),
        "choices": [_choice(each) for each in reply["choices"]],
    }


def _choice(choice: dict[str, Any]) -> dict[str, Any]:
    message = _or(choice["message"], role="assistant")
    return _or(choice, index=0) | {"message": message | {"tool_calls": [*map(_call, message.get("tool_calls") or ())]}}


def _call(call: dict[str, Any]) -> dict[str, Any]:
    """The library makes up an id for one that is empty."""
    function = _or(call.get("function"), name="", arguments="")
    return _or(call, id="", type="function") | {"function": function | {"arguments": as_text(function["arguments"])}}


def _or(given: dict[str, Any] | None, **stand_ins: Any) -> dict[str, Any]:
    return stand_ins | {key: value for key, value in (given or {}).items() if value is not None}
