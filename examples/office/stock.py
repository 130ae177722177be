"""Bringing the collection `stock` up to date from the vendor's CSV file."""

from typing import Any

from wakeful.workflow import Workflow

Products = dict[str, dict[str, Any]]
"""By SKU."""

COLUMNS = ["sku", "name", "price", "in_stock"]
LEAP = 2
"""A price that is multiplied or divided by more than this waits for a person."""


async def take_in(wf: Workflow, path: str) -> dict[str, int]:
    """Saves the rows that changed, and asks before it takes a price that leapt."""
    table = await wf.op("file/table", folder="vendor", path=path, columns=COLUMNS, id_column="sku")
    offered = _products_in(table)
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


def _products_in(table: dict[str, Any]) -> Products:
    """A file with one bad row is refused whole."""
    if not table["rows"]:
        raise ValueError("The file has no rows.")
    for column in table["columns"]:
        if column["name"] in ("price", "in_stock") and column["type"] != "number":
            raise ValueError(f"The column {column['name']} must hold numbers. {column['note'] or ''}")
    products = {}
    for row in table["rows"]:
        name, price, in_stock = (row["data"][each] for each in ("name", "price", "in_stock"))
        if None in (name, price, in_stock):
            raise ValueError(f"Line {row['line']} needs a name, a price and an in_stock.")
        products[row["id"]] = {"name": name, "cents": round(price * 100), "in_stock": in_stock}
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
