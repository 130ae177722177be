import pytest

from support.agents import agent
from support.waiting import tasks_become

AT_THE_DESK = {"topic": "desk.scout.posted"}


def post(text, **arguments):
    return {"op": "desk/post", "args": {"text": text, **arguments}}


def said(wakeful, **which):
    return [(each["author"], each["text"]) for each in wakeful.all("desk", agent="scout", **which)]


def asker(**question):
    ask = {"op": "desk/ask", "args": {"text": "How many?", **question}}
    return agent({"pipeline": {"ask": ask, "tell": post("{{ [steps.ask.value] | tojson }}")}}, AT_THE_DESK)


def test_an_agent_is_woken_by_a_person_and_not_by_its_own_voice(wakeful):
    note = {"op": "record/put", "args": {"collection": "deals", "id": "d1", "data": {"note": "{{ event.data.text }}"}}}
    declared = agent({"pipeline": {"reply": post("Noted."), "note": note}}, AT_THE_DESK)
    declared["subscribers"].append({"name": "deals", "trigger": {"topic": "record.deals.*"}, "do": post("Changed.")})
    wakeful.op("agent/put", **declared)

    wakeful.op("desk/post", agent="scout", text="Call them")
    assert len(wakeful.settled_tasks()) == 1
    assert said(wakeful) == [("owner", "Call them"), ("agent:scout", "Noted.")]
    assert wakeful.op("topic/get", name="desk.scout.posted")["origin"] == "built-in"

    wakeful.op("record/put", collection="deals", id="d1", data={"note": "By hand"})
    assert len(wakeful.settled_tasks()) == 2


def test_an_item_keeps_one_thread_and_a_reply_stays_in_its_own(wakeful):
    declared = agent(post("Seen."), subscriber={"thread": "bug-{{ event.data.n }}"})
    declared["subscribers"].append({"name": "chat", "trigger": AT_THE_DESK, "do": post("Hello.")})
    wakeful.op("agent/put", **declared)
    for number in (7, 8, 7):
        wakeful.publish(n=number)
        wakeful.settled_tasks()
    wakeful.advance(minutes=1)
    wakeful.op("desk/post", agent="scout", text="And?", thread="bug-8")

    assert [task["thread"] for task in wakeful.settled_tasks()] == ["bug-7", "bug-8", "bug-7", "bug-8"]
    assert [text for _, text in said(wakeful, thread="bug-8")] == ["Seen.", "And?", "Hello."]
    assert said(wakeful, thread="") == []
    assert [each["thread"] for each in wakeful.op("desk/threads", agent="scout")["items"]] == ["bug-8", "bug-7"]


def test_a_reply_resumes_the_task_that_asked_even_after_a_restart(wakeful):
    wakeful.op("agent/put", **asker(schema={"type": "integer"}))
    wakeful.op("desk/post", agent="scout", text="Order some")
    assert tasks_become(wakeful, "blocked")[0]["waiting_for"] == "question"
    wakeful.restart(days=20)

    assert '"integer"' in wakeful.refused(422, "desk/post", agent="scout", text="a few")
    wakeful.op("desk/post", agent="scout", text="12")

    tasks_become(wakeful, "done")
    assert [text for _, text in said(wakeful)] == ["Order some", "How many?", "12", "[12]"]


@pytest.mark.one_database
def test_a_question_is_answered_once_and_only_by_someone_who_may(wakeful):
    wakeful.op("agent/put", **asker())
    wakeful.op("desk/post", agent="scout", text="Order some")
    card = wakeful.open_card()
    assert (card["kind"], card["request"]) == ("question", {"text": "How many?"})
    token = wakeful.op("key/create", name="chat", permissions=["desk/post"])["token"]

    reply = {"agent": "scout", "text": "99", "signoff": card["id"]}
    assert wakeful.request("desk/post", reply, token).status_code == 403
    assert "signoff/answer" in wakeful.refused(409, "signoff/approve", id=card["id"])
    wakeful.op("signoff/answer", id=card["id"], value={"boxes": 2})
    wakeful.refused(409, "signoff/answer", id=card["id"], value=3)

    tasks_become(wakeful, "done")
    assert said(wakeful)[-1] == ("agent:scout", '[{"boxes":2}]')


@pytest.mark.one_database
def test_a_rejected_question_cancels_its_task_and_a_retry_asks_again(wakeful):
    wakeful.op("agent/put", **asker())
    wakeful.op("desk/post", agent="scout", text="Order some")
    wakeful.op("signoff/reject", id=(first := wakeful.open_card()["id"]))

    wakeful.op("task/retry", id=tasks_become(wakeful, "cancelled")[0]["id"])

    assert wakeful.open_card()["id"] != first


@pytest.mark.one_database
def test_an_agent_holds_its_own_desk_and_no_other(wakeful):
    wakeful.op("agent/put", name="other")
    wakeful.op("agent/put", **agent(post("Hi", agent="{{ event.data.to }}"), permissions=[]))
    wakeful.publish(to="scout")
    wakeful.publish(to="other")

    assert '"desk/post:other"' in tasks_become(wakeful, "done", "failed")[1]["error"]
    listening = agent(post("Hm"), {"topic": "desk.other.posted"}, permissions=[])
    assert '"desk/list:other"' in wakeful.refused(422, "agent/put", **listening)


@pytest.mark.one_database
def test_an_agent_that_writes_at_anothers_desk_does_not_answer_its_question(wakeful):
    wakeful.op("agent/put", **asker())
    wakeful.op("desk/post", agent="scout", text="Order some")
    card = wakeful.open_card()
    wakeful.op("agent/put", **agent(post("For your information", agent="scout"), name="boss", permissions=["*"]))
    wakeful.publish()

    assert wakeful.settled_tasks("agent = 'boss'")[0]["status"] == "done"
    assert wakeful.op("signoff/get", id=card["id"])["status"] == "open"
