"""Which sessions an agent has. A session is known for as long as one of its items or turns is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Select, Text, func, literal, select

from holdhub.db import tables
from holdhub.db.core import validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Queries
from holdhub.db.core.errors import Conflict
from holdhub.db.core.statements import CALLER, LIMIT, Statement, array_param, nested, param
from holdhub.db.tables.enums import Authority
from holdhub.db.tables.session_keys import INDEXED_SESSIONS, session_key
from holdhub.db.workspaces import access

_MOST_MEANT = 10
MOST_RECENT = 100
_LOOK_BACK = 1000


@dataclass(frozen=True, slots=True)
class RecentSession:
    name: str
    active_at: datetime


def _first_alike(
    agent_id: ColumnElement[Any], typed: ColumnElement[Any], start: ColumnElement[Any], *, inclusive: bool
) -> ColumnElement[str]:
    """Of the sessions that equal `typed` but for case and form, the first from `start` on, or null."""

    firsts = (
        nested(table, name)
        .where(key == session_key(agent_id, typed), name >= start if inclusive else name > start)
        .order_by(name)
        .limit(1)
        .scalar_subquery()
        for table, (key, name) in INDEXED_SESSIONS.items()
    )
    return func.least(*firsts)


def _is_known(agent_id: ColumnElement[Any], session: ColumnElement[Any]) -> ColumnElement[bool]:
    return (_first_alike(agent_id, session, session, inclusive=True) == session).is_(True)


def _select_alike() -> Select[Any, Any]:
    """One step down the index for each name, however many items have it."""
    agent_id, typed = param("agent"), param("typed", Text)
    first = _first_alike(agent_id, typed, literal(""), inclusive=True)
    alike = select(first.label("name")).cte("alike", recursive=True)
    following = _first_alike(agent_id, typed, alike.c.name, inclusive=False)
    alike = alike.union_all(select(following).where(alike.c.name.is_not(None)))
    return select(alike.c.name, _is_known(agent_id, typed)).where(alike.c.name.is_not(None)).limit(LIMIT)


_ALIKE = Statement(_select_alike())


async def resolve_unscoped(db: Queries, agent_id: UUID, typed: str) -> list[str]:
    """The sessions that this name may mean. The caller has checked that they may hold the agent."""
    rows = await db.rows(_ALIKE, agent=agent_id, typed=typed, limit=_MOST_MEANT + 1)
    if not rows or rows[0][1]:
        return [typed]
    if len(rows) > _MOST_MEANT:
        raise Conflict(
            f"Nothing was paused or stopped. No session is named exactly {typed!a}, and over {_MOST_MEANT} "
            "differ from it only in letter case or Unicode form. Give an exact name, or hold the agent."
        )
    return sorted(name for name, _ in rows)


_wanted = (
    func.unnest(array_param("agents"), array_param("sessions", Text))
    .table_valued("agent_id", "session", with_ordinality="number")
    .render_derived("wanted")
)
_agent = tables.agents.c
_may_know = nested(tables.agents, access.belongs(CALLER, _agent.workspace_id)).where(
    _agent.id == _wanted.c.agent_id
)
_KNOWN = Statement(
    select(_may_know.scalar_subquery() & _is_known(_wanted.c.agent_id, _wanted.c.session))
    .select_from(_wanted)
    .order_by(_wanted.c.number)
)


async def known(db: Queries, caller: Caller, sessions: Sequence[tuple[UUID, str]]) -> list[bool]:
    """For each agent and name, whether the agent has a session of exactly that name."""
    return await db.column(
        _KNOWN,
        caller=caller.id,
        agents=[agent_id for agent_id, _ in sessions],
        sessions=[name for _, name in sessions],
    )


_WORKSPACE_OF = Statement(
    select(_agent.workspace_id).where(
        _agent.id == param("agent"), access.belongs(CALLER, _agent.workspace_id)
    )
)
# Events find a session whose calls are all answered at once, and the other two one that has waited for long.
# Each is read by an index and only so far, however long the agent's history is. With `subject_id = $agent`, a
# planner could walk all events by their position.
_RECENT = Statement(f"""
    WITH activity (name, at) AS (
        (
            SELECT (SELECT session FROM holds WHERE id = (SELECT hold_id FROM items WHERE id = item_id)), at
            FROM events WHERE subject_id BETWEEN (SELECT $agent::uuid) AND (SELECT $agent::uuid)
            ORDER BY subject_id DESC, position DESC LIMIT (SELECT {_LOOK_BACK})
        ) UNION ALL (
            SELECT session, taken_at FROM holds
            WHERE (workspace_id, agent_id) = ($workspace, $agent) AND for_item AND released_at IS NULL
            LIMIT {_LOOK_BACK}
        ) UNION ALL (
            SELECT session, parked_at FROM turns WHERE agent_id = $agent AND finished_at IS NULL
            ORDER BY parked_at DESC LIMIT {_LOOK_BACK}
        )
    )
    SELECT name, max(at) FROM activity WHERE name IS NOT NULL
    GROUP BY name ORDER BY max(at) DESC, name LIMIT {MOST_RECENT}
""")


async def recent(db: Queries, caller: Caller, agent_id: str) -> list[RecentSession]:
    """For those who may hold them, whichever roles their items ask. The most recently active come first."""
    caller.as_person("list sessions")
    wanted = validation.identifier(agent_id, "agent")
    if (workspace_id := await db.value(_WORKSPACE_OF, agent=wanted, caller=caller.id)) is None:
        raise validation.unknown("agent")
    await access.require(db, caller, Authority.AGENTS_INHIBIT, workspace_id)
    return [RecentSession(*row) for row in await db.rows(_RECENT, workspace=workspace_id, agent=wanted)]
