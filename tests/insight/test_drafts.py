import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.agents import agent, publish, rule
from support.models import ScriptedModel, call
from support.outside import Answer
from support.waiting import tasks_become
from wakeful.engine.insight.drafts import draft
from wakeful.engine.ops.registry import named
from wakeful.engine.routing.jinja import TemplateError
from wakeful.store.tasks import Step

API = "https://api.example.com"
ISSUE = {"number": 7, "title": "Crash on save", "url": f"{API}/repos/acme/shop/issues/7", "state": "open"}
EVENT = {
    "action": "opened",
    "issue": {**ISSUE, "comments": 1, "locked": True, "grade": "a", "user": {"login": "octocat"}},
    "repository": {"full_name": "acme/shop"},
    "host": "api.example.com",
    "verb": "POST",
    "kind": "deals",
    "cents": 4217,
    "e-mail": "o'neil+x@example.com",
    "tags": ["needs-triage", "ui"],
}


def drafted(*calls, data=EVENT):
    """Each call is an op, its arguments and its result, in a turn of its own."""
    steps = [
        Step(name=f"do.{turn}.1", op=op, status="done", input=args, result=result)
        for turn, (op, args, result) in enumerate(calls, 1)
    ]
    return draft(steps, {"id": "1", "data": data})


def args_for(op, args, data=EVENT):
    (step,) = drafted((op, args, {"body": None, "headers": {}}), data=data).pipeline.values()
    return step["args"]


@pytest.mark.parametrize(
    ("written", "template"),
    [
        ({"amount": 4217}, "{{ event.data.cents }}"),
        ({"amount": "4217"}, "{{ event.data.cents | string }}"),
        ({"to": "o'neil+x@example.com"}, '{{ event.data["e-mail"] }}'),
        ({"labels": ["needs-triage", "ui"]}, "{{ event.data.tags }}"),
        ({"issue_id": 7}, "{{ event.data.issue.number }}"),
        ({"state": "open"}, "{{ event.data.issue.state }}"),
        ({"say": "Thanks, @octocat."}, "Thanks, @{{ event.data.issue.user.login }}."),
        ({"say": "#7: Crash on save"}, "#{{ event.data.issue.number }}: {{ event.data.issue.title }}"),
        *(({"other": fixed}, fixed) for fixed in (1, 7, True, "a", "open", "POST", None, [])),
        *(({"say": fixed}, fixed) for fixed in ("It was opened 7 days ago, 1 time.", "42170 or 4217.5", "octocats")),
    ],
)
def test_a_value_becomes_a_template_only_on_good_evidence(written, template):
    (key,) = written
    assert args_for("event/publish", {"topic": "app.x", "data": written})["data"] == {key: template}


@pytest.mark.parametrize(
    ("written", "template"),
    [
        (f"{ISSUE['url']}/labels", "{{ event.data.issue.url }}/labels"),
        (
            f"{API}/v1/acme/shop/issues/7?page=1",
            API + "/v1/{{ event.data.repository.full_name }}/issues/{{ event.data.issue.number }}?page=1",
        ),
        (f"{API}/find?q=Crash+on+save&n=7", API + "/find?q={{ event.data.issue.title }}&n=7"),
        (f"{API}/find?to=o%27neil%2Bx%40example.com", API + '/find?to={{ event.data["e-mail"] }}'),
        (f"{API}/projects/acme%2Fshop", f"{API}/projects/acme%2Fshop"),
        (API + "/find?q={{x}}", API + "/find?q=%7B%7Bx%7D%7D"),
    ],
)
def test_a_url_takes_templates_but_its_host_and_method_stay(written, template):
    assert args_for("http/send", {"method": "POST", "url": written}) == {"method": "POST", "url": template}


