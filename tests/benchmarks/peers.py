"""The race's job on other engines, each set up for speed with durable commits: `ENGINE PORT SINK_PORT DATABASE`."""

import asyncio
import hmac
import sys

import httpx
import uvicorn
from pydantic_core import from_json
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from benchmarks.referee import HOOK, SECRET

ENGINE, PORT, SINK_PORT, DATABASE = sys.argv[1:]

client = httpx.Client(trust_env=False)


def act(body):
    issue = from_json(body)["issue"]
    action = {"n": issue["number"], "title": issue["title"]}
    client.post(f"http://127.0.0.1:{SINK_PORT}/", json=action).raise_for_status()


def start_huey():
    """Huey takes a task off its queue before running it, so a kill loses work. It is a peer in speed only."""
    from huey import SqliteHuey

    queue = SqliteHuey(filename=DATABASE, fsync=True, results=False)
    task = queue.task()(act)
    consumer = queue.create_consumer(
        workers=1, worker_type="process", periodic=False, initial_delay=0.005, max_delay=0.005
    )
    for _, worker in consumer.worker_threads:
        worker.start()

    async def accept(key, body):
        task(body)

    return accept


def start_dbos():
    from dbos import DBOS, SetWorkflowID

    DBOS(config={"name": "race", "system_database_url": DATABASE, "log_level": "ERROR"})
    step = DBOS.step()(act)

    @DBOS.workflow()
    def handle(body):
        step(body)

    def enqueue(key, body):
        with SetWorkflowID(key):
            DBOS.start_workflow(handle, body)

    async def accept(key, body):
        await asyncio.to_thread(enqueue, key, body)

    DBOS.launch()
    return accept


def serve(accept):
    async def hook(request):
        body = await request.body()
        expected = "sha256=" + hmac.digest(SECRET.encode(), body, "sha256").hex()
        if not hmac.compare_digest(expected, request.headers.get("x-hub-signature-256", "")):
            return Response(status_code=401)
        await accept(request.headers["x-github-delivery"], body)
        return Response(status_code=202)

    app = Starlette(routes=[Route(HOOK, hook, methods=["POST"])])
    uvicorn.run(app, host="127.0.0.1", port=int(PORT), log_level="error", timeout_keep_alive=120)


if __name__ == "__main__":
    serve({"huey": start_huey, "dbos": start_dbos}[ENGINE]())
