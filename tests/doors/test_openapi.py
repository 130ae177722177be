import re

import pytest

from wakeful.engine.ops.registry import ops


@pytest.mark.one_database
def test_the_document_describes_every_op_and_every_reference_resolves(wakeful):
    response = wakeful.http.get("/api/openapi.json", headers={"Authorization": f"Bearer {wakeful.token}"})
    document = response.json()
    assert list(document["paths"]) == [f"/api/{name}" for name in ops()]
    assert all(path["post"]["summary"] for path in document["paths"].values())
    references = set(re.findall(r'"#/components/schemas/([^"]+)"', response.text))
    assert references == set(document["components"]["schemas"])
