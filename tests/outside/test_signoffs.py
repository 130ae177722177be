from support.agents import agent, rule, send


def test_approved_request_is_sent_once_as_edited(wakeful, outside):
    refund = send(f"{outside.url}/refunds", json={"cents": "{{ event.data.cents }}"})
    wakeful.op("agent/put", **agent(refund, outside=[rule(outside, "always")]))
    wakeful.publish(cents=500)
    card = wakeful.open_card()
    assert card["request"]["json"] == {"cents": 500}
    assert outside.received == []

    wakeful.op("signoff/approve", id=card["id"], edit={"json": {"cents": 50}})

    assert [task["status"] for task in wakeful.settled_tasks()] == ["done"]
    assert [request.json for request in outside.received] == [{"cents": 50}]
