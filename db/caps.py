"""The caps, which keep a runaway agent from burying the queue. They bound a count, not a rate."""

from dataclasses import dataclass
from uuid import UUID

from holdhub.db import holds
from holdhub.db.database import Transaction
from holdhub.db.errors import RateLimited
from holdhub.db.places import Place


@dataclass(frozen=True, slots=True)
class Caps:
    """Zero turns a cap off."""

    items_per_agent: int
    items_per_workspace: int
    turns_per_agent: int


async def require_room(tx: Transaction, caps: Caps, place: Place, wanted: int) -> None:
    """Refuse new items that would pass a cap. The caller holds the workspace's cap lock."""
    if not wanted:
        return
    own_cap, shared_cap, own, everyone = await tx.one(
        f"""
        SELECT caps.*, held.* FROM (
            SELECT coalesce((SELECT item_cap FROM agents WHERE id = $agent), $per_agent) AS own,
                   coalesce((SELECT item_cap FROM workspaces WHERE id = $workspace), $per_workspace) AS shared
        ) AS caps, LATERAL (
            SELECT count(*) FILTER (WHERE agent_id = $agent), count(*) FROM holds AS hold
            WHERE (own > 0 OR shared > 0) AND workspace_id = $workspace AND {holds.OPEN_ITEM}
        ) AS held
        """,
        workspace=place.workspace_id,
        agent=place.agent_id,
        per_agent=caps.items_per_agent,
        per_workspace=caps.items_per_workspace,
    )
    for holder, held, cap, setting in (
        ("agent", own, own_cap, "HUB_INBOX_ACTION_PER_AGENT or setAgentCap"),
        ("workspace", everyone, shared_cap, "HUB_INBOX_ACTION_PER_PROJECT or setWorkspaceCap"),
    ):
        if cap and held + wanted > cap:
            raise RateLimited(
                f"This {holder} has {held} open items, and its cap is {cap} ({setting}). "
                "Do not retry: wait until a person settles some."
            )


async def require_room_for_turn(tx: Transaction, caps: Caps, agent_id: UUID) -> None:
    """Likewise for one more unfinished turn."""
    if cap := caps.turns_per_agent:
        sql = "SELECT count(*) FROM turns WHERE agent_id = $agent AND finished_at IS NULL"
        if (held := await tx.value(sql, agent=agent_id)) >= cap:
            raise RateLimited(
                f"This agent has {held} unfinished turns, and its cap is {cap} (HUB_TURNS_PER_AGENT). "
                "Do not retry: finish some first."
            )
