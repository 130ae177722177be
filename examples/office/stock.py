"""Bringing the collection `stock` up to date from the vendor's CSV file."""

import csv
import io
from decimal import Decimal
from typing import Any

from wakeful.workflow import Workflow

Products = dict[str, dict[str, Any]]
"""By SKU."""

COLUMNS = ("sku", "name", "price", "in_stock")
LEAP = 2
"""A price that is multiplied or divided by more than this waits for a person."""


async def take_in(wf: Workflow, path: str) -> dict[str, int]:
    """Saves the rows that changed, and asks before it takes a price that leapt."""
    file = await wf.op("file/read", folder="vendor", path=path)
    offered = await wf.step("parse", parse, file["text"])
    known = await _known(wf)
    leaps = [sku for sku in offered if sku in known and _is_a_leap(known[sku]["cents"], offered[sku]["cents"])]
    taken = offered | {sku: offered[sku] | {"cents": known[sku]["cents"]} for sku in leaps}
    changed = [sku for sku, product in taken.items() if not product.items() <= known.get(sku, {}).items()]
    for sku in changed:
        await _save(wf, sku, taken[sku], is_new=sku not in known)
    counts = {"rows": len(offered), "changed": len(changed), "held": len(leaps)}
    await wf.op("event/publish", topic="app.vendor.imported", data={"path": path, **counts})

    if leaps and await wf.ask(_question(path, leaps, known, offered), {"type": "boolean"}):
        for sku in leaps:
            await _save(wf, sku, {"cents": offered[sku]["cents"]}, is_new=False)
    return counts


def parse(text: str) -> Products:
    rows = csv.DictReader(io.StringIO(text, newline=""), skipinitialspace=True)
    rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
    if missing := [column for column in COLUMNS if column not in rows.fieldnames]:
        raise ValueError(f"The file has no column {', '.join(missing)}. Its first line must name them, with commas.")
    products: Products = {}
    for row in rows:
        if not any(row.values()):
            continue
        if not row["sku"] or row["sku"] in products:
            raise ValueError(f"Line {rows.line_num} has no SKU, or one that an earlier line has.")
        # An unquoted comma would shift the cells after it.
        if None in row or None in row.values():
            raise ValueError(f"Line {rows.line_num} has more or fewer cells than there are columns.")
        if not row["name"]:
            raise ValueError(f"Line {rows.line_num} has no name. If it is a total, leave it out.")
        try:
            cents, in_stock = round(Decimal(row["price"]) * 100), int(row["in_stock"])
        except (ArithmeticError, ValueError):
            raise ValueError(f"Line {rows.line_num} needs a price such as 12.50, and a whole in_stock.") from None
        products[row["sku"]] = {"name": row["name"], "cents": cents, "in_stock": in_stock}
    if not products:
        raise ValueError("The file has no rows.")
    return products


async def _known(wf: Workflow) -> Products:
    known, cursor = {}, None
    while True:
        page = await wf.op("record/list", collection="stock", limit=1000, cursor=cursor)
        known |= {each["id"]: each for each in page["items"]}
        if not (cursor := page["next"]):
            return known


async def _save(wf: Workflow, sku: str, fields: dict[str, Any], *, is_new: bool) -> None:
    """A patch keeps the fields that people have added."""
    await wf.op("record/put" if is_new else "record/patch", collection="stock", id=sku, data=fields)


def _is_a_leap(old: int, new: int) -> bool:
    return max(old, new) > LEAP * min(old, new)


def _question(path: str, leaps: list[str], known: Products, offered: Products) -> str:
    lines = (
        f"{offered[sku]['name']} ({sku}): from {known[sku]['cents'] / 100:.2f} to {offered[sku]['cents'] / 100:.2f}"
        for sku in leaps[:50]
    )
    more = [f"and {len(leaps) - 50} more"] if len(leaps) > 50 else []
    return "\n".join([f"These prices leapt in {path}. The rest of it is imported. Take them too?", *lines, *more])
