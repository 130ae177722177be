"""Email as an effect: what a card shows is what leaves, once."""

from datetime import UTC, datetime
from email import message_from_bytes, policy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.agents import agent
from support.smtp import HANG_UP, PASSWORD, smtp
from support.team import key, said
from support.waiting import eventually, free_port, tasks_become
from wakeful.engine.declarations.email import Email, Outbox
from wakeful.engine.outside import mime
from wakeful.engine.refusals import Invalid
from wakeful.engine.sources.mail import messages

HELLO = {"to": "ada@example.org", "subject": "Hello", "text": "Hi"}
ASKED = (
    b"From: =?utf-8?q?L=C3=B6w=2C_Ada?= <ada@example.org>\r\nSubject: My order\r\n\tis late\r\n"
    b"Message-ID: <3@example.org>\r\nReferences: <1@example.org> <2@example.com>\r\n\r\nWhere is it?"
)
REPLY = {
    "to": "{{ event.data.reply_to or event.data.from }}",
    "subject": "Re: {{ event.data.subject }}",
    "in_reply_to": "{{ event.data.message_id }}",
    "references": "{{ event.data.thread }}",
    "text": "On its way.\n.\nBye",
}


@pytest.fixture
def post():
    with smtp() as server:
        yield server


def mailer(wakeful, args=None, **declared):
    args = args or HELLO | {"to": "{{ event.data.to | default('ada@example.org') }}"}
    wakeful.op("agent/put", **agent({"op": "email/send", "args": args}, **declared))


def test_a_reply_waits_for_a_yes_across_a_restart_and_then_joins_its_thread(wakeful, post):
    wakeful.op("outbox/put", **post.outbox())
    mailer(wakeful, REPLY | {"bcc": "log@example.com", "html": "<p>On its way.</p>"})
    wakeful.op("event/publish", topic="app.ping", data=messages.read(ASKED))
    card = wakeful.open_card()
    assert (card["request"]["outbox"], card["request"]["from"]) == ("help", "Acme <help@example.com>")
    assert card["request"]["to"] == ['"Löw, Ada" <ada@example.org>']
    wakeful.restart()
    assert not post.received

    wakeful.op("signoff/approve", id=card["id"], edit={"cc": "bo@example.org"})
    (task,) = tasks_become(wakeful, "done")
    (envelope,), (message,), (effect,) = post.received, post.messages, wakeful.all("effect")
    assert envelope.rcpt_tos == task["result"]["accepted"] == ["ada@example.org", "bo@example.org", "log@example.com"]
    assert b"log@example.com" not in envelope.content
    assert (message["To"], message["Subject"]) == (card["request"]["to"][0], card["request"]["subject"])
    assert message["In-Reply-To"] == "<3@example.org>"
    assert message["References"].split() == ["<1@example.org>", "<3@example.org>"]
    assert message["Message-ID"] == task["result"]["message_id"] == f"<{effect['idempotency_key']}@example.com>"
    assert message.get_body(["plain"]).get_content().splitlines() == REPLY["text"].splitlines()
    assert "<p>" in message.get_body(["html"]).get_content()
    assert messages.read(envelope.content) is None, "A mailbox would wake on it, and the two would loop."
    assert "canary" not in str([wakeful.all(noun) for noun in ("outbox", "audit", "activity", "effect")])


@pytest.mark.one_database
def test_what_surely_did_not_leave_is_retried_or_fails_and_what_may_have_is_put_to_a_person(wakeful, post):
    wakeful.op("outbox/put", **post.outbox(no_signoff=["*@example.org"]))
    mailer(wakeful)
    post.answers = ["451 Later", "250 OK", f"554 No, {PASSWORD}", HANG_UP]
    wakeful.publish()
    tasks_become(wakeful, "blocked")
    wakeful.advance(minutes=5)
    tasks_become(wakeful, "done")

    wakeful.publish()
    assert "554 No, [password]" in tasks_become(wakeful, "done", "failed")[1]["error"]

    wakeful.publish()
    card = wakeful.open_card()
    wakeful.advance(hours=1)
    assert (card["kind"], len(post.received)) == ("unknown", 2)
    wakeful.op("signoff/settle", id=card["id"], outcome="resend")
    tasks_become(wakeful, "done", "failed", "done")
    assert post.messages[1]["Message-ID"] == post.messages[2]["Message-ID"] != post.messages[0]["Message-ID"]

    post.refuses = {"gone@example.org": "550 No such user"}
    wakeful.publish(to=["gone@example.org", "ada@example.org"])
    wakeful.publish(to="gone@example.org")
    *_, partly, wholly = tasks_become(wakeful, "done", "failed", "done", "done", "failed")
    assert partly["result"]["refused"] == {"gone@example.org": "550 No such user"}
    assert "refused every recipient" in wholly["error"]
    assert [each.rcpt_tos for each in post.received[3:]] == [["ada@example.org"]]


