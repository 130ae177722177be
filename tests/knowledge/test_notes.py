import pytest

from support.agents import agent, publish
from support.waiting import tasks_become

REFUNDS = {"domain": "support", "key": "refunds"}


def test_a_note_keeps_every_version_and_its_events_never_hold_the_text(wakeful):
    for text in ("Within 14 days.", "Within 14 days.", "Within 30 days."):
        wakeful.op("knowledge/put", **REFUNDS, text=text)
    assert wakeful.op("knowledge/delete", **REFUNDS)["text"] == "Within 30 days."
    assert "owner deleted it" in wakeful.refused(404, "knowledge/get", **REFUNDS)
    assert wakeful.all("knowledge", domain="support") == []
    wakeful.restart(days=1)
    assert wakeful.op("knowledge/domains")["items"] == [{"name": "support", "owner": None, "readers": [], "notes": 0}]
    wakeful.op("knowledge/put", **REFUNDS, text="Never.")

    history = wakeful.op("knowledge/history", **REFUNDS)["items"]
    assert [(each["version"], each["text"], each["actor"], each["time"][:10]) for each in history] == [
        (4, "Never.", "owner", "2027-01-05"),
        (3, None, "owner", "2027-01-04"),
        (2, "Within 30 days.", "owner", "2027-01-04"),
        (1, "Within 14 days.", "owner", "2027-01-04"),
    ]
    assert [(each["topic"], each["data"]) for each in wakeful.all("event", "topic like 'knowledge.%'")] == [
        (f"knowledge.{what}", REFUNDS | {"version": version})
        for version, what in enumerate(("stored", "stored", "deleted", "stored"), 1)
    ]
    assert [each["text"] for each in wakeful.all("knowledge", "version = 4", domain="support")] == ["Never."]


@pytest.mark.one_database
def test_a_stale_correction_or_a_bad_note_is_refused_and_changes_nothing(wakeful):
    assert "no note" in wakeful.refused(409, "knowledge/put", **REFUNDS, text="x", if_version=1)
    wakeful.op("knowledge/put", **REFUNDS, text="One", if_version=0)
    wakeful.op("knowledge/put", domain="support", key=" refunds\n", text="Two", if_version=1)

    assert "already" in wakeful.refused(409, "knowledge/put", **REFUNDS, text="x", if_version=0)
    assert "version 2, not 1" in wakeful.refused(409, "knowledge/put", **REFUNDS, text="x", if_version=1)
    wakeful.refused(409, "knowledge/delete", **REFUNDS, if_version=1)
    for bad in ({"text": ""}, {"text": "x" * 20_001}, {"key": " "}, {"key": "k" * 201}, {"domain": "Support"}):
        assert next(iter(bad)) in wakeful.refused(422, "knowledge/put", **REFUNDS | {"text": "x"} | bad)
    assert wakeful.op("knowledge/get", **REFUNDS)["text"] == "Two"

    wakeful.op("knowledge/delete", **REFUNDS, if_version=2)
    assert "owner deleted it" in wakeful.refused(409, "knowledge/put", **REFUNDS, text="x", if_version=2)
    assert wakeful.op("knowledge/put", **REFUNDS, text="Back", if_version=0)["version"] == 4


@pytest.mark.one_database
def test_an_agent_writes_its_own_domain_and_reads_only_those_it_names(wakeful):
    for domain in ("support", "payroll"):
        wakeful.op("knowledge/put", domain=domain, key="acme", text=f"What {domain} knows.")
    steps = {
        "keep": {"op": "knowledge/put", "args": {"key": "acme", "text": "Pays late."}},
        "find": {"op": "knowledge/search", "args": {"query": "{{ steps.keep.key }}"}},
        "pry": {"op": "knowledge/search", "args": {"query": "acme", "domain": "payroll"}, "on_error": "continue"},
        "meddle": {"op": "knowledge/delete", "args": {"domain": "support", "key": "acme"}, "on_error": "continue"},
    }
    knows = {"domain": "revenue", "reads": ["support"]}
    wakeful.op("agent/put", **agent({"pipeline": steps}, knowledge=knows, permissions=[]))
    wakeful.publish()

    (task,) = tasks_become(wakeful, "done")
    taken = {each["name"]: each for each in wakeful.op("task/get", id=task["id"])["steps"]}
    assert {each["domain"] for each in taken["find"]["result"]["items"]} == {"revenue", "support"}
    assert '"knowledge/search:payroll"' in taken["pry"]["error"]
    assert '"knowledge/delete:support"' in taken["meddle"]["error"]
    (written,) = wakeful.op("knowledge/history", domain="revenue")["items"]
    assert (written["actor"], written["task"]) == ("agent:scout", task["id"])


@pytest.mark.one_database
def test_a_domain_has_one_owner_and_any_number_of_readers(wakeful):
    sentinel = {"name": "sentinel", "knowledge": {"domain": "revenue"}}
    wakeful.op("agent/put", **sentinel)
    wakeful.op("agent/put", **sentinel, purpose="Saved again")
    for second in ({"name": "revenue"}, sentinel | {"name": "scout"}):
        assert 'belongs to the agent "sentinel"' in wakeful.refused(422, "agent/put", **second)
    saved = wakeful.op("agent/put", **agent(publish(), knowledge={"reads": ["revenue", "revenu"]}))
    assert [each for each in saved["warnings"] if "domain" in each] == [
        'It reads the domain "revenu", which has no owner and no notes.'
    ]
    wakeful.op("knowledge/put", domain="revenue", key="acme", text="Pays late.")

    wakeful.op("agent/delete", name="sentinel")
    wakeful.op("agent/put", name="revenue")

    assert wakeful.op("knowledge/domains", q="notes > 0")["items"] == [
        {"name": "revenue", "owner": "revenue", "readers": ["scout"], "notes": 1}
    ]
