import json

import pytest

from support.servers import InProcess
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.knowledge import bearing_on
from wakeful.engine.permissions import OWNER

NOTES = {
    "refund policy": "Money goes back within thirty days.",
    "acme": "The buyer asked about a refund once, and pays invoices late.",
    "globex": "The buyer pays on time.",
    "Café Müller": "On the Hauptstraße, run by Søren.",
    "tokyo": "東京の顧客は請求書を月末に支払います。",
    "beijing": "北京客户要求退款",
    "seoul": "고객이 환불을 요청했습니다",
    "moscow": "Клиент просит СЧЁТ",
    "delhi": "ग्राहक किताब चाहता है",
    "bangkok": "ลูกค้าต้องการคืนเงิน",
    "cairo": "العَمِيل يريد",
    "outage": "ERR_5012 means that the payment gateway is down.",
}
FOUND = {
    "refunds": ["refund policy", "acme"],
    "POLICIES": ["refund policy"],
    "which buyer is paying late?": ["acme", "globex"],
    "cafe muller": ["Café Müller"],
    "hauptstrasse": ["Café Müller"],
    "soren": ["Café Müller"],
    "請求書": ["tokyo"],
    "東京": ["tokyo"],
    "款": ["beijing"],
    "환불": ["seoul"],
    "счет": ["moscow"],
    "किताब": ["delhi"],
    "कातिब": [],
    "คืนเงิน": ["bangkok"],
    "العميل": ["cairo"],
    "5012": ["outage"],
    '" OR domain: * NEAR(globex': ["globex"],
    "?!": [],
    "": [],
}


def keep(wakeful, notes, domain="support"):
    for key, text in notes.items():
        wakeful.op("knowledge/put", domain=domain, key=key, text=text)


def found(wakeful, query, **more):
    return [each["key"] for each in wakeful.op("knowledge/search", query=query, **more)["items"]]


def test_search_ranks_by_words_in_any_script_and_follows_every_change(wakeful):
    keep(wakeful, NOTES)
    assert {query: found(wakeful, query) for query in FOUND} == FOUND
    assert found(wakeful, "refund", limit=1) == ["refund policy"]

    wakeful.op("knowledge/delete", domain="support", key="refund policy")
    keep(wakeful, {"acme": "Gone bankrupt.", "globex": "Wants a refund."})
    keep(wakeful, {"initech": "Wants a refund too."}, "sales")

    assert found(wakeful, "refund") == ["globex", "initech"]
    assert found(wakeful, "refund", domain="sales") == ["initech"]
    token = wakeful.op("key/create", name="seller", permissions=["knowledge/search:sales"])["token"]
    seen = wakeful.request("knowledge/search", {"query": "refund"}, token).json()["items"]
    assert [each["key"] for each in seen] == ["initech"]


@pytest.mark.one_database
def test_an_index_that_is_lost_damaged_or_another_stores_is_built_again(wakeful, tmp_path):
    other = InProcess(tmp_path / "other").start()
    try:
        keep(other, {"globex": "Pays on time."})
        assert found(other, "pays") == ["globex"]
    finally:
        other.stop()
    keep(wakeful, {"acme": "Wants a refund."})

    for content in (b"", b"not an index" * 1000, (other.home / "search.sqlite").read_bytes()):
        (wakeful.home / "search.sqlite").write_bytes(content)
        assert (found(wakeful, "refund"), found(wakeful, "pays")) == (["acme"], [])


@pytest.mark.one_database
def test_the_notes_that_bear_on_a_long_event_come_from_the_agents_domains_alone(wakeful):
    keep(wakeful, NOTES)
    keep(wakeful, {"salaries": "The gateway team is paid monthly."}, "payroll")
    event = json.dumps({f"field{n}": f"the value{n}" for n in range(300)} | {"error": "Gateway said ERR_5012"})

    def bearing(text, **knowledge):
        return [
            note.key for note in bearing_on(wakeful.engine, Agent(name="scout", knowledge=knowledge), OWNER, text, 5)
        ]

    assert bearing(event) == []
    assert not (wakeful.home / "search.sqlite").exists()
    assert bearing(event, reads=["support"]) == ["outage"]
    assert bearing(event[:3000], reads=["support"]) == []