@pytest.mark.one_database
def test_one_stranger_makes_a_card_and_a_changed_sender_is_not_sent_as_approved(wakeful, post):
    wakeful.op("outbox/put", **post.outbox(no_signoff=["ADA@example.org"]))
    mailer(wakeful, HELLO | {"bcc": "{{ event.data.bcc }}", "once": "{{ event.data.once }}"})
    for _ in range(2):
        wakeful.publish(bcc=None, once="a")
    tasks_become(wakeful, "done", "done")
    wakeful.publish(bcc="eve@example.org", once="b")
    card = wakeful.open_card()
    assert "eve@example.org" in card["why"]
    wakeful.op("outbox/put", **post.outbox(**{"from": "ceo@example.com"}))
    assert "sends as ceo@example.com" in wakeful.refused(422, "signoff/approve", id=card["id"])
    assert len(post.received) == 1


@pytest.mark.one_database
def test_nobody_gains_by_saving_an_outbox_and_an_agent_keeps_to_its_own(wakeful, post):
    operator = key(wakeful, "outbox/*", "host/allow")
    assert said(wakeful, key(wakeful, "outbox/*", name="other"), "outbox/put", **post.outbox())[0] == 403
    assert said(wakeful, operator, "outbox/put", **post.outbox(no_signoff=["a@example.org"]))[0] == 403
    assert said(wakeful, operator, "outbox/put", **post.outbox())[0] == 200
    assert wakeful.op("outbox/test", **post.outbox(password=None))["ok"]
    moved = post.outbox(host=f"127.0.0.1:{free_port()}", password=None)
    assert "give it again" in wakeful.refused(422, "outbox/test", **moved)
    assert "in clear" in wakeful.refused(422, "outbox/put", **post.outbox(host="smtp.example.com", security="none"))

    mailer(wakeful, HELLO | {"outbox": "{{ event.data.by }}"}, permissions=["email/send:sales"])
    wakeful.publish(by="help")
    assert "email/send:help" in eventually(lambda: wakeful.all("task", "status = 'failed'"))[0]["error"]


@pytest.mark.one_database
def test_a_test_says_what_is_wrong_and_encryption_is_verified_and_never_skipped(wakeful, post, tmp_path):
    def why(outbox):
        return wakeful.op("outbox/test", **outbox)["why"]

    assert "refused the sign-in" in why(post.outbox(password="wrong"))
    assert "STARTTLS" in why(post.outbox(security="starttls"))
    assert "No secure connection" in why(post.outbox(security="tls"))
    mailer(wakeful)
    for count, security in enumerate(("starttls", "tls"), 1):
        with smtp(security, tmp_path) as secure:
            assert "is not trusted" in why(secure.outbox(security=security))
            trusting = secure.outbox(security=security, certificate=secure.certificate, no_signoff=["*@example.org"])
            wakeful.op("outbox/put", **trusting)
            wakeful.publish()
            tasks_become(wakeful, *["done"] * count)
            assert len(secure.received) == 1
    assert "The connection" in why(trusting)


@pytest.mark.parametrize(
    "wrong",
    [
        {"to": "ada@example.org, eve@example.net"},
        {"to": "eve@example.net, Ada <ada@example.org>"},
        {"to": "<eve@example.net> <ada@example.org>"},
        {"to": '"ada@example.org" <eve@example.net>'},
        {"to": "ada@example.org\r\nBcc: eve@example.net"},
        {"to": "Ada\nBcc: eve <ada@example.org>"},
        {"to": "=?utf-8?q?eve=40example.net=2C?=@example.org"},
        {"to": {"name": "Ada", "address": "ada@example.org>\r\nRCPT TO:<eve@example.net"}},
        {"to": "ada@"},
        {"to": "ada@example.org:25"},
        {"to": []},
        {"cc": 7},
        {"cc": [f"{n}@example.org" for n in range(100)]},
        {"in_reply_to": "<1@example.org>\r\nBcc: eve@example.net"},
        {"references": "<1@example.org>\n"},
        {"subject": "a\0b"},
    ],
)
def test_text_cannot_add_a_recipient_or_a_header(wrong):
    with pytest.raises(Invalid):
        Email.parse(HELLO | wrong)


_PIECES = st.sampled_from(["\r\nBcc: eve@example.net", "=?utf-8?q?=0D=0AX:_y?=", "é", " ", "x" * 80, '"', ",", "("])
_HOSTILE = st.lists(_PIECES, max_size=8).map("".join)


@given(subject=_HOSTILE, name=_HOSTILE)
def test_a_message_reads_back_as_its_card_shows_it(subject, name):
    email = Email.parse(HELLO | {"subject": subject, "to": {"name": name, "address": "ada@bücher.example"}})
    raw = mime.compose(email, "help@example.com", "<1@example.com>", datetime(2027, 1, 1, tzinfo=UTC))
    message = message_from_bytes(raw, policy=policy.default)
    assert Email.parse(email.document()) == email
    assert message.get("Subject", "").strip() == email.subject
    assert [each.addr_spec for each in message["To"].addresses] == ["ada@xn--bcher-kva.example"]
    assert not {"Bcc", "X"} & set(message)
    assert raw.isascii()
    assert messages.read(raw)["automatic"]


def test_a_domain_spares_only_mail_that_stays_there():
    outbox = Outbox.parse({"name": "a", "host": "localhost", "from": "a@b.org", "no_signoff": ["*@Example.org"]})
    asked = ["Ada@example.org", "a@sub.example.org", "a@example.org.net", "eve%example.net@example.org"]
    assert list(map(outbox.needs_signoff, asked)) == [False, True, True, True]
