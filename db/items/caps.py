"""The caps, which keep a runaway agent from burying the queue. They bound a count, not a rate."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from holdhub.db import holds
from holdhub.db.database import Transaction
from holdhub.db.errors import RateLimited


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
class Room:
    """The open items of a workspace and of some of its agents. It holds while the cap's lock does."""

    workspace: _Count
    agents: dict[UUID, _Count]

    def take(self, agent_id: UUID, wanted: int) -> None:
        """Count new items in, or refuse them all if they would pass a cap."""
        counts = self.agents[agent_id], self.workspace
        for count in counts:
            if wanted and count.cap and count.held + wanted > count.cap:
                raise RateLimited(
                    f"This {count.holder} has {count.held} open items, and its cap is {count.cap} "
                    f"({count.setting}). Do not retry: wait until a person settles some."
                )
        for count in counts:
            count.held += wanted


async def room(tx: Transaction, caps: Caps, workspace_id: UUID, agent_ids: Collection[UUID]) -> Room:
    def counted(condition: str) -> str:
        return f"(SELECT count(*) FROM holds AS hold WHERE cap > 0 AND {condition} AND {holds.OPEN_ITEM})"

    rows = await tx.rows(
        f"""
        SELECT id, cap, {counted("workspace_id = $workspace")} AS held
        FROM workspaces, coalesce(item_cap, $per_workspace) AS cap WHERE id = $workspace
        UNION ALL SELECT id, cap, {counted("(workspace_id, agent_id) = ($workspace, agents.id)")}
        FROM agents, coalesce(item_cap, $per_agent) AS cap WHERE id = ANY($agents)
        """,
        workspace=workspace_id,
        agents=list(agent_ids),
        per_agent=caps.items_per_agent,
        per_workspace=caps.items_per_workspace,
    )
    found = {row["id"]: (row["cap"], row["held"]) for row in rows}
    return Room(
        _Count("workspace", "HUB_INBOX_ACTION_PER_PROJECT or setWorkspaceCap", *found[workspace_id]),
        {
            agent: _Count("agent", "HUB_INBOX_ACTION_PER_AGENT or setAgentCap", *found[agent])
            for agent in agent_ids
        },
    )


async def require_room_for_turn(tx: Transaction, caps: Caps, agent_id: UUID) -> None:
    """Refuse one more unfinished turn if it would pass the cap. The caller holds the cap's lock."""
    if cap := caps.turns_per_agent:
        sql = "SELECT count(*) FROM turns WHERE agent_id = $agent AND finished_at IS NULL"
        if (held := await tx.value(sql, agent=agent_id)) >= cap:
            raise RateLimited(
                f"This agent has {held} unfinished turns, and its cap is {cap} (HUB_TURNS_PER_AGENT). "
                "Do not retry: finish some first."
            )
