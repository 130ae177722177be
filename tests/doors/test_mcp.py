"""`/mcp`, driven by the SDK's own client."""

import asyncio
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from wakeful.engine import documents
from wakeful.engine.ops.registry import ops

pytestmark = pytest.mark.one_database

AS_DOCUMENTED = ["agent/*", "ingress/*", "topic/list", "event/*", "task/*", "desk/*", "record/*"]
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@asynccontextmanager
async def connected(wakeful, token, mode="auto"):
    # As a proxy in front of --public-url would send it.
    headers = {"Authorization": f"Bearer {token}", "Host": "wakeful.example"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=30) as http,
        Client(streamable_http_client(f"{wakeful.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_assistant_sets_up_an_agent_by_following_the_instructions(wakeful, mode):
    async def assist(token):
        async with connected(wakeful, token, mode) as client:

            async def use(tool, /, **arguments):
                assert tool in client.instructions
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                assert documents.parse(result.content[0].text.encode()) == result.structured_content
                return result.structured_content

            ingress = await use("ingress_create", name="shop", scheme="token")
            assert any(each["name"].startswith("hook.shop.") for each in (await use("topic_list"))["items"])
            example = client.instructions[client.instructions.index('{"name"') : client.instructions.rindex("]}") + 2]
            declared = documents.parse(example.replace("NAME", "shop").encode())
            assert (await use("agent_check", **declared))["warnings"] == []
            await use("agent_put", **declared)
            assert wakeful.http.post(ingress["url"], json={"title": 2**53 + 1}).status_code == 202
            wakeful.settled_tasks()
            (task,) = (await use("task_list", q="agent = 'triage'"))["items"]
            assert (task["status"], task["result"]["text"]) == ("done", "New: 9007199254740993")
            (event,) = (await use("event_list", q="topic like 'hook.%'"))["items"]
            assert event["data"] == {"title": 2**53 + 1}
            assert [each["verdict"] for each in (await use("event_explain", id=event["id"]))["items"]] == ["woke"]

    asyncio.run(assist(wakeful.op("key/create", name="assistant", permissions=AS_DOCUMENTED)["token"]))
    audited = [each["topic"] for each in wakeful.all("audit", "actor = 'key:assistant'")]
    assert audited == ["audit.ingress.create", "audit.agent.put"]


def test_a_key_sees_only_its_own_ops_and_a_refusal_is_a_tool_error(wakeful):
    async def assist(token):
        async with connected(wakeful, token) as client:
            hints = {tool.name: tool.annotations.read_only_hint for tool in (await client.list_tools()).tools}
            assert hints == {"record_get": True, "event_publish": False}
            for tool, arguments, why in (
                ("agent_put", {"name": "scout"}, 'lacks the permission "agent/put:scout"'),
                ("record_get", {"collection": "pay", "id": "1"}, 'lacks the permission "record/get:pay"'),
                ("event_publish", {"topic": "app.a", "dta": {}}, 'Did you mean "data"?'),
                ("http_send", {}, "only inside a task"),
                ("record_gte", None, 'Did you mean "record_get"?'),
            ):
                result = await client.call_tool(tool, arguments)
                assert (result.is_error, why in result.content[0].text) == (True, True), result

        async with connected(wakeful, wakeful.token) as client:
            listed = {tool.name for tool in (await client.list_tools()).tools}
            assert listed == {name.replace("/", "_") for name, op in ops().items() if op.kind != "step"}

    held = ["record/get:deals", "event/publish", "http/send"]
    asyncio.run(assist(wakeful.op("key/create", name="ci", permissions=held)["token"]))
    assert wakeful.all("agent") == wakeful.all("event") == []


def test_only_a_key_gets_in_and_a_body_is_held_to_the_limits_of_the_api(wakeful):
    wakeful.stop()
    wakeful.settings["max_body"] = 1000
    wakeful.start().http.get(wakeful.op("login/create")["url"])
    assert wakeful.http.get("/").text == "the console"
    for method in ("POST", "GET", "DELETE"):
        assert wakeful.http.request(method, "/mcp", content=b"{" * 2000).status_code == 401

    headers = {"Authorization": f"Bearer {wakeful.token}", "Content-Type": "application/json", "Accept": "*/*"}
    bodies = {documents.dump(LIST): 200, b" " * 1001: 413, b"[" * 70 + b"]" * 70: 422, b"{": 400, b"[]": 400, b"7": 400}
    assert {body: wakeful.http.post("/mcp", content=body, headers=headers).status_code for body in bodies} == bodies
    assert wakeful.http.get("/mcp", headers=headers).status_code == 405
