"""A server's life: starting the engine, saying where to sign in, and stopping."""

import asyncio
import gc
import logging
import os
import resource
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress

from wakeful.engine import logs
from wakeful.engine.home import write_private
from wakeful.engine.ops.login import SignInLink
from wakeful.engine.ops.registry import named
from wakeful.engine.permissions import OWNER
from wakeful.engine.refusals import CannotStart
from wakeful.engine.runtime import Engine
from wakeful.engine.settings import read_settings

log = logging.getLogger(__name__)


@asynccontextmanager
async def serving(host: str, port: int) -> AsyncIterator[Engine]:
    os.umask(0o077)  # The store is private, even in a home that others can enter.
    running = ExitStack()
    try:
        settings = read_settings(host=host, port=port)
        logs.configure(settings)
        engine = running.enter_context(Engine(settings))
    except CannotStart as refusal:
        # Raised from here, it would reach the operator as the last line of a traceback.
        log.critical("Wakeful cannot start. %s", refusal)
        os._exit(1)
    try:
        write_private(engine.home.server_url, engine.settings.local_url)
        link = SignInLink.of(await named("login/create").call_async(engine, OWNER, {}))
        _tune_the_process()
        log.info("Wakeful %s has started, at %s.", engine.node.version, settings.local_url)
        # Not in the log, which others may read.
        print(f"Wakeful is awake, with its home in {engine.home.path}\nSign in: {link.url}", flush=True)
        yield engine
    finally:
        log.info("Stopping, with %d runs under way.", engine.dispatcher.runs_here)
        await asyncio.to_thread(running.close)
        log.info("Wakeful has stopped.")


def _tune_the_process() -> None:
    # A thousand runs may each hold a socket, and the usual soft limit is 1,024 or less.
    with suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 10_240)), hard))
    # What was imported never becomes garbage, and walking it is most of a full collection.
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
