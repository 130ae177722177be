"""The process's log, on standard error: lines for people, or one JSON object a line."""

import logging
import re
import sys
import threading
from datetime import UTC, datetime
from typing import Any

import streamlit.logger
from pythonjsonlogger.json import JsonFormatter

from wakeful.engine.settings import Settings

FIELDS = ("topic", "agent", "subscriber", "task", "run", "step", "peer")
"""Of a line's `extra`, only these are written. Masking sees a line's message and traceback, and nothing more."""

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")

log = logging.getLogger(__name__)


def configure(settings: Settings) -> None:
    """Take over the lines of every library, and whatever Python itself would print."""
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Json(settings.node_name) if settings.log_format == "json" else _Text())
    handler.setLevel(level)
    handler.addFilter(_is_fit_to_keep)
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("wakeful").setLevel(level)
    # A hook's URL may hold its token, and Streamlit turns this log back on.
    logging.getLogger("uvicorn.access").disabled = True
    # Streamlit gives a handler to each of its loggers and of Uvicorn's, now and later, and has no option against it.
    streamlit.logger.setup_formatter = _hand_to_the_root
    streamlit.logger.update_formatter()
    logging.captureWarnings(True)
    threading.excepthook = _tell_of_a_dead_thread
    sys.unraisablehook = lambda lost: log.warning("An exception was ignored", exc_info=lost.exc_value)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = "".join(f" {name}={value}" for name, value in _fields_of(record).items())
        line = f"{_time_of(record)} {record.levelname} {record.name}{fields}: {super().format(record)}"
        # An error may quote a stranger, who must not be able to forge a line or to drive a terminal.
        return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], line.rstrip()).replace("\n", "\n    ")


class _Json(JsonFormatter):
    def __init__(self, node: str) -> None:
        super().__init__()
        self._node = node

    def add_fields(self, log_data: dict[str, Any], record: logging.LogRecord, message_dict: dict[str, Any]) -> None:
        log_data.update(time=_time_of(record), level=record.levelname.lower(), logger=record.name, node=self._node)
        log_data.update(_fields_of(record), message=record.getMessage())
        if trace := message_dict.get("exc_info"):
            log_data["traceback"] = trace


def _time_of(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")


def _fields_of(record: logging.LogRecord) -> dict[str, object]:
    return {name: value for name in FIELDS if (value := getattr(record, name, None)) is not None}


def _is_fit_to_keep(record: logging.LogRecord) -> bool:
    """Below a warning, libraries quote URLs, headers and cookies."""
    return record.levelno >= logging.WARNING or record.name.startswith("wakeful.")


def _hand_to_the_root(logger: logging.Logger) -> None:
    logger.handlers.clear()
    logger.propagate = True


def _tell_of_a_dead_thread(death: threading.ExceptHookArgs) -> None:
    if death.exc_type is not SystemExit:
        log.critical("The thread %s has died", death.thread and death.thread.name, exc_info=death.exc_value)