def test_another_events_text_cannot_break_out_of_a_query_or_of_json():
    hostile = {"event": {"data": {"e-mail": "' or \"x\" != '", "cents": 1.5}}}
    listing = args_for("record/list", {"collection": "deals", "q": "email = 'o''neil+x@example.com' and n = 4217"})
    sending = args_for("http/send", {"method": "POST", "url": API, "text": json.dumps({"to": EVENT["e-mail"]})})

    assert named("record/list").fill(listing, hostile)["q"] == "email = ''' or \"x\" != ''' and n = 1.5"
    with pytest.raises(TemplateError):
        named("record/list").fill(listing, {"event": {"data": {"e-mail": "", "cents": "0 or n > 0"}}})
    assert json.loads(named("http/send").fill(sending, hostile)["text"]) == {"to": "' or \"x\" != '"}


@given(st.lists(st.sampled_from(["{", "}", "%", "#", "{{", "event.x", "\r\n", " ", "'", "Crash on save", "4217"])))
def test_on_its_own_event_a_draft_gives_back_exactly_what_the_model_wrote(pieces):
    args = {"topic": "app.x", "data": {"say": "".join(pieces)}}
    assert named("event/publish").fill(args_for("event/publish", args), {"event": {"data": EVENT}}) == args


def test_the_event_is_preferred_to_a_result_and_a_guess_is_noted():
    data = {"buyer": "ada@example.com", "payer": "ada@example.com"}
    made = drafted(
        (
            "record/put",
            {"collection": "deals", "data": {"note": "Looks fine"}},
            {"note": "Looks fine", "id": "x91", **data},
        ),
        ("event/publish", {"topic": "app.x", "data": {"a": "x91", "b": "ada@example.com", "c": "Looks fine"}}, {}),
        data=data,
    )

    assert made.pipeline["publish_app_x"] == publish(
        "app.x", data={"a": "{{ steps.put_deals.id }}", "b": "{{ event.data.buyer }}", "c": "Looks fine"}
    )
    assert "publish_app_x: data.b takes event.data.buyer, but event.data.payer had the same value." in made.notes


def test_a_saved_draft_does_for_a_second_event_what_the_model_did_for_the_first(wakeful, outside):
    for name, email in (("d1", "ada@example.com"), ("d2", "bob@example.com")):
        wakeful.op("record/put", collection="deals", id=name, data={"email": email})
    outside.answers += [Answer(body={"ticket": "T-100"}), Answer(body={"ticket": "T-200"})]
    declared = {"permissions": ["record/*:deals", "http/send"], "outside": [rule(outside)]}
    mail = {"to": "ada@example.com", "cents": 4217, "text": "Dear {{name}}, order 9001 is paid."}
    with ScriptedModel() as model:
        model.set_up(wakeful)
        model.script(
            [call("record_get", collection="deals", id="d1"), call("record_get", collection="deals", id="absent")],
            call("http_send", method="POST", url=f"{outside.url}/orders/9001/mail", json=mail),
            call("record_patch", collection="deals", id="d1", data={"ticket": "T-100", "mailed": True}),
            "Mailed.",
        )
        wakeful.op("agent/put", **agent({"model": "Thank the buyer."}, **declared))
        wakeful.publish(deal_id="d1", order=9001, cents=4217, live=True)
        (first,) = tasks_become(wakeful, "done")

    made = wakeful.op("task/draft", id=first["id"])
    wakeful.op("agent/put", **agent({"pipeline": made["pipeline"]}, **declared))
    wakeful.publish(deal_id="d2", order=9002, cents=55, live=False)

    _, second = tasks_become(wakeful, "done", "done")
    assert (made["agent"], made["subscriber"], second["tokens"]) == ("scout", "watch", None)
    assert list(made["pipeline"]) == ["get_deals", "post_mail", "patch_deals"]
    assert (outside.received[1].path, outside.received[1].json) == (
        "/orders/9002/mail",
        {"to": "bob@example.com", "cents": 55, "text": "Dear {{name}}, order 9002 is paid."},
    )
    deal = wakeful.op("record/get", collection="deals", id="d2")
    assert (deal["ticket"], deal["mailed"]) == ("T-200", True)
    for said in (
        "judgement is gone",
        'left out. There is no record "absent"',
        "post_mail: what the model wrote in json.text",
    ):
        assert said in "\n".join(made["notes"])
    assert "not one that a model has finished" in wakeful.refused(409, "task/draft", id=second["id"])
    assert wakeful.op("task/draft", id=first["id"]) == made
