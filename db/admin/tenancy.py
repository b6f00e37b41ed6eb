"""What operators do with workspaces: list and create them, and set their caps."""

from dataclasses import replace
from functools import partial
from uuid import uuid4

from holdhub.db.admin import accounts, agents
from holdhub.db.admin.agents import Agent
from holdhub.db.core import locks, paging, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database, Transaction
from holdhub.db.core.errors import Conflict, InvalidInput
from holdhub.db.core.event_details.workspaces import CapChanged, WorkspaceCreated
from holdhub.db.core.paging import Page
from holdhub.db.core.statements import Statement
from holdhub.db.workspaces import access, members, roles, workspaces
from holdhub.db.workspaces.workspaces import Workspace

_PAGE = Statement("SELECT id, slug, name FROM workspaces WHERE slug > $slug ORDER BY slug LIMIT $limit")
_COUNT = Statement("SELECT count(*) FROM workspaces")


async def page(db: Database, caller: Caller, first: int, after: str | None) -> Page[Workspace]:
    await access.require_operator(db, caller)
    (slug,) = paging.position(after, "workspaces", str) if after else ("",)
    return paging.page(
        [Workspace(*row) for row in await db.rows(_PAGE, slug=slug, limit=paging.limit(first))],
        first,
        after,
        lambda workspace: paging.cursor("workspaces", workspace.slug),
        partial(db.value, _COUNT),
        partial(page, db, caller),
    )


async def create(
    db: Database, caller: Caller, slug: str, name: str, admin_id: str | None, *, may_exist: bool
) -> Workspace:
    """One that exists is left exactly as it is, so a script that runs again undoes nobody's changes."""
    workspace = Workspace(uuid4(), workspaces.new_slug(slug), validation.name(name, "name"))
    async with db.transaction() as tx:
        await access.lock_as_operator(tx, caller)
        admin = caller if admin_id is None else await accounts.find(tx, caller, admin_id)
        if not await workspaces.insert(tx, workspace):
            if may_exist:
                return await workspaces.find(tx, caller, workspace.slug)
            raise Conflict(f"A workspace {workspace.slug!r} exists already. Choose another slug.")
        tx.record(WorkspaceCreated(workspace.name), caller, workspace.id)
        await members.add_roles(tx, caller, admin.id, [await roles.named(tx, workspace.id, "admin")])
    return workspace


async def lock_as_operator(tx: Transaction, caller: Caller, slug: str) -> Workspace:
    """The workspace, locked exclusively. The caller is checked on both sides of the wait for that lock."""
    await access.require_operator(tx, caller)
    workspace = await workspaces.lock_as_manager(tx, caller, slug)
    await access.require_operator(tx, caller)
    return workspace


_SET_WORKSPACE_CAP = Statement("""
    UPDATE workspaces SET item_cap = $cap WHERE id = $id AND item_cap IS DISTINCT FROM $cap RETURNING true
""")


async def set_workspace_cap(db: Database, caller: Caller, slug: str, cap: int | None) -> Workspace:
    async with db.transaction() as tx:
        workspace = await lock_as_operator(tx, caller, slug)
        if await tx.value(_SET_WORKSPACE_CAP, id=workspace.id, cap=_checked(cap)):
            tx.record(CapChanged(workspace.name, None, cap), caller, workspace.id)
    return workspace


_SET_AGENT_CAP = Statement("""
    UPDATE agents SET item_cap = $cap WHERE id = $id AND item_cap IS DISTINCT FROM $cap RETURNING true
""")


async def set_agent_cap(db: Database, caller: Caller, agent_id: str, cap: int | None) -> Agent:
    async with db.transaction() as tx:
        await access.lock_as_operator(tx, caller)
        agent = await agents.find(tx, caller, agent_id)
        await tx.lock(*locks.scope(agent.workspace_id, agent.id, exclusive=True))
        if await tx.value(_SET_AGENT_CAP, id=agent.id, cap=_checked(cap)):
            tx.record(CapChanged(agent.name, agent.id, cap), caller, agent.workspace_id)
    return replace(agent, cap=cap)


def _checked(cap: int | None) -> int | None:
    if cap is not None and cap < 0:
        raise InvalidInput(f"cap is {cap}. Give a whole number, 0 for no cap, or null for the hub's own.")
    return cap
