"""What operators do with workspaces: list, create, archive and restore them, and set their caps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID, uuid4

from holdhub.db import (
    access,
    accounts,
    agents,
    grants,
    holds,
    inputs,
    items,
    locks,
    members,
    paging,
    roles,
    topics,
    workspaces,
)
from holdhub.db.actors import Caller
from holdhub.db.agents import Agent
from holdhub.db.database import Database, Queries, Transaction
from holdhub.db.errors import Conflict, InvalidInput
from holdhub.db.holds import Scope, Strength
from holdhub.db.journal import Audience
from holdhub.db.paging import Page
from holdhub.db.workspaces import Workspace

ARCHIVED = "The workspace is archived."


@dataclass(frozen=True, slots=True)
class Standing:
    archived_at: datetime | None
    cap: int | None


async def standings(db: Queries, _: Caller, ids: Sequence[UUID]) -> list[Standing]:
    rows = await db.rows("SELECT id, archived_at, item_cap FROM workspaces WHERE id = ANY($ids)", ids=ids)
    found = {row["id"]: Standing(row["archived_at"], row["item_cap"]) for row in rows}
    return [found[workspace_id] for workspace_id in ids]


async def page(db: Database, caller: Caller, first: int, after: str | None) -> Page[Workspace]:
    await access.require_operator(db, caller)
    (slug,) = paging.position(after, "workspaces", str) if after else ("",)
    return paging.page(
        await workspaces.select(
            db, "slug > $slug ORDER BY slug LIMIT $limit", slug=slug, limit=paging.limit(first)
        ),
        first,
        lambda workspace: paging.cursor("workspaces", workspace.slug),
        lambda: db.value("SELECT count(*) FROM workspaces"),
    )


async def create(
    db: Database, caller: Caller, slug: str, name: str, admin_id: str | None, *, may_exist: bool
) -> Workspace:
    """One that exists is left exactly as it is, so a script that runs again undoes nobody's changes."""
    workspace = Workspace(uuid4(), workspaces.new_slug(slug), inputs.name(name, "name"))
    async with db.transaction() as tx:
        await access.operate(tx, caller)
        admin = caller if admin_id is None else await accounts.find(tx, caller, admin_id)
        if not await workspaces.insert(tx, workspace):
            if may_exist:
                return await workspaces.find(tx, caller, workspace.slug)
            raise Conflict(f"A workspace {workspace.slug!r} exists already. Choose another slug.")
        tx.record(
            "workspace.created",
            caller,
            workspace.id,
            f"created the workspace {workspace.name}",
            Audience.MEMBERS,
        )
        await members.seat(tx, caller, admin.id, [await roles.named(tx, workspace.id, "admin")])
    return workspace


async def archive(db: Database, caller: Caller, slug: str) -> Workspace:
    """Its open items are dismissed, its unspent approvals revoked and its agents stopped."""
    async with db.transaction() as tx:
        workspace = await _operated(tx, caller, slug)
        if workspace.is_platform:
            raise InvalidInput("The platform workspace cannot be archived, since the operators live in it.")
        if await _mark(tx, caller, workspace, archived=True):
            await holds.release(
                tx, caller, workspace.id, await holds.lock(tx, workspace.id, holds.OPEN_ITEM), ARCHIVED
            )
            await holds.impose(
                tx, caller, workspace.id, None, None, Scope.WORKSPACE, Strength.STOPPED, ARCHIVED
            )
            unspent = "answer.outcome = 'APPROVED' AND spent.item_id IS NULL AND item.workspace_id = $id"
            for item in await items.select(tx, caller, unspent, id=workspace.id):
                await grants.take_back(tx, caller, item, ARCHIVED)
            await tx.run("DELETE FROM invitations WHERE workspace_id = $id", id=workspace.id)
    return workspace


async def restore(db: Database, caller: Caller, slug: str) -> Workspace:
    async with db.transaction() as tx:
        workspace = await _operated(tx, caller, slug)
        if await _mark(tx, caller, workspace, archived=False):
            own_stop = f"{holds.IMPOSED} AND scope = 'WORKSPACE' AND reason = '{ARCHIVED}'"
            await holds.release(tx, caller, workspace.id, await holds.lock(tx, workspace.id, own_stop), None)
    return workspace


async def set_workspace_cap(db: Database, caller: Caller, slug: str, cap: int | None) -> Workspace:
    async with db.transaction() as tx:
        workspace = await _operated(tx, caller, slug)
        await _set_cap(tx, caller, "workspaces", workspace, workspace.id, cap)
    return workspace


async def set_agent_cap(db: Database, caller: Caller, agent_id: str, cap: int | None) -> Agent:
    async with db.transaction() as tx:
        await access.operate(tx, caller)
        agent = await agents.find(tx, caller, agent_id)
        await locks.take(tx, *locks.scope(agent.workspace_id, agent.id, exclusive=True))
        await _set_cap(tx, caller, "agents", agent, agent.workspace_id, cap)
    return replace(agent, cap=cap)


async def _set_cap(
    tx: Transaction,
    caller: Caller,
    table: str,
    holder: Agent | Workspace,
    workspace_id: UUID,
    cap: int | None,
) -> None:
    if cap is not None and cap < 0:
        raise InvalidInput(f"cap is {cap}. Give a whole number, 0 for no cap, or null for the hub's own.")
    sql = f"UPDATE {table} SET item_cap = $cap WHERE id = $id AND item_cap IS DISTINCT FROM $cap RETURNING id"
    if await tx.rows(sql, id=holder.id, cap=cap):
        value = "the hub's own" if cap is None else cap or "none"
        tx.record("cap.changed", caller, workspace_id, f"set the cap of {holder.name} to {value}")


async def _operated(tx: Transaction, caller: Caller, slug: str) -> Workspace:
    await access.require_operator(tx, caller)
    workspace = await workspaces.managed(tx, caller, slug)
    await access.require_operator(tx, caller)
    return workspace


async def _mark(tx: Transaction, caller: Caller, workspace: Workspace, *, archived: bool) -> bool:
    if not await tx.rows(
        """
        UPDATE workspaces SET archived_at = CASE WHEN $archived THEN now() END
        WHERE id = $id AND (archived_at IS NULL) = $archived RETURNING id
        """,
        id=workspace.id,
        archived=archived,
    ):
        return False
    deed = "archived" if archived else "restored"
    tx.record(
        f"workspace.{deed}",
        caller,
        workspace.id,
        f"{deed} the workspace {workspace.name}",
        Audience.WORKSPACE,
    )
    tx.announce(topics.workspace(workspace.id))
    return True
