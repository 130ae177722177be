"""Running cells, and reading their results."""


def cells(**queries):
    return [{"kind": "sql", "name": name, "sql": sql} for name, sql in queries.items()]


def run(wakeful, token=None, /, *, inputs=(), values=None, tz="UTC", **queries):
    """Each cell's rows, or its error."""
    asked = {"cells": cells(**queries), "inputs": inputs, "values": values or {}, "tz": tz}
    response = wakeful.request("notebook/run", asked, token)
    assert response.status_code == 200, response.text
    return {each["name"]: each["error"] or each["rows"] for each in response.json()["cells"]}
