"""A question that withdraws itself when it no longer matters."""

import asyncio
from typing import Any

from wakeful.workflow import Workflow


async def find_an_owner(wf: Workflow, alert: dict[str, Any]) -> None:
    """Asks who will take a critical alert, unless it is resolved first."""
    question = f"{alert['name']} is critical. Who will take it?\n{alert['summary']}".strip()
    owner = asyncio.ensure_future(wf.ask(question, {"type": "string"}))
    over = asyncio.ensure_future(wf.wait_for("record.alerts.updated", {"id": alert["id"], "status": "resolved"}))
    done, _ = await asyncio.wait([owner, over], return_when=asyncio.FIRST_COMPLETED)

    # Returning ends the task, which withdraws its card if that is still open.
    news = f"is with {owner.result()}" if owner in done else "was resolved before anyone took it"
    await wf.op("desk/post", text=f"{alert['name']} {news}.")
