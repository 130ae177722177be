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

from wakeful.store.notebook.kinds import OUT_OF_MEMORY, BadCell
from wakeful.store.notebook.locked import Locked

_LONGEST_ERROR = 2000


def _limit(megabytes: int) -> None:
    # DuckDB's own limit leaves much uncounted, so the system holds it to twice that.
    for limit, most in {resource.RLIMIT_DATA: 2 * megabytes * 10**6, resource.RLIMIT_FSIZE: 0}.items():
        resource.setrlimit(limit, (most, most))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.nice(5)  # Agents come first.


def _die_with_the_server() -> None:
    hang_up = select.poll()
    hang_up.register(sys.stdin, select.POLLHUP)
    hang_up.poll()
    os._exit(0)


def _answer(locked: Locked, method: str, arguments: tuple[Any, ...]) -> dict[str, Any]:
    try:
        return {"answer": getattr(locked, method)(*arguments)}
    except (duckdb.OutOfMemoryException, MemoryError):
        os._exit(OUT_OF_MEMORY)  # Nothing in this process can be relied on now.
    except (BadCell, duckdb.ParserException) as error:
        return {"error": str(error)}
    except RecursionError:
        return {"error": "The query nests too deeply. Split it into several cells."}
    except (duckdb.Error, ValueError) as error:
        # The line that DuckDB quotes is of our statement around theirs, and `error()` can say any amount.
        return {"error": str(error).partition("\n\nLINE ")[0][:_LONGEST_ERROR]}


def main(zone: str, megabytes: int) -> None:
    threading.Thread(target=_die_with_the_server, daemon=True).start()
    _limit(megabytes)
    locked = Locked(zone, megabytes)
    while True:
        # JSON, since the server must not unpickle what this process sends.
        print(json.dumps(_answer(locked, *pickle.load(sys.stdin.buffer))), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
