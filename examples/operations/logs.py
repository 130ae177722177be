"""Log lines that differ only in their numbers and ids are one problem."""

import re
from collections import defaultdict
from hashlib import sha256
from typing import Any

from wakeful.workflow import Workflow

PROBLEMS = "log-problems"
ERROR_LEVELS = {"error", "critical", "fatal"}
WORD_WITH_A_DIGIT = re.compile(r"[\w-]*\d[\w-]*")


async def group_errors(wf: Workflow, deliveries: list[Any]) -> None:
    """Counts each problem, and opens a thread for one that is new or has come back."""
    now = (await wf.now()).isoformat()
    for (service, pattern), messages in _grouped(deliveries).items():
        # Hexadecimal, so that a log's text never becomes part of a query.
        fingerprint = sha256(f"{service}\n{pattern}".encode()).hexdigest()[:12]
        found = await wf.op("record/list", collection=PROBLEMS, q=f"id = '{fingerprint}'")
        before = found["items"][0] if found["items"] else {"count": 0, "state": None}
        problem = {
            "service": service,
            "pattern": pattern,
            "example": messages[-1],
            "count": before["count"] + len(messages),
            "seen_at": now,
            "state": "ignored" if before["state"] == "ignored" else "open",
        }
        await wf.op("record/patch", collection=PROBLEMS, id=fingerprint, data=problem, upsert=True)
        if problem["state"] != before["state"]:
            news = "Back again" if before["count"] else "New"
            await wf.op("desk/post", thread=fingerprint, text=f"{news} in {service}: {messages[-1]}")


def _grouped(deliveries: list[Any]) -> dict[tuple[str, str], list[str]]:
    """The errors' messages, by service and pattern. A delivery is one line, or a list of them."""
    groups = defaultdict(list)
    for delivery in deliveries:
        for line in delivery if isinstance(delivery, list) else [delivery]:
            if isinstance(line, dict) and str(line.get("level")).lower() in ERROR_LEVELS:
                message = str(line.get("message", ""))[:2000]
                pattern = WORD_WITH_A_DIGIT.sub("#", message.partition("\n")[0][:200])
                groups[str(line.get("service", "unknown"))[:100], pattern].append(message)
    return groups
