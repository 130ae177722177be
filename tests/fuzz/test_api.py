"""Schemathesis over the OpenAPI document: no 500, and every answer as the document says.

Generated text must never become an address, a path or a program. So an op is tried only if it is named here,
and each field that could be one is replaced or removed before the request is sent.
"""

import json
import socket

import pytest
import schemathesis
from hypothesis import given
from hypothesis import strategies as st
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from support.agents import publish, sender
from support.fuzzing import BOTH_DATABASES_IF_LONG, trying
from wakeful.engine.ops.registry import ops

pytestmark = BOTH_DATABASES_IF_LONG

STAY_INSIDE = (
    "account activity agent approval audit collection desk effect event group ingress key knowledge login map person"
    " record role schedule share signoff spend subscriber task template topic"
)
"""The nouns whose ops reach nothing outside the store, once `GONE` is gone and each `do` is replaced."""
ALSO = "server/pause server/resume server/status notebook/put notebook/get secret/put secret/uses package/schema"
ALSO += " package/list workflow/list"
GONE = {"if", "docs", "commands", "command", "cwd", "env", "oauth", "url", "tz", "$ref", "$dynamicRef", "$schema"}
"""Keys that are removed at any depth."""
FAMILIAR = {
    **dict.fromkeys(["name", "agent", "collection", "domain", "key"], "scout"),
    **dict.fromkeys(["q", "cursor"]),
    "id": "1",
    "subscriber": "watch",
    "topic": "app.ping",
    "email": "a@example.com",
    "schedule": {"every": "7d"},
    "roles": ["viewer"],
}
"""Values that get a call past "there is no such thing"."""


@pytest.fixture
def pins(outside, tmp_path):
    """By op, the fields that lead outside, as the test's own."""
    (folder := tmp_path / "inbox").mkdir()
    (folder / "a.txt").write_text("a")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        mail = {"host": f"127.0.0.1:{deaf.getsockname()[1]}"}
        model = {"provider": "openai-compatible", "base_url": outside.url}
        yield {
            **{name: {"url": outside.url} for name in ("heartbeat/put", "mcp/put", "mount/put", "poll/put")},
            **dict.fromkeys(["mailbox/put", "mailbox/test", "outbox/put", "outbox/test"], mail),
            "channel/put": {"url": f"json://{outside.host}/"},
            "file/read": {"folder": "scout", "path": "a.txt"},
            "folder/put": {"path": str(folder)},
            "model/put": model,
            "provider/put": {"issuer": outside.url},
        }


def is_tried(name, pins):
    noun, _, verb = name.partition("/")
    named = [*pins, *ALSO.split()]
    is_upkeep = verb in ("list", "delete") and f"{noun}/put" in named
    return name in named or noun in STAY_INSIDE.split() or is_upkeep


def defused(value):
    if isinstance(value, dict):
        return {key: publish() if key == "do" else defused(each) for key, each in value.items() if key not in GONE}
    return list(map(defused, value)) if isinstance(value, list) else value


def furnish(wakeful, outside, pins):
    wakeful.op("agent/put", **sender(outside, "always"))
    wakeful.publish()
    wakeful.open_card()
    wakeful.op("record/put", collection="scout", id="1", data={"n": 1})
    wakeful.op("knowledge/put", domain="scout", key="scout", text="Be brief.")
    wakeful.op("ingress/create", name="scout", scheme="token")
    wakeful.op("folder/put", name="scout", **pins["folder/put"])


def test_no_generated_call_gives_a_500_or_an_answer_that_the_document_does_not_allow(wakeful, outside, pins):
    furnish(wakeful, outside, pins)
    signed = {"Authorization": f"Bearer {wakeful.token}"}
    document = wakeful.http.get("/api/openapi.json", headers=signed).json()
    schema = schemathesis.openapi.from_dict(document | {"security": []}, config=schemathesis.Config())
    answered = set()

    def try_op(name):
        operation, fields = schema[f"/api/{name}"]["POST"], ops()[name].input.model_fields

        @trying(3)
        @given(st.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode]), st.booleans())
        def check(case, strange):
            if isinstance(body := defused(case.body), dict):
                body |= {} if strange else {key: value for key, value in FAMILIAR.items() if key in fields}
                body |= pins.get(name, {})
            reply = wakeful.http.post(f"/api/{name}", content=json.dumps(body, default=repr), headers=signed)
            assert reply.status_code in (200, 400, 403, 404, 409, 422), (name, body, reply.text)
            case.validate_response(reply, checks=[status_code_conformance, response_schema_conformance])
            answered.update([name] if reply.status_code == 200 else [])

        check()

    tried = [name for name in ops() if is_tried(name, pins)]
    for name in sorted(tried, key=lambda name: name.endswith(("/delete", "/revoke", "/cancel", "/reject"))):
        try_op(name)

    assert len(answered) > len(tried) / 2
    wakeful.restart()
    assert wakeful.http.get("/healthz").status_code == 200
