"""Items, whom they ask, and what became of them."""

from sqlalchemy import (
    ARRAY,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    text,
)

from holdhub.db.tables.columns import (
    in_workspace,
    key,
    metadata,
    one_of,
    partial_index,
    required,
    time,
    timestamp,
)
from holdhub.db.tables.enums import ANSWERS, ItemKind, RuleEffect

# An item has no state of its own: it is open while its hold is held.
items = Table(
    "items",
    metadata,
    key("workspace_id"),
    key("id"),
    required("hold_id", Uuid, unique=True),
    required("agent_id", Uuid),
    required("kind", Text),
    required("priority", SmallInteger),
    required("title", Text),
    Column("body", Text),
    Column("tool", Text),
    # JSON is kept as text, because jsonb reorders keys, rewrites numbers and refuses NUL.
    Column("arguments", Text),
    Column("metadata", Text),
    required("options", ARRAY(Text)),
    Column("idempotency_key", Text),
    Column("fingerprint", LargeBinary),
    Column("field_checksums", Text),  # See `core/keyed_content.py`. Null for items from before format 0014.
    required("approvals_required", SmallInteger, server_default="1"),
    Column("requested_by", Uuid, ForeignKey("people.id")),
    required("editable", Boolean, server_default="false"),
    Column("schema", Text),
    Column("rule_name", Text),
    Column("rule_effect", Text),
    Column("policy_version", Integer),
    Column("standing_id", Uuid),  # The standing approval that answered it, which may be pruned since.
    time("automatic_at"),  # When a rule or a standing approval answered it, which is when it was raised.
    time("abandoned_at"),  # When its agent stopped waiting. Set once, under the lock on its hold's row.
    CheckConstraint("approvals_required = 1 OR NOT editable", name="edit"),
    UniqueConstraint("id"),
    in_workspace("hold_id", "holds"),
    in_workspace("agent_id", "agents"),
    one_of("kind", ItemKind),
    one_of("rule_effect", RuleEffect),
    Index(
        "items_automatic",
        "workspace_id",
        "automatic_at",
        postgresql_include=["tool"],
        postgresql_where=text("automatic_at IS NOT NULL"),
    ),
    partial_index("items_abandoned", "workspace_id", where="abandoned_at IS NOT NULL"),
    partial_index(
        "items_idempotency", "agent_id", "idempotency_key", where="idempotency_key IS NOT NULL", unique=True
    ),
)

targets = Table(
    "targets",
    metadata,
    key("workspace_id"),
    key("item_id"),
    key("role_id"),
    in_workspace("item_id", "items"),
    in_workspace("role_id", "roles"),
)

# Who answered, when and with what words is stored with the release of the item's hold.
answers = Table(
    "answers",
    metadata,
    key("workspace_id"),
    key("item_id"),
    required("outcome", Text),
    Column("option", Text),
    Column("edited_arguments", Text),
    Column("data", Text),
    in_workspace("item_id", "items"),
    one_of("outcome", ANSWERS),
)

# What became of an approval. With no row it is unspent; the primary key lets it be spent or revoked once.
grants = Table(
    "grants",
    metadata,
    key("workspace_id"),
    key("item_id"),
    time("redeemed_at"),
    Column("attempt", Text),
    time("revoked_at"),
    Column("revoked_by", Uuid, ForeignKey("actors.id")),
    time("reported_at"),
    Column("succeeded", Boolean),
    Column("text", Text),  # Why it was revoked, or how the run went.
    ForeignKeyConstraint(["workspace_id", "item_id"], ["answers.workspace_id", "answers.item_id"]),
    CheckConstraint("(redeemed_at IS NULL) != (revoked_at IS NULL)", name="spent_or_revoked"),
    CheckConstraint("reported_at IS NULL OR redeemed_at IS NOT NULL", name="report"),
)

# Approvals of an item that needs several. The primary key counts a person once.
votes = Table(
    "votes",
    metadata,
    key("workspace_id"),
    key("item_id"),
    Column("person_id", Uuid, ForeignKey("people.id"), primary_key=True, index=True),
    timestamp("at"),
    in_workspace("item_id", "items"),
)

# Steps that have not come due. Firing one deletes it.
escalations = Table(
    "escalations",
    metadata,
    key("workspace_id"),
    key("item_id"),
    Column("step", SmallInteger, primary_key=True),
    required("due_at", DateTime(timezone=True), index=True),
    required("role_ids", ARRAY(Uuid)),
    in_workspace("item_id", "items"),
)
