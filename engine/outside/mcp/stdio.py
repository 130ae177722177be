"""Reaching a server that is a command: a child process, with its last words kept."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
from mcp import StdioServerParameters, stdio_client
from mcp.shared.message import SessionMessage

from wakeful.engine.outside.mcp.saved import OpenServer

_TETHER = ["-I", "-S", str(Path(__file__).with_name("tether.py"))]
_KEPT_BYTES = 65_536
_LAST_LINES = 5
_LONGEST_LINE = 300


class Child:
    def __init__(self, server: OpenServer, on_exit: Callable[[], None]) -> None:
        self._server, self._on_exit = server, on_exit
        self._stderr = b""

    @property
    def last_words(self) -> str:
        """The end of its standard error."""
        lines = self._server.mask(self._stderr.decode(errors="replace")).strip().splitlines()
        return "\n".join(line[:_LONGEST_LINE] for line in lines[-_LAST_LINES:])

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        declared = self._server.declared
        # The SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER to this environment.
        command = StdioServerParameters(
            command=sys.executable, args=[*_TETHER, *(declared.command or ())], env=self._server.env, cwd=declared.cwd
        )
        loop, (ours, theirs) = asyncio.get_running_loop(), os.pipe()
        os.set_blocking(ours, False)
        loop.add_reader(ours, self._read_stderr, ours)
        relayed, messages = anyio.create_memory_object_stream[SessionMessage | Exception]()

        # The SDK tells of an exit only to a call that is under way, and the next call would then be in doubt.
        async def relay(output: Any) -> None:
            with relayed, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in output:
                    await relayed.send(message)
                self._read_stderr(ours)
                self._on_exit()

        try:
            with os.fdopen(theirs, "w") as stderr, messages:
                async with stdio_client(command, stderr) as (output, input_), anyio.create_task_group() as group:
                    group.start_soon(relay, output)
                    yield messages, input_
                    group.cancel_scope.cancel()
        finally:
            loop.remove_reader(ours)
            self._read_stderr(ours)
            os.close(ours)

    def _read_stderr(self, pipe: int) -> None:
        with suppress(BlockingIOError):
            self._stderr = (self._stderr + os.read(pipe, _KEPT_BYTES))[-_KEPT_BYTES:]
