"""Checking a payment against its deal."""

from typing import Any

from wakeful.workflow import Workflow

Document = dict[str, Any]


async def check(wf: Workflow, payment: Document) -> str:
    """Marks a Stripe payment on the deal that it names, or files it as a mismatch."""
    deal_id = payment["metadata"].get("deal_id")
    deal = await _deal(wf, deal_id) if deal_id else None
    if problem := _problem(payment, deal_id, deal):
        mismatch = {"state": "open", "problem": problem, "deal": deal_id, "paid": _paid(payment)}
        await wf.op("record/put", collection="mismatches", id=payment["id"], data=mismatch)
        await wf.op("desk/post", thread="", text=f"The payment {payment['id']} needs a look. {problem}")
        return problem
    await wf.op("record/patch", collection="deals", id=deal_id, data={"payment": payment["id"]})
    return f"It settles the deal {deal_id}."


async def _deal(wf: Workflow, deal_id: str) -> Document | None:
    # Not record/get, whose step would fail if there is none.
    quoted = deal_id.replace("'", "''")
    found = await wf.op("record/list", collection="deals", q=f"id = '{quoted}'")
    return found["items"][0] if found["items"] else None


def _problem(payment: Document, deal_id: str | None, deal: Document | None) -> str | None:
    if not deal_id:
        return "It has no deal_id in its metadata."
    if not deal:
        return f"There is no deal {deal_id}."
    if earlier := deal.get("payment"):
        return f"The deal {deal_id} was already paid, by {earlier}."
    if deal["stage"] != "won":
        return f"The deal {deal_id} is not won: its stage is {deal['stage']}."
    if _paid(payment) != (due := f"{deal['cents']} cents ({deal['currency']})"):
        return f"It is for {_paid(payment)}, and the deal {deal_id} is for {due}."
    return None


def _paid(payment: Document) -> str:
    """`amount` is what was asked for, which a partial capture leaves as it was."""
    return f"{payment['amount_received']} cents ({payment['currency']})"
