import json

import pytest

from support.agents import agent, publish
from wakeful.engine.sources.schemes import SCHEMES


def statuses(wakeful, *secrets):
    return [wakeful.deliver_from_github(b"{}", secret).status_code for secret in secrets]


def listed(wakeful):
    (ingress,) = wakeful.all("ingress")
    return ingress


def test_an_ingress_waits_for_its_secret_and_always_says_how_it_fares(wakeful):
    assert wakeful.op("ingress/create", name="github", scheme="github")["state"] == "waiting"
    assert "no secret yet" in wakeful.refused(409, "ingress/test", name="github")
    assert "secret: This is required" in wakeful.refused(422, "ingress/rotate", name="github")
    assert wakeful.op("ingress/rotate", name="github", secret="one")["state"] == "new"
    for secret, state in [("one", "healthy"), ("two", "failing"), ("one", "healthy"), ("two", "failing")]:
        wakeful.advance(minutes=1)
        statuses(wakeful, secret)
        wakeful.op("ingress/test", name="github")
        before = listed(wakeful)
        assert before["state"] == state
    wakeful.restart(hours=1)
    assert listed(wakeful) == before
    assert before["last_accepted_at"] < before["last_refused_at"]
    assert "does not match" in before["last_refusal"]


def test_earlier_secrets_pass_until_the_overlap_ends_even_across_a_restart(wakeful):
    secrets = ["canary-old", "canary-mistyped", "canary-new"]
    wakeful.op("ingress/create", name="github", scheme="github", secret=secrets[0])
    for secret in (secrets[1], secrets[2], secrets[2]):
        assert wakeful.op("ingress/rotate", name="github", secret=secret, overlap="1h")["overlap_until"]
    wakeful.restart(minutes=59)
    assert statuses(wakeful, *secrets, "other") == [202, 202, 202, 401]
    wakeful.advance(minutes=1)
    assert statuses(wakeful, *secrets) == [401, 401, 202]
    assert listed(wakeful)["overlap_until"] is None
    assert "canary" not in str([wakeful.all(noun) for noun in ("ingress", "audit", "activity")])


@pytest.mark.one_database
def test_a_rotation_with_no_overlap_stops_every_earlier_token_at_once(wakeful):
    urls = [wakeful.op("ingress/create", name="in", scheme="token")["url"]]
    urls += [wakeful.op("ingress/rotate", name="in")["url"] for _ in range(3)]
    assert "no overlap" in wakeful.refused(409, "ingress/rotate", name="in")
    assert [wakeful.http.post(url).status_code for url in urls] == [202] * 4
    urls.append(wakeful.op("ingress/rotate", name="in", overlap=None)["url"])
    assert [wakeful.http.post(url).status_code for url in urls] == [401] * 4 + [202]


@pytest.mark.one_database
def test_a_secret_that_could_never_verify_is_refused_at_saving(wakeful):
    for scheme, secret, why in [
        ("stripe", "sk_test_canary", "API key"),
        ("standard", "canary, not base64", "base64"),
        ("standard", "whsec_", "base64"),
        ("gitlab", "whsec_canary!", "base64"),
        ("bearer", "canary-é", "ASCII"),
    ]:
        message = wakeful.refused(422, "ingress/create", name="in", scheme=scheme, secret=secret)
        assert (why in message, "canary" in message) == (True, False)
    assert wakeful.all("ingress") == []


def test_recent_deliveries_are_an_ingresss_own_with_the_reason_for_each_refusal(wakeful):
    for name in ("github", "github-b", "github_b", "github2"):
        wakeful.op("ingress/create", name=name, scheme="github", secret="one")
        for secret in ("one", "two"):
            wakeful.deliver_from_github(b"{}", secret, ingress=name, event="push")
    wakeful.op("ingress/test", name="github")
    test, refused, accepted = wakeful.op("ingress/deliveries", name="github")["items"]
    assert (test["outcome"], accepted["outcome"], accepted["topic"]) == ("test", "accepted", "hook.github.push")
    assert (refused["outcome"], refused["why"][:42]) == ("refused", "Answered 401. The signature does not match")
    assert wakeful.op("ingress/deliveries", name="github", limit=2)["items"] == [test, refused]
    wakeful.refused(404, "ingress/deliveries", name="other")


@pytest.mark.one_database
def test_every_senders_sample_wakes_every_agent_and_is_marked_as_a_test(wakeful):
    for name in ("one", "two", "three"):
        wakeful.op("agent/put", **agent(publish(), {"topic": "hook.>"}, name=name))
    for name, scheme in SCHEMES.items():
        wakeful.op("ingress/create", name=name, scheme=name, secret="whsec_c2VjcmV0")
        (sent,) = wakeful.op("ingress/test", name=name)["items"]
        event = wakeful.op("event/get", id=sent["id"])
        assert (event["actor"], event["source"], event["data"]) == ("test:owner", f"ingress:{name}", scheme.sample.data)
        assert ">" in scheme.kinds or event["topic"].removeprefix(f"hook.{name}.") in scheme.kinds
    assert [task["status"] for task in wakeful.settled_tasks()] == ["done"] * 3 * len(SCHEMES)
    assert {each["state"] for each in wakeful.all("ingress")} == {"new"}


@pytest.mark.one_database
def test_a_pasted_body_does_not_make_the_real_delivery_a_repeat(wakeful):
    wakeful.op("ingress/create", name="in", scheme="cloudevents", secret="one")
    body = json.dumps({"id": "1", "source": "/shop", "type": "sold"})
    for _ in range(2):
        wakeful.op("ingress/test", name="in", body=body)
        wakeful.http.post(
            "/hooks/in?access_token=one", content=body, headers={"content-type": "application/cloudevents+json"}
        )
    assert [event["actor"] for event in wakeful.all("event")] == ["test:owner", "ingress:in", "test:owner"]
    assert "not valid JSON" in wakeful.refused(400, "ingress/test", name="in", body="{")
    assert "Leave it out" in wakeful.refused(422, "ingress/test", name="in", kind="sold")


@pytest.mark.one_database
def test_a_misspelt_kind_is_warned_of_and_an_unlisted_one_is_learnt(wakeful):
    def warnings(kind):
        return wakeful.op("agent/check", **agent(publish(), {"topic": f"hook.github.{kind}"}))["warnings"]

    wakeful.op("ingress/create", name="github", scheme="github", secret="one")
    assert warnings("issues.opened") == warnings("issues.*") == []
    assert "The nearest are hook.github.issues.opened" in warnings("issues.opend")[0]
    assert warnings("sponsorship.created")
    wakeful.deliver_from_github(b'{"action": "created"}', "one", event="sponsorship")
    assert warnings("sponsorship.created") == []
    assert "in a header" in wakeful.refused(422, "ingress/test", name="github", body="{}")
