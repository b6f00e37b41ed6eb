"""Turns, and the idempotency keys that they were parked with."""

from typing import Any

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
    func,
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
    # Marks, which let claims skip this turn. `turns/marks.py` says what they mean.
    Column("blocked_by", Uuid),
    Column("behind_in_session", Uuid),
    Column("behind_in_key", Uuid),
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
    partial_index("turns_behind_in_session", "behind_in_session", where="behind_in_session IS NOT NULL"),
    partial_index("turns_behind_in_key", "behind_in_key", where="behind_in_key IS NOT NULL"),
    partial_index("turns_unfinished", "agent_id", "parked_at", "id", where="finished_at IS NULL"),
)


def _all_null(turn: FromClause, *columns: str) -> ColumnElement[bool]:
    """Postgres cannot tell that one such condition implies another, as it can with IS NULL.

    So a query that has one can use only the index that was made for it, whatever the statistics say.
    """
    return func.num_nonnulls(*(turn.c[name] for name in columns)) == 0


def turn_is_ready(turn: FromClause = turns) -> ColumnElement[bool]:
    """No worker has the turn, and it is not known to wait for anything."""
    return _all_null(turn, "finished_at", "lease_ends_at", "blocked_by", "behind_in_session", "behind_in_key")


def turn_is_in_session_line(turn: FromClause = turns) -> ColumnElement[bool]:
    """Later turns of its session, serial key and queue wait for it."""
    return _all_null(turn, "finished_at")


def turn_is_in_key_line(turn: FromClause = turns) -> ColumnElement[bool]:
    """Later turns of its serial key and queue wait for it, whatever their session."""
    return _all_null(turn, "finished_at", "blocked_by", "behind_in_session")


def key_line(turn: FromClause = turns) -> list[ColumnElement[Any]]:
    """What the turns of one line share. An index entry has room for one long name, so others are hashed."""
    return [turn.c.agent_id, turn.c.serial_key, func.hashtextextended(turn.c.queue, 0)]


def session_line(turn: FromClause = turns) -> list[ColumnElement[Any]]:
    return [*key_line(turn), func.hashtextextended(turn.c.session, 0)]


_turn = turns.c
_order = _turn.parked_at, _turn.id
Index("turns_ready", _turn.agent_id, _turn.queue, *_order, postgresql_where=turn_is_ready())
Index("turns_key_line", *key_line(), *_order, postgresql_where=turn_is_in_key_line())
Index("turns_session_line", *session_line(), *_order, postgresql_where=turn_is_in_session_line())

# Each use of parkTurn that had an idempotency key.
parkings = Table(
    "parkings",
    metadata,
    key("workspace_id"),
    key("agent_id"),
    Column("idempotency_key", Text, primary_key=True),
    required("fingerprint", LargeBinary),
    Column("field_checksums", Text),  # As for items.
    required("turn_id", Uuid, index=True),
    in_workspace("turn_id", "turns", ondelete="CASCADE"),
)
