"""The child process: it limits itself, and then answers the server until that hangs up."""

import json
import os
import pickle
import resource
import select
import sys
import threading
from typing import Any

import duckdb

from wakeful.store.notebook.kinds import BadCell
from wakeful.store.notebook.locked import Locked


def _limit(megabytes: int) -> None:
    # DuckDB's own limit leaves much uncounted, so the system holds it to twice that.
    for limit, most in {resource.RLIMIT_DATA: 2 * megabytes * 10**6, resource.RLIMIT_FSIZE: 0}.items():
        resource.setrlimit(limit, (most, most))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.nice(10)  # Agents come first.


def _die_with_the_server() -> None:
    hang_up = select.poll()
    hang_up.register(sys.stdin, select.POLLHUP)
    hang_up.poll()
    os._exit(0)


def _answer(locked: Locked, method: str, arguments: tuple[Any, ...]) -> dict[str, Any]:
    try:
        return {"answer": getattr(locked, method)(*arguments)}
    except (duckdb.OutOfMemoryException, MemoryError):
        os._exit(1)  # Nothing in this process can be relied on now. The server says why it ended.
    except (BadCell, duckdb.ParserException) as error:
        return {"error": str(error)}
    except RecursionError:
        return {"error": "The query nests too deeply. Split it into several cells."}
    except (duckdb.Error, ValueError) as error:
        return {"error": str(error).partition("\n\nLINE ")[0]}  # That line is of our statement around theirs.


def main(zone: str, megabytes: int) -> None:
    threading.Thread(target=_die_with_the_server, daemon=True).start()
    _limit(megabytes)
    locked = Locked(zone, megabytes)
    while sys.stdin.buffer.peek():
        # JSON, since the server must not unpickle what this process sends.
        print(json.dumps(_answer(locked, *pickle.load(sys.stdin.buffer))), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
