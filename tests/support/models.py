"""A scripted model on loopback. It speaks OpenAI's Chat Completions or Anthropic's Messages, as it is asked.

with ScriptedModel() as model:
    model.set_up(wakeful)
    model.script(call("record_get", collection="deals", id="7"), "All is well.")
"""

import json
from dataclasses import dataclass

from support.outside import Answer, Outside

TOKENS_IN, TOKENS_OUT = 100, 20


@dataclass
class ToolCall:
    tool: str
    args: dict | str
    """Text is sent as it is, to be malformed."""


def call(tool, /, **args):
    return ToolCall(tool, args)


class Asked:
    """One request, whichever its shape."""

    def __init__(self, request):
        self.request, self.body = request, request.json
        self.is_anthropic = "/messages" in request.path
        messages = self.body["messages"]
        blocks = [(each["role"], block) for each in messages for block in _blocks(each.get("content"))]
        system = [*_blocks(self.body.get("system")), *(b for role, b in blocks if role in ("system", "developer"))]
        self.system = "\n".join(block["text"] for block in system)
        self.told = [block["text"] for role, block in blocks if role == "user" and block["type"] == "text"]
        """The user's messages. The first is the brief."""
        self.results = [
            block.get("text") or "".join(each["text"] for each in _blocks(block["content"]))
            for role, block in blocks
            if role == "tool" or block["type"] == "tool_result"
        ]
        """What each tool call was answered with."""
        self.tools = {(tool := each.get("function", each))["name"]: tool for each in self.body.get("tools", [])}
        self.turn = sum(each["role"] == "assistant" for each in messages)
        """How many replies the conversation holds already."""


class ScriptedModel(Outside):
    """Each of `answers` comes first, once, as for any `Outside`: `Answer(429)`, say."""

    def __init__(self):
        super().__init__()
        self.script("Done.")

    def set_up(self, server, provider="openai-compatible", name="default", **options):
        base_url = self.url if provider == "anthropic" else f"{self.url}/v1"
        given = {"name": name, "provider": provider, "model": "scripted", "base_url": base_url}
        return server.op("model/put", **given | options)

    def script(self, *turns, after=None):
        """Every conversation gets these replies in order, and then the last again; so a repeat gets the same.

        A turn is text, a `call`, a list of those, an `Answer`, or a function from `Asked` to any of them.
        With `after`, each reply is held until that event is set.
        """

        def answer(request):
            asked = Asked(request)
            turn = turns[min(asked.turn, len(turns) - 1)]
            turn = turn(asked) if callable(turn) else turn
            return turn if isinstance(turn, Answer) else Answer(body=reply(asked, turn), after=after)

        self.default = answer

    @property
    def asked(self):
        return [Asked(request) for request in self.received]


def reply(asked, turn):
    """The body of a reply."""
    parts = turn if isinstance(turn, list) else [turn]
    text = "".join(part for part in parts if isinstance(part, str))
    calls = {f"call_{asked.turn}_{at}": part for at, part in enumerate(parts) if isinstance(part, ToolCall)}
    return {"id": "reply", "model": asked.body["model"]} | (_anthropic if asked.is_anthropic else _openai)(text, calls)


def _openai(text, calls):
    message = {"role": "assistant", "content": text or None}
    for key, each in calls.items():
        function = {"name": each.tool, "arguments": each.args if isinstance(each.args, str) else json.dumps(each.args)}
        message.setdefault("tool_calls", []).append({"id": key, "type": "function", "function": function})
    return {
        "object": "chat.completion",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT},
    }


def _anthropic(text, calls):
    uses = [{"type": "tool_use", "id": key, "name": each.tool, "input": each.args} for key, each in calls.items()]
    return {
        "type": "message",
        "role": "assistant",
        "content": _blocks(text) + uses,
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT},
    }


def _blocks(content):
    return [{"type": "text", "text": content}] if content and isinstance(content, str) else content or []
