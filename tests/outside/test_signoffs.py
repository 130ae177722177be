from concurrent.futures import ThreadPoolExecutor

from support.agents import agent, rule, send, sender
from support.outside import Answer
from support.waiting import tasks_become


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


def test_two_approvals_at_once_make_one_decision_and_one_send(wakeful, outside):
    wakeful.op("agent/put", **sender(outside, "always"))
    wakeful.publish()
    card = wakeful.open_card()

    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(wakeful.request, ["signoff/approve"] * 2, [{"id": card["id"]}] * 2))

    assert sorted(reply.status_code for reply in replies) == [200, 409]
    assert "already decided" in wakeful.refused(409, "signoff/reject", id=card["id"])
    (task,) = tasks_become(wakeful, "done")
    assert task["run"] == 2
    assert len(outside.received) == len(wakeful.all("event", "topic = 'signoff.resolved'")) == 1


def test_card_outlives_a_restart_and_a_new_version_and_sends_what_it_showed(wakeful, outside):
    wakeful.op("agent/put", **sender(outside, "always", path="/shown"))
    wakeful.publish()
    card = wakeful.open_card()
    wakeful.op("agent/put", **sender(outside, "always", path="/newer"))
    wakeful.restart(days=3)
    assert wakeful.open_card() == card

    wakeful.op("signoff/approve", id=card["id"])

    tasks_become(wakeful, "done")
    assert [request.path for request in outside.received] == ["/shown"]


def test_rejection_sends_nothing_and_cancels_the_task(wakeful, outside):
    wakeful.op("agent/put", **sender(outside, "always"))
    wakeful.publish()

    wakeful.op("signoff/reject", id=wakeful.open_card()["id"], reason="Too much")

    (task,) = tasks_become(wakeful, "cancelled")
    assert task["error"] == "Rejected by owner: Too much"
    assert ([effect["status"] for effect in wakeful.all("effect")], outside.received) == (["rejected"], [])


def test_edit_is_checked_again_and_gets_a_new_key(wakeful, outside):
    wakeful.op("agent/put", **sender(outside, "always", rule_options={"paths": ["/"]}))
    wakeful.publish(cents=500)
    card, (drafted,) = wakeful.open_card(), wakeful.all("effect")
    for edit, cause in [
        ({"url": f"{outside.url}/admin"}, "none of its rules covers POST /admin"),
        ({"secret": "other"}, "may not use the secret"),
        ({"jsno": {}}, 'Did you mean "json"'),
        ({"text": "both"}, "only one of"),
    ]:
        assert cause in wakeful.refused(422, "signoff/approve", id=card["id"], edit=edit)
    assert "signoff/approve" in wakeful.refused(409, "signoff/settle", id=card["id"], outcome="arrived")

    approved = wakeful.op("signoff/approve", id=card["id"], edit={"json": None, "text": "fifty"})

    tasks_become(wakeful, "done")
    (request,) = outside.received
    assert (request.body, approved["draft"]["json"]) == (b"fifty", {"cents": 500})
    assert (
        drafted["idempotency_key"] != request.headers["Idempotency-Key"] == wakeful.all("effect")[0]["idempotency_key"]
    )


def test_person_settles_a_send_whose_outcome_is_unknown(wakeful, outside):
    wakeful.op("agent/put", **sender(outside))
    for outcome, status, sends in [("arrived", "done", 1), ("resend", "done", 2), ("abandon", "cancelled", 1)]:
        outside.received.clear()
        outside.answers.append(Answer(hang_up=True))
        wakeful.publish(outcome=outcome)
        card = wakeful.open_card()
        assert (card["kind"], card["request"]["json"]) == ("unknown", {"outcome": outcome})
        assert "signoff/settle" in wakeful.refused(409, "signoff/approve", id=card["id"])

        wakeful.op("signoff/settle", id=card["id"], outcome=outcome)

        assert (wakeful.settled_tasks()[-1]["status"], len(outside.received)) == (status, sends)
        assert len({request.headers["Idempotency-Key"] for request in outside.received}) == 1
    assert [effect["status"] for effect in wakeful.all("effect")] == ["sent", "sent", "unknown"]


def test_send_in_doubt_is_never_offered_as_an_ordinary_card(wakeful, outside):
    outside.answers.append(Answer(hang_up=True))
    wakeful.op("agent/put", **sender(outside, rule_options={"idempotent": True}))
    wakeful.publish()
    tasks_become(wakeful, "blocked")

    wakeful.op("agent/put", **sender(outside, "always", rule_options={"idempotent": True}))
    wakeful.advance(minutes=1)

    card = wakeful.open_card()
    assert card["kind"] == "unknown"
    wakeful.op("signoff/settle", id=card["id"], outcome="resend")
    tasks_become(wakeful, "done")
    assert len(outside.received) == 2
