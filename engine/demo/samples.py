"""What the demo's made-up shop is sent, in the shapes that the real senders use."""

from datetime import UTC, datetime
from typing import Any

Document = dict[str, Any]

_REPOSITORY = {"name": "shop", "full_name": "example/shop"}
_COMMIT = "3f2a9c1d5e7b4a6c8d0e1f2a3b4c5d6e7f8a9b0c"
_DIFF = """\
diff --git a/basket.py b/basket.py
--- a/basket.py
+++ b/basket.py
@@ -1,2 +1,2 @@
 def total(lines):
-    return sum(line.cents for line in lines)
+    return sum(line.cents * line.quantity for line in lines)
"""

READS: dict[str, Document] = {
    "api.github.com": {
        "/orgs/*/issues": [],
        "/repos/*/pulls/*": _DIFF,
        "/repos/*/actions/runs": {"total_count": 1, "workflow_runs": [{"id": 9001, "name": "Tests"}]},
        "/repos/*/releases/latest": {"tag_name": "v2.4.0"},
    }
}

MAIL = [
    b"From: Example Cafe <cafe@example.com>\r\n"
    b"To: help@example.com\r\n"
    b"Subject: When will order 1042 ship?\r\n"
    b"Message-ID: <order-1042@example.com>\r\n\r\n"
    b"We ordered cups this morning. When will they ship, and can we track them?\r\n"
]

FEED = """<rss version="2.0"><channel><title>Trade news</title>
<item><title>Parcel rates rise by 4% in March</title><link>https://example.com/news/parcels</link></item>
<item><title>New labels for compostable cups</title><link>https://example.com/news/labels</link></item>
<item><title>Paper prices hold steady</title><link>https://example.com/news/paper</link></item>
</channel></rss>"""

STOCK = """\
id,name,cents,in_stock
CUP-8,Paper cups,1250,340
LID-8,Cup lids,640,410
BAG-M,Carrier bags,1890,95
"""

VENDORS_FILE = """\
sku,name,price,in_stock
CUP-8,Paper cups,12.50,310
LID-8,Cup lids,64.00,380
BAG-M,Carrier bags,19.20,140
NAP-2,Napkins,4.80,600
"""

LOG_LINES = [
    {"service": "checkout", "level": "error", "message": f"The tax service timed out for order {order}"}
    for order in (1042, 1043, 1047)
]


def deal(trade: str, stage: str, cents: int) -> Document:
    return lead(trade) | {"stage": stage, "cents": cents, "currency": "usd"}


def lead(trade: str) -> Document:
    return {"company": f"Example {trade.title()}", "email": f"{trade.replace(' ', '-')}@example.com"}


def payment(deal_id: str, cents: int) -> Document:
    amounts = {"amount": cents, "amount_received": cents, "currency": "usd"}
    intent = {"id": f"pi_{deal_id}", "object": "payment_intent", "status": "succeeded", **amounts}
    event = {"id": f"evt_{deal_id}", "object": "event", "type": "payment_intent.succeeded", "livemode": False}
    return event | {"data": {"object": intent | {"metadata": {"deal_id": deal_id}}}}


def issue(action: str, number: int, title: str, body: str | None) -> Document:
    fields = _item("issues", number, title, body) | {"state": "closed" if action == "closed" else "open"}
    return {"action": action, "repository": _REPOSITORY, "issue": fields}


def pull_request() -> Document:
    fields = _item("pull", 14, "Count quantities in the basket's total", "Two of an item cost the same as one.")
    fields |= {"state": "open", "draft": False, "labels": [{"name": "babysit"}], "head": {"sha": _COMMIT}}
    return {"action": "opened", "repository": _REPOSITORY, "pull_request": fields}


def failed_checks() -> Document:
    app = {"slug": "github-actions", "name": "GitHub Actions"}
    suite = {"id": 501, "app": app, "head_sha": _COMMIT, "status": "completed", "conclusion": "failure"}
    return {"action": "completed", "repository": _REPOSITORY, "check_suite": suite}


def alert() -> Document:
    labels = {"alertname": "CertificateExpiring", "severity": "warning", "team": "platform"}
    firing = {"status": "firing", "fingerprint": "c41d7e2a90b3f586", "startsAt": _now(), "labels": labels}
    summary = "The certificate of shop.example.com ends in 20 days."
    return {"version": "4", "status": "firing", "alerts": [firing | {"annotations": {"summary": summary}}]}


def _item(kind: str, number: int, title: str, body: str | None) -> Document:
    where = {"number": number, "html_url": f"https://git.example.com/example/shop/{kind}/{number}"}
    return where | {"title": title, "body": body, "user": {"login": "example"}, "updated_at": _now()}


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
