"""Every scheme, against forged proofs and against odd deliveries that are rightly signed."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.fuzzing import trying
from wakeful.engine import documents
from wakeful.engine.refusals import Invalid, Malformed, Unauthenticated
from wakeful.engine.routing.topics import check_topic
from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.ingresses import OpenIngress
from wakeful.engine.sources.schemes import SCHEMES
from wakeful.store.ingresses import Ingress

NOW = datetime(2027, 1, 4, tzinfo=UTC)
SECRET, ANOTHER = "whsec_c2VjcmV0LW9uZQ==", "whsec_c2VjcmV0LXR3bw=="
SIGN_THE_BODY = ["github", "stripe", "standard", "slack", "gitlab", "shopify"]

SCHEME = st.sampled_from(list(SCHEMES))
HEADER_TEXT = st.text(st.characters(codec="latin-1"), max_size=20)
PIECES = st.sampled_from(["", ",", "=", " ", "t=", "v1=", "v1,", "Basic ", "²", "ÿ", "%ff", "%ed%a0%80", "9" * 5000])
HEADERS = st.fixed_dictionaries(
    {
        "content-type": st.sampled_from(
            [
                *(f"application/{kind}" for kind in ("json", "x-www-form-urlencoded", "octet-stream")),
                *(f"application/cloudevents{batch}+json" for batch in ("", "-batch")),
            ]
        )
    },
    optional=dict.fromkeys(
        ["x-github-event", "x-github-delivery", "x-shopify-topic", "x-gitlab-event", "ce-id", "ce-source", "ce-type"],
        HEADER_TEXT | PIECES,
    ),
)
FIELDS = st.sampled_from(["type", "id", "source", "action", "event", "command", "challenge", "object_kind", "payload"])
WORDS = st.sampled_from(["event_callback", "url_verification", "a.b", "..", "*", "\0", "\ud83d", "a." * 300])
JSON = st.recursive(
    WORDS | st.text(max_size=5) | st.sampled_from([None, True, 1, 1e308 * 10]),
    lambda inner: st.dictionaries(FIELDS, inner) | st.lists(inner, max_size=2),
    max_leaves=8,
).map(json.dumps)
BODIES = JSON.map(str.encode) | st.dictionaries(FIELDS, JSON).map(urlencode).map(str.encode) | st.binary(max_size=30)


def ingress(scheme):
    return OpenIngress(Ingress(name="in", scheme=scheme, sealed_secret=None, created_at=NOW), SECRET)


@trying(150)
@given(SCHEME, st.data())
def test_no_reworking_of_a_proof_made_with_another_secret_passes(scheme, data):
    forged = SCHEMES[scheme].sign(Delivery({}, b"{}"), ANOTHER, NOW)

    def reworked(text):
        start, end = sorted(data.draw(st.tuples(*[st.integers(0, len(text))] * 2)))
        return data.draw(st.sampled_from([text, text[:start] + data.draw(PIECES | HEADER_TEXT) + text[end:]]))

    headers = {name: reworked(value) for name, value in forged.headers.items()}
    query = reworked("access_token=").encode("latin-1")
    with pytest.raises(Unauthenticated):
        ingress(scheme).open(Delivery(headers, b"{}", reworked(forged.token), query), NOW)


@trying(100)
@given(st.sampled_from(SIGN_THE_BODY), st.binary(), st.binary())
def test_a_signature_passes_for_its_own_body_and_no_other(scheme, body, other):
    signed = SCHEMES[scheme].sign(Delivery({}, body), SECRET, NOW)
    SCHEMES[scheme].verify(signed, SECRET, NOW)
    with pytest.raises(Unauthenticated):
        SCHEMES[scheme].verify(replace(signed, body=body + b"\0" if other == body else other), SECRET, NOW)


@trying(200)
@given(SCHEME, HEADERS, BODIES)
def test_any_signed_delivery_is_refused_as_malformed_or_makes_events_that_can_be_stored(scheme, headers, body):
    try:
        messages, reply = ingress(scheme).open(SCHEMES[scheme].sign(Delivery(headers, body), SECRET, NOW), NOW)
    except (Malformed, Invalid):
        return
    assert messages or reply is not None or headers["content-type"].endswith("-batch+json")
    for arrival in map(ingress(scheme).arrival, messages):
        assert check_topic(arrival.topic).startswith("hook.in.")
        assert documents.same(documents.parse(documents.dump(arrival.body.data)), arrival.body.data)
