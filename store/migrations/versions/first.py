"""The first format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "account",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("about", sa.String, nullable=False),
        sa.Column("permissions", sa.String, nullable=False),
        sa.Column("secrets", sa.String, nullable=False),
        sa.Column("roles", sa.String, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "approval",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("declaration", sa.BigInteger, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("rule", sa.String, nullable=False),
        sa.Column("granter", sa.String, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("uses", sa.Integer, nullable=False),
        sa.Column("uses_that_day", sa.Integer, nullable=False),
        sa.Column("used_at", sa.DateTime),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("why_ended", sa.String),
        sa.CheckConstraint("status IN ('active', 'revoked', 'expired', 'lapsed')", name="known_status"),
    )
    op.create_table(
        "batch",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("count", sa.Integer, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("first", sa.BigInteger, nullable=False),
        sa.Column("declaration", sa.BigInteger, nullable=False),
        sa.Column("chain", sa.String),
        sa.Column("root", sa.BigInteger),
        sa.Column("opened_at", sa.DateTime),
        sa.Column("due_at", sa.DateTime),
    )
    op.create_table(
        "batched",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("batch", sa.String, nullable=False),
        sa.Column("first", sa.BigInteger, nullable=False),
        sa.Column("event", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "bookmark",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("place", sa.String, nullable=False),
    )
    op.create_table(
        "bundle",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("package", sa.String, nullable=False),
        sa.Column("archive", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "channel",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("declaration", sa.String, nullable=False),
        sa.Column("sealed_url", sa.LargeBinary, nullable=False),
        sa.Column("service", sa.String, nullable=False),
        sa.Column("saved_at", sa.DateTime, nullable=False),
        sa.Column("cursor", sa.BigInteger, nullable=False),
        sa.Column("due_at", sa.DateTime),
        sa.Column("last_told_at", sa.DateTime),
        sa.Column("last_success_at", sa.DateTime),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("last_error", sa.String),
        sa.Column("last_error_at", sa.DateTime),
    )
    op.create_table(
        "chore",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("node", sa.String),
    )
    op.create_table(
        "claim",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("package", sa.String, nullable=False),
        sa.Column("document", sa.String, nullable=False),
        sa.Column("applied_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "collection",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("description", sa.String, nullable=False),
        sa.Column("json_schema", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "consent",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("secret", sa.String, nullable=False),
        sa.Column("terms", sa.String, nullable=False),
        sa.Column("person", sa.String, nullable=False),
        sa.Column("sealed_verifier", sa.LargeBinary, nullable=False),
        sa.Column("until", sa.DateTime, nullable=False),
    )
    op.create_table(
        "credential",
        sa.Column("hash", sa.String, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("actor", sa.String, nullable=False),
        sa.Column("parent", sa.String),
        sa.Column("person", sa.String),
        sa.Column("account", sa.String),
        sa.Column("permissions", sa.String),
        sa.Column("roles", sa.String),
        sa.Column("browser", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("expires_at", sa.DateTime),
        sa.Column("used_at", sa.DateTime),
    )
    op.create_table(
        "declaration",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("document", sa.String),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("actor", sa.String, nullable=False),
    )
    op.create_table(
        "effect",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("task", sa.BigInteger, nullable=False),
        sa.Column("step", sa.String, nullable=False),
        sa.Column("op", sa.String, nullable=False),
        sa.Column("by_model", sa.Boolean, nullable=False),
        sa.Column("request", sa.String, nullable=False),
        sa.Column("host", sa.String),
        sa.Column("secret", sa.String),
        sa.Column("idempotency_key", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("abandoned", sa.Boolean, nullable=False),
        sa.Column("superseded", sa.Boolean, nullable=False),
        sa.Column("approver", sa.String),
        sa.Column("approval", sa.BigInteger),
        sa.Column("granter", sa.String),
        sa.Column("edited", sa.String),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("outcome", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("first_sent_at", sa.DateTime),
        sa.Column("last_sent_at", sa.DateTime),
        sa.Column("ended_at", sa.DateTime),
        sa.CheckConstraint(
            "status IN ('waiting', 'ready', 'sending', 'sent', 'failed', 'unknown', 'rejected', 'cancelled')",
            name="known_status",
        ),
    )
    op.create_table(
        "event",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("topic", sa.String, nullable=False),
        sa.Column("source", sa.String, nullable=False),
        sa.Column("actor", sa.String, nullable=False),
        sa.Column("agent", sa.String),
        sa.Column("subscriber", sa.String),
        sa.Column("task", sa.BigInteger),
        sa.Column("run", sa.Integer),
        sa.Column("step", sa.String),
        sa.Column("title", sa.String),
        sa.Column("detail", sa.String),
        sa.Column("body", sa.LargeBinary),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("body_before", sa.LargeBinary),
        sa.Column("routing", sa.BigInteger),
        sa.Column("verdicts", sa.String),
    )
    op.create_table(
        "folder",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("document", sa.String, nullable=False),
        sa.Column("version", sa.String, nullable=False),
        sa.Column("saved_at", sa.DateTime, nullable=False),
        sa.Column("seen_as", sa.String),
        sa.Column("devices", sa.String, nullable=False),
        sa.Column("conditions", sa.String, nullable=False),
        sa.Column("files", sa.Integer, nullable=False),
        sa.Column("settling", sa.Integer, nullable=False),
        sa.Column("scanned_at", sa.DateTime),
    )
    op.create_table(
        "health",
        sa.Column("agent", sa.String, primary_key=True),
        sa.Column("word", sa.String, nullable=False),
    )
    op.create_table(
        "heartbeat",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("sealed_url", sa.LargeBinary, nullable=False),
        sa.Column("every", sa.String, nullable=False),
        sa.Column("next_at", sa.DateTime, nullable=False),
        sa.Column("last_at", sa.DateTime),
        sa.Column("last_error", sa.String),
    )
    op.create_table(
        "highest",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("number", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "ingress",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("scheme", sa.String, nullable=False),
        sa.Column("sealed_secret", sa.LargeBinary),
        sa.Column("sealed_retiring", sa.LargeBinary),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("accepted_at", sa.DateTime),
        sa.Column("refused_at", sa.DateTime),
        sa.Column("refusal", sa.String),
        sa.Column("refused_in_a_row", sa.Integer, nullable=False),
    )
    op.create_table(
        "installation",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("key_proof", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "invitedgroup",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("roles", sa.String, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "layout",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("columns", sa.String, nullable=False),
    )
    op.create_table(
        "lookout",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("declaration", sa.String, nullable=False),
        sa.Column("sealed_password", sa.LargeBinary),
        sa.Column("version", sa.String, nullable=False),
        sa.Column("saved_at", sa.DateTime, nullable=False),
        sa.Column("next_at", sa.DateTime),
        sa.Column("held_until", sa.DateTime),
        sa.Column("last_success_at", sa.DateTime),
        sa.Column("last_error", sa.String),
        sa.Column("last_error_at", sa.DateTime),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("events", sa.BigInteger, nullable=False),
        sa.Column("left_out", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "loss",
        sa.Column("topic", sa.String, primary_key=True),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("why", sa.String, nullable=False),
    )
    op.create_table(
        "mcpserver",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("declaration", sa.String, nullable=False),
        sa.Column("sealed_env", sa.LargeBinary, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "message",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("thread", sa.String),
        sa.Column("author", sa.String, nullable=False),
        sa.Column("text", sa.String, nullable=False),
        sa.Column("task", sa.BigInteger),
        sa.Column("signoff", sa.BigInteger),
        sa.Column("time", sa.DateTime, nullable=False),
    )
    op.create_table(
        "missed",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("subscriber", sa.String, nullable=False),
        sa.Column("event", sa.BigInteger, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
    )
    op.create_table(
        "mount",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("url", sa.String, nullable=False),
        sa.Column("sealed_key", sa.LargeBinary, nullable=False),
        sa.Column("cursor", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("why", sa.String),
        sa.Column("since", sa.DateTime, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.CheckConstraint("state IN ('ok', 'unreachable', 'revoked')", name="known_state"),
    )
    op.create_table(
        "node",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("url", sa.String, nullable=False),
        sa.Column("version", sa.String, nullable=False),
        sa.Column("roles", sa.String, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("seen_at", sa.DateTime),
        sa.Column("report", sa.String),
    )
    op.create_table(
        "note",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("address", sa.String, nullable=False, unique=True),
        sa.Column("domain", sa.String, nullable=False),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("text", sa.String, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.Column("updated_by", sa.String, nullable=False),
    )
    op.create_table(
        "notebookpage",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("document", sa.String, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.Column("updated_by", sa.String, nullable=False),
    )
    op.create_table(
        "once",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("holder", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "outbox",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("declaration", sa.String, nullable=False),
        sa.Column("sealed_password", sa.LargeBinary),
        sa.Column("saved_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "pace",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("sends", sa.String, nullable=False),
    )
    op.create_table(
        "package",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("running", sa.String),
        sa.Column("latest", sa.String),
        sa.Column("faults", sa.String, nullable=False),
        sa.Column("past", sa.String, nullable=False),
        sa.Column("copies", sa.String, nullable=False),
    )
    op.create_table(
        "person",
        sa.Column("email", sa.String, primary_key=True),
        sa.Column("roles", sa.String, nullable=False),
        sa.Column("groups", sa.String, nullable=False),
        sa.Column("subject", sa.String),
        sa.Column("vouched_at", sa.DateTime),
        sa.Column("invited_by", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("signed_in_at", sa.DateTime),
    )
    op.create_table(
        "provider",
        sa.Column("issuer", sa.String, primary_key=True),
        sa.Column("title", sa.String, nullable=False),
        sa.Column("client_id", sa.String, nullable=False),
        sa.Column("sealed_secret", sa.LargeBinary, nullable=False),
        sa.Column("scopes", sa.String, nullable=False),
        sa.Column("groups_claim", sa.String, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "record",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("key", sa.String, nullable=False, unique=True),
        sa.Column("collection", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("data", sa.String, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.Column("updated_by", sa.String, nullable=False),
    )
    op.create_table(
        "repository",
        sa.Column("package", sa.String, primary_key=True),
        sa.Column("sealed_url", sa.LargeBinary, nullable=False),
        sa.Column("ref", sa.String),
        sa.Column("revision", sa.String, nullable=False),
        sa.Column("fetched_at", sa.DateTime, nullable=False),
        sa.Column("tried_at", sa.DateTime, nullable=False),
        sa.Column("error", sa.String),
    )
    op.create_table(
        "reservation",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("node", sa.String, nullable=False),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("tokens", sa.BigInteger, nullable=False),
        sa.Column("cost", sa.Double, nullable=False),
    )
    op.create_table(
        "rest",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("until", sa.DateTime, nullable=False),
    )
    op.create_table(
        "restoration",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("mark", sa.String, nullable=False),
        sa.Column("taken_at", sa.DateTime, nullable=False),
        sa.Column("last_event", sa.BigInteger, nullable=False),
        sa.Column("found_late", sa.String),
        sa.Column("resumed_at", sa.DateTime),
        sa.Column("moved", sa.Boolean, nullable=False),
    )
    op.create_table(
        "retention",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("age", sa.String),
        sa.Column("expired_before", sa.DateTime),
        sa.Column("deleted", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "revision",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("note", sa.BigInteger, nullable=False),
        sa.Column("domain", sa.String, nullable=False),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("text", sa.String),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("actor", sa.String, nullable=False),
        sa.Column("task", sa.BigInteger),
    )
    op.create_table(
        "role",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("about", sa.String, nullable=False),
        sa.Column("permissions", sa.String, nullable=False),
    )
    op.create_table(
        "rounds",
        sa.Column("root", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("returns", sa.Integer, nullable=False),
        sa.Column("stopped", sa.String),
    )
    op.create_table(
        "savedmodel",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("document", sa.String, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "schedule",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("timing", sa.String, nullable=False),
        sa.Column("next_at", sa.DateTime),
    )
    op.create_table(
        "secret",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("sealed_value", sa.LargeBinary, nullable=False),
        sa.Column("hosts", sa.String, nullable=False),
        sa.Column("header", sa.String),
        sa.Column("query", sa.String),
        sa.Column("path", sa.String),
        sa.Column("oauth", sa.String),
        sa.Column("why_dead", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.Column("updated_by", sa.String),
        sa.Column("rotated_at", sa.DateTime),
        sa.Column("rotated_by", sa.String),
    )
    op.create_table(
        "seen",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("lookout", sa.String, nullable=False),
        sa.Column("fingerprint", sa.String, nullable=False),
    )
    op.create_table(
        "seenfile",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("folder", sa.String, nullable=False),
        sa.Column("path", sa.String, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("modified_ns", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "share",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("collection", sa.String, nullable=False),
        sa.Column("hash", sa.String, nullable=False),
        sa.Column("after", sa.BigInteger, nullable=False),
        sa.Column("end", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("used_at", sa.DateTime),
    )
    op.create_table(
        "shelvedsecret",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "signoff",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("task", sa.BigInteger, nullable=False),
        sa.Column("step", sa.String, nullable=False),
        sa.Column("op", sa.String, nullable=False),
        sa.Column("effect", sa.BigInteger),
        sa.Column("by_model", sa.Boolean, nullable=False),
        sa.Column("thread", sa.String),
        sa.Column("title", sa.String, nullable=False),
        sa.Column("why", sa.String, nullable=False),
        sa.Column("request", sa.String, nullable=False),
        sa.Column("draft", sa.String),
        sa.Column("role", sa.String),
        sa.Column("people", sa.Integer, nullable=False),
        sa.Column("approvals", sa.String),
        sa.Column("claimed_by", sa.String),
        sa.Column("claimed_until", sa.DateTime),
        sa.Column("expires_at", sa.DateTime),
        sa.Column("on_expiry", sa.String),
        sa.Column("value", sa.String),
        sa.Column("outcome", sa.String),
        sa.Column("reason", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("decided_at", sa.DateTime),
        sa.Column("decided_by", sa.String),
        sa.CheckConstraint(
            "(status IN ('approved', 'rejected', 'returned', 'answered', 'settled', 'expired', 'cancelled')) = "
            "(decided_by IS NOT NULL)",
            name="decided_says_who",
        ),
        sa.CheckConstraint(
            "status IN ('open', 'approved', 'rejected', 'returned', 'answered', 'settled', 'expired', 'cancelled')",
            name="known_status",
        ),
    )
    op.create_table(
        "spend",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("day", sa.String, nullable=False),
        sa.Column("calls", sa.Integer, nullable=False),
        sa.Column("unpriced_calls", sa.Integer, nullable=False),
        sa.Column("tokens_in", sa.BigInteger, nullable=False),
        sa.Column("tokens_out", sa.BigInteger, nullable=False),
        sa.Column("cost", sa.Double),
    )
    op.create_table(
        "stage",
        sa.Column("mark", sa.String, nullable=False),
    )
    op.create_table(
        "step",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("task", sa.BigInteger, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("op", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("input", sa.String),
        sa.Column("mark", sa.String),
        sa.Column("result", sa.String),
        sa.Column("error", sa.String),
        sa.Column("log", sa.String),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("due_at", sa.DateTime),
        sa.Column("tokens_in", sa.BigInteger),
        sa.Column("tokens_out", sa.BigInteger),
        sa.Column("cost", sa.Double),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.CheckConstraint("status IN ('done', 'skipped', 'excused', 'waiting', 'failed')", name="known_status"),
    )
    op.create_table(
        "stream",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("declaration", sa.String, nullable=False),
        sa.Column("sealed_password", sa.LargeBinary),
        sa.Column("version", sa.String, nullable=False),
        sa.Column("saved_at", sa.DateTime, nullable=False),
        sa.Column("consumer", sa.String),
        sa.Column("since", sa.DateTime),
        sa.Column("reports", sa.String, nullable=False),
        sa.Column("events", sa.BigInteger, nullable=False),
        sa.Column("left_out", sa.BigInteger, nullable=False),
        sa.Column("last_loss", sa.String),
        sa.Column("last_loss_at", sa.DateTime),
    )
    op.create_table(
        "switch",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("since", sa.DateTime, nullable=False),
    )
    op.create_table(
        "task",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("subscriber", sa.String, nullable=False),
        sa.Column("declaration", sa.BigInteger, nullable=False),
        sa.Column("event", sa.BigInteger, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("batch", sa.Integer),
        sa.Column("records", sa.String),
        sa.Column("chain", sa.String),
        sa.Column("root", sa.BigInteger),
        sa.Column("title", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("thread", sa.String),
        sa.Column("waiting_for", sa.String),
        sa.Column("wake_at", sa.DateTime),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("node", sa.String),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("nudged", sa.Boolean, nullable=False),
        sa.Column("called_off", sa.String),
        sa.Column("awaited_by", sa.BigInteger),
        sa.Column("tokens", sa.BigInteger),
        sa.Column("cost", sa.Double),
        sa.Column("result", sa.String),
        sa.Column("error", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("active_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
        sa.CheckConstraint("(status IN ('blocked')) = (waiting_for IS NOT NULL)", name="blocked_says_why"),
        sa.CheckConstraint(
            "(status IN ('done', 'failed', 'cancelled')) = (finished_at IS NOT NULL)", name="finished_says_when"
        ),
        sa.CheckConstraint(
            "status IN ('ready', 'running', 'blocked', 'done', 'failed', 'cancelled')", name="known_status"
        ),
    )
    op.create_table(
        "topic",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("description", sa.String, nullable=False),
        sa.Column("json_schema", sa.String),
    )
    op.create_table(
        "trace",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("what", sa.String, nullable=False),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("subscriber", sa.String, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.CheckConstraint("what IN ('active', 'failed', 'done', 'slot_taken', 'slot_missed')", name="known_what"),
    )
    op.create_table(
        "turn",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("changed", sa.String, nullable=False),
    )
    op.create_table(
        "wait",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("task", sa.BigInteger, nullable=False),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("pattern", sa.String, nullable=False),
        sa.Column("conditions", sa.String, nullable=False),
        sa.Column("due_at", sa.DateTime),
        sa.Column("first_unread", sa.BigInteger),
        sa.Column("last_unread", sa.BigInteger),
        sa.Column("is_over", sa.Boolean, nullable=False),
    )
    op.create_table(
        "waiter",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("task", sa.BigInteger, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.create_index("batched_by_first", "batched", ["first"])
        op.create_index("effect_by_task", "effect", ["task"])
        op.create_index("event_by_agent", "event", ["agent", "id"])
        op.create_index("event_by_task", "event", ["task"])
        op.create_index("event_by_topic", "event", ["topic", "id"])
        op.create_index("message_by_thread", "message", ["agent", "thread", "id"])
        op.create_index("missed_by_agent", "missed", ["agent", "id"])
        op.create_index("note_by_domain", "note", ["domain", "id"])
        op.create_index("record_by_collection", "record", ["collection", "id"])
        op.create_index("revision_by_domain", "revision", ["domain", "id"])
        op.create_index("revision_by_key", "revision", ["domain", "key", "id"])
        op.create_index("seen_by_lookout", "seen", ["lookout"])
        op.create_index("signoff_by_task", "signoff", ["task"])
        op.create_index("signoff_open", "signoff", ["agent"], postgresql_where=sa.text("status = 'open'"))
        op.create_index("step_by_task", "step", ["task"])
        op.create_index("task_by_agent", "task", ["agent", "id"])
        op.create_index("task_by_event", "task", ["event"])
        op.create_index("task_by_node", "task", ["node"], postgresql_where=sa.text("node IS NOT NULL"))
        op.create_index("task_by_root", "task", ["root"], postgresql_where=sa.text("root IS NOT NULL"))
        op.create_index("task_not_done", "task", ["event"], postgresql_where=sa.text("status <> 'done'"))
        op.create_index("task_unfinished", "task", ["agent"], postgresql_where=sa.text("finished_at IS NULL"))
