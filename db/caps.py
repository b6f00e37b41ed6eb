"""The caps, which keep a runaway agent from burying the queue. They bound a count, not a rate."""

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


async def require_room(tx: Transaction, caps: Caps, workspace_id: UUID, agent_id: UUID, wanted: int) -> None:
    """Refuse new items that would pass a cap. The caller holds the workspace's cap lock."""
    if not (caps.items_per_agent or caps.items_per_workspace):
        return
    own, everyone = await tx.one(
        f"""
        SELECT count(*) FILTER (WHERE agent_id = $agent), count(*)
        FROM holds AS hold WHERE workspace_id = $workspace AND {holds.OPEN_ITEM}
        """,
        workspace=workspace_id,
        agent=agent_id,
    )
    for holder, held, cap, setting in (
        ("agent", own, caps.items_per_agent, "HUB_INBOX_ACTION_PER_AGENT"),
        ("workspace", everyone, caps.items_per_workspace, "HUB_INBOX_ACTION_PER_PROJECT"),
    ):
        if cap and held + wanted > cap:
            raise RateLimited(
                f"This {holder} has {held} open items, and its cap is {cap} ({setting}). "
                "Do not retry: wait until a person settles some."
            )
