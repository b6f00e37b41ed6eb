"""Holds, with the key that finds them and the states that they can be in."""

from typing import Any

from sqlalchemy import (
    Boolean,
    CheckConstraint,
    Column,
    ColumnElement,
    Computed,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    and_,
    case,
    cast,
    column,
    literal,
)

from holdhub.db.tables.columns import (
    actor,
    in_workspace,
    key,
    metadata,
    one_of,
    required,
    time,
    timestamp,
)
from holdhub.db.tables.enums import (
    HoldScope,
    ReleaseCause,
    Strength,
)


def scope_keys(
    workspace_id: ColumnElement[Any], agent_id: ColumnElement[Any], session: ColumnElement[Any]
) -> dict[HoldScope, ColumnElement[str]]:
    """The value of `holds.covers` for each scope. With one key for all four, a verdict reads one index."""
    return {
        HoldScope.PLATFORM: literal(""),
        HoldScope.WORKSPACE: cast(workspace_id, Text),
        HoldScope.AGENT: cast(agent_id, Text),
        HoldScope.SESSION: cast(agent_id, Text).concat("/").concat(session),
    }


_keys = scope_keys(column("workspace_id"), column("agent_id"), column("session"))
_session_key = _keys.pop(HoldScope.SESSION)
_covers = case({scope.value: key for scope, key in _keys.items()}, value=column("scope"), else_=_session_key)

# A hold on the whole platform is filed under the workspace `platform`.
holds = Table(
    "holds",
    metadata,
    key("workspace_id"),
    key("id"),
    required("scope", Text),
    required("strength", Text),
    Column("agent_id", Uuid),
    Column("session", Text),
    required("for_item", Boolean),
    required("reason", Text),
    actor("held_by"),
    timestamp("taken_at"),
    time("released_at"),
    Column("released_by", Uuid, ForeignKey("actors.id")),
    Column("release_text", Text),
    time("expires_at"),
    required("covers", Text, Computed(_covers, persisted=True)),
    Column("release_cause", Text),
    required("for_archive", Boolean, server_default="false"),  # The stop that archiving a workspace takes.
    UniqueConstraint("id"),
    ForeignKeyConstraint(["workspace_id"], ["workspaces.id"]),
    in_workspace("agent_id", "agents"),
    one_of("scope", HoldScope),
    one_of("strength", Strength),
    one_of("release_cause", ReleaseCause),
    CheckConstraint("(agent_id IS NOT NULL) = (scope IN ('AGENT', 'SESSION'))", name="agent"),
    CheckConstraint("(session IS NOT NULL) = (scope = 'SESSION')", name="session"),
    CheckConstraint("(released_at IS NULL) = (released_by IS NULL)", name="release"),
    CheckConstraint("(released_at IS NULL) = (release_cause IS NULL)", name="cause"),
    CheckConstraint("NOT for_item OR (scope = 'SESSION' AND strength = 'SUSPENDED')", name="item"),
)

# A query that uses one of these conditions can use the partial index that has it.
_hold = holds.c
HELD = _hold.released_at.is_(None)
OPEN_ITEM = and_(_hold.for_item, HELD)
PAUSE_OR_STOP = and_(~_hold.for_item, HELD)

Index("holds_covering", _hold.covers, postgresql_where=HELD)
Index("holds_imposed", _hold.workspace_id, postgresql_where=PAUSE_OR_STOP)
Index("holds_expiring", _hold.expires_at, postgresql_where=and_(_hold.expires_at.is_not(None), HELD))
Index("holds_open_items", _hold.workspace_id, _hold.agent_id, _hold.session, postgresql_where=OPEN_ITEM)
