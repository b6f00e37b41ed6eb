"""Turns, and the idempotency keys that they were parked with."""

from sqlalchemy import (
    ARRAY,
    CheckConstraint,
    Column,
    ColumnElement,
    FromClause,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    and_,
)

from holdhub.db.tables.columns import in_workspace, key, metadata, partial_index, required, time, timestamp

turns = Table(
    "turns",
    metadata,
    key("workspace_id"),
    key("id"),
    required("agent_id", Uuid),
    required("session", Text),
    required("queue", Text),
    required("serial_key", Text),
    required("state", LargeBinary),
    required("item_ids", ARRAY(Uuid)),
    timestamp("parked_at"),
    required("attempt", Integer),
    # Only a hint, which lets claims skip this turn. Each claim still checks the holds.
    Column("blocked_by", Uuid),
    Column("lease_hash", LargeBinary),
    time("lease_ends_at"),
    time("finished_at"),
    Column("error", Text),
    in_workspace("agent_id", "agents"),
    UniqueConstraint("id"),
    in_workspace("blocked_by", "holds"),
    CheckConstraint("finished_at IS NULL OR lease_ends_at IS NULL", name="lease"),
    partial_index("turns_running", "agent_id", "serial_key", where="lease_ends_at IS NOT NULL", unique=True),
    partial_index("turns_lease", "lease_hash", where="lease_hash IS NOT NULL", unique=True),
    partial_index("turns_lapsing", "lease_ends_at", where="lease_ends_at IS NOT NULL"),
    partial_index("turns_blocked", "blocked_by", where="blocked_by IS NOT NULL"),
    partial_index("turns_unfinished", "agent_id", "parked_at", "id", where="finished_at IS NULL"),
)


def turn_is_ready(turn: FromClause = turns) -> ColumnElement[bool]:
    """No worker has the turn, and no hold is known to block it."""
    return and_(turn.c.finished_at.is_(None), turn.c.lease_ends_at.is_(None), turn.c.blocked_by.is_(None))


_turn = turns.c
Index("turns_ready", _turn.agent_id, _turn.queue, _turn.parked_at, postgresql_where=turn_is_ready())
Index(
    "turns_ready_by_key", _turn.agent_id, _turn.serial_key, _turn.parked_at, postgresql_where=turn_is_ready()
)
Index("turns_ready_by_session", _turn.agent_id, _turn.session, postgresql_where=turn_is_ready())

# Each use of parkTurn that had an idempotency key.
parkings = Table(
    "parkings",
    metadata,
    key("workspace_id"),
    key("agent_id"),
    Column("idempotency_key", Text, primary_key=True),
    required("fingerprint", LargeBinary),
    required("turn_id", Uuid, index=True),
    in_workspace("turn_id", "turns", ondelete="CASCADE"),
)
