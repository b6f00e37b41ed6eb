"""The caps, which keep a runaway agent from burying the queue. They bound a count, not a rate."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Integer, Select, any_, func, select, union_all

from holdhub.db import tables
from holdhub.db.core.database import Transaction
from holdhub.db.core.errors import RateLimited
from holdhub.db.core.statements import WORKSPACE, Statement, array_param, nested, param
from holdhub.db.tables.hold_tables import OPEN_ITEM


@dataclass(frozen=True, slots=True)
class Caps:
    """Zero turns a cap off."""

    items_per_agent: int
    items_per_workspace: int
    turns_per_agent: int


@dataclass(slots=True)
class _Count:
    holder: str
    setting: str
    cap: int
    held: int


@dataclass(frozen=True, slots=True)
class Usage:
    """The open items of a workspace and of some of its agents. It is exact while the cap's lock is held."""

    workspace: _Count
    agents: dict[UUID, _Count]

    def add(self, agent_id: UUID, wanted: int) -> None:
        """Count new items, or refuse them all if they would pass a cap."""
        counts = self.agents[agent_id], self.workspace
        for count in counts:
            if wanted and count.cap and count.held + wanted > count.cap:
                raise RateLimited(
                    f"This {count.holder} has {count.held} open items, and its cap is {count.cap} "
                    f"({count.setting}). Do not retry: wait until a person settles some."
                )
        for count in counts:
            count.held += wanted


def _usage_of(holder: Any, default_cap: str, *its_holds: ColumnElement[bool]) -> Select[Any, Any, Any]:
    cap = func.coalesce(holder.item_cap, param(default_cap, Integer))
    held = nested(tables.holds, func.count()).where(
        cap > 0, _hold.workspace_id == WORKSPACE, OPEN_ITEM, *its_holds
    )
    return select(holder.id, cap.label("cap"), held.label("held"))


_hold, _workspace, _agent = tables.holds.c, tables.workspaces.c, tables.agents.c
_counts = union_all(
    _usage_of(_workspace, "per_workspace").where(_workspace.id == WORKSPACE),
    _usage_of(_agent, "per_agent", _hold.agent_id == _agent.id).where(
        _agent.id == any_(array_param("agents"))
    ),
).subquery("counts")
# For `usage_from`: of `$workspace` and `$agents`, whose default caps are `$per_workspace` and `$per_agent`.
USAGE_JSON = select(
    func.json_object_agg(_counts.c.id, func.json_build_array(_counts.c.cap, _counts.c.held))
).scalar_subquery()


def usage_from(found: dict[str, tuple[int, int]], workspace_id: UUID, agent_ids: Collection[UUID]) -> Usage:
    return Usage(
        _Count("workspace", "HUB_INBOX_ACTION_PER_PROJECT or setWorkspaceCap", *found[str(workspace_id)]),
        {
            agent: _Count("agent", "HUB_INBOX_ACTION_PER_AGENT or setAgentCap", *found[str(agent)])
            for agent in agent_ids
        },
    )


_UNFINISHED_TURNS = Statement("SELECT count(*) FROM turns WHERE agent_id = $agent AND finished_at IS NULL")


async def require_room_for_turn(tx: Transaction, caps: Caps, agent_id: UUID) -> None:
    """Refuse one more unfinished turn if it would pass the cap. The caller holds the cap's lock."""
    cap = caps.turns_per_agent
    if cap and (held := await tx.value(_UNFINISHED_TURNS, agent=agent_id)) >= cap:
        raise RateLimited(
            f"This agent has {held} unfinished turns, and its cap is {cap} (HUB_TURNS_PER_AGENT). "
            "Do not retry: finish some first."
        )
