"""What a query names, read from DuckDB's own parse of it; and the refusal of any query that does more than read."""

import json
import re
from collections.abc import Iterator
from typing import Any

import duckdb

from wakeful.store.notebook.kinds import BadCell, Outline

_Node = dict[str, Any]

_ONLY_READS = "A cell is one SELECT, and can only read."
_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {"generate_series", "json_each", "json_tree", "range", "unnest"}
_BARRED_FUNCTIONS = {"current_setting", "getenv"}


def outline(connection: duckdb.DuckDBPyConnection, sql: str) -> Outline:
    statements = connection.extract_statements(sql)
    if [each.type for each in statements] != [duckdb.StatementType.SELECT]:
        pivots = " A PIVOT must list its values: ON status IN ('done', 'failed')." if "pivot" in sql.lower() else ""
        raise BadCell(_ONLY_READS + pivots)
    ((text,),) = connection.execute("SELECT json_serialize_sql(?, skip_null := true)", [sql]).fetchall()
    if (tree := json.loads(text))["error"]:
        raise BadCell(_ONLY_READS)
    nodes = list(_within(tree))
    for node in nodes:
        _require_reading(node)
    columns = {
        name.lower() for node in nodes for key in ("column_names", "using_columns") for name in node.get(key, ())
    }
    return Outline(
        tables=sorted(_tables(nodes)),
        whole=sorted({name for node in nodes for name in _read_whole(node)}),
        own=[each["key"].lower() for node in nodes for each in node.get("cte_map", {}).get("map", ())],
        columns=sorted(columns),
        inputs=sorted(statements[0].named_parameters),
        topics=_topics(nodes),
    )


def _require_reading(node: _Node) -> None:
    kind = str(node.get("type"))
    if kind.endswith("_NODE") and kind not in _READING_NODES:  # WITH can hold an INSERT.
        raise BadCell(_ONLY_READS)
    name = node.get("function", node).get("function_name", "").lower()
    if name in _BARRED_FUNCTIONS or (kind == "TABLE_FUNCTION" and name not in _TABLE_FUNCTIONS):
        raise BadCell(f"{name}() is not on offer: a cell reads the tables, and no file, network or setting.")


def _read_whole(node: _Node) -> set[str]:
    """The tables of a SELECT's own FROM, if it may read columns that it does not name."""
    if node.get("type") != "SELECT_NODE":
        return set()
    sources = list(_within(node["from_table"], "subquery"))
    unnamed = any(
        each.get("type") in ("STAR", "POSITIONAL_REFERENCE", "PIVOT")
        or each.get("ref_type") == "NATURAL"
        or (each.get("type") == "BASE_TABLE" and each.get("column_name_alias"))
        for each in _within(node, "subquery", "cte_map")
    )
    # A table's name can stand for its whole row, in a subquery too. But in ORDER BY or HAVING an alias comes first.
    aliases = {each["alias"].lower() for each in node["select_list"]}
    rows = (_last_names(node) - aliases) | _last_names(node | {"modifiers": None, "having": None})
    names = _tables(sources) | {each["alias"].lower() for each in sources if each.get("alias")}
    return _tables(sources) if unnamed or rows & names else set()


def _last_names(tree: _Node) -> set[str]:
    return {each.get("column_names", [each.get("relation_name", "")])[-1].lower() for each in _within(tree)}


def _topics(nodes: list[_Node]) -> list[str]:
    """Events' data is large, so `FROM events WHERE topic = …` is worth knowing of. In doubt, it is every topic."""
    narrowed = [
        _starts(node.get("where_clause", {}))
        for node in nodes
        if _tables([source := node.get("from_table", {})]) == {"events"}
        and not (source.get("column_name_alias") or source.get("sample") or node.get("sample"))
    ]
    uses = sum(_tables([node]) == {"events"} for node in nodes)
    return sorted({start for each in narrowed for start in each}) if len(narrowed) == uses else [""]


def _starts(condition: _Node) -> list[str]:
    match condition:
        case {"type": "CONJUNCTION_AND", "children": parts}:
            return next((starts for starts in map(_starts, parts) if starts != [""]), [""])
        case {"type": "COMPARE_EQUAL", "left": left, "right": right}:
            values = [right]
        case {"type": "COMPARE_IN", "children": [left, *values]}:
            pass
        case {"function_name": "~~", "arguments": [{"expression": left}, {"expression": pattern}]}:
            values = [pattern]
        case _:
            return [""]
    if left.get("column_names") != ["topic"]:
        return [""]
    texts = (each["literal"]["text"] if each.get("literal", {}).get("kind") == "STRING" else "" for each in values)
    return [re.split("[%_]", each)[0] for each in texts]


def _tables(nodes: list[_Node]) -> set[str]:
    return {node["table_name"].lower() for node in nodes if node.get("type") == "BASE_TABLE"}


def _within(tree: Any, *skipped: str) -> Iterator[_Node]:
    if isinstance(tree, dict):
        yield tree
        tree = [value for key, value in tree.items() if key not in skipped]
    for each in tree if isinstance(tree, list) else ():
        yield from _within(each, *skipped)
