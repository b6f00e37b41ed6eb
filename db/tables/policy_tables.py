"""Policies, what their limits have counted, and standing approvals."""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    CheckConstraint,
    Column,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Numeric,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
)
from sqlalchemy.dialects.postgresql import JSONB

from holdhub.db.tables.columns import (
    actor,
    in_workspace,
    key,
    metadata,
    required,
    time,
    timestamp,
    workspace_key,
)

# Every version is kept, and the highest is in force.
policies = Table(
    "policies",
    metadata,
    workspace_key(),
    Column("version", Integer, primary_key=True, autoincrement=False),
    required("id", Uuid, unique=True),  # Unlike a version, it is not used again after a restore.
    required("source", Text),
    required("rules", Text),  # JSON, as `policy/document.py` made it. It names roles by id.
    required("role_ids", JSONB),  # For the key of each role's name in the source.
    actor("saved_by"),
    timestamp("saved_at"),
)

# What each rule has allowed, in one series for the workspace and one for each agent. The totals run on, so
# the use in any span is the difference of two rows, however many lie between.
rule_uses = Table(
    "rule_uses",
    metadata,
    workspace_key(),
    Column("rule_key", Text, primary_key=True),
    key("holder_id"),
    Column("at", DateTime(timezone=True), primary_key=True),
    required("calls_before", BigInteger),
    required("calls_after", BigInteger),
    required("amount_before", Numeric),
    required("amount_after", Numeric),
)

standing_approvals = Table(
    "standing_approvals",
    metadata,
    key("workspace_id"),
    key("id"),
    required("item_id", Uuid, unique=True),  # The item that it was given with, which may be pruned since.
    required("person_id", Uuid, ForeignKey("people.id")),
    required("role_ids", ARRAY(Uuid)),  # That item's targets. It ends when the person holds none of them.
    required("agent_id", Uuid),
    required("tool", Text),
    Column("session", Text),
    Column("rule_name", Text),
    Column("same_arguments", ARRAY(Text)),  # Null: all of them.
    Column("arguments", Text),
    required("coverage", LargeBinary),  # See `policy/standing.py`.
    timestamp("given_at"),
    required("expires_at", DateTime(timezone=True)),
    required("uses_left", Integer),
    time("ended_at"),
    UniqueConstraint("id"),
    in_workspace("agent_id", "agents"),
    CheckConstraint("uses_left >= 0", name="uses"),
    Index(None, "workspace_id", "expires_at"),
)
