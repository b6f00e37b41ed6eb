"""Managing many workspaces. All of this is for operators."""

import strawberry

from holdhub.db.admin import agents, archiving, tenancy
from holdhub.db.core.paging import Page
from holdhub.db.workspaces import workspaces
from holdhub.schema.admin.agents import Agent
from holdhub.schema.core.paging import Connection, edges_of
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, object_type
from holdhub.schema.workspaces.workspaces import Workspace


@object_type
class WorkspaceConnection(Connection):
    """A page of workspaces, by slug."""

    nodes: list[Workspace] = about("The workspaces on this page.")
    edges: object = edges_of(Workspace)


@object_type
class Query:
    @field(WorkspaceConnection)
    async def workspaces(
        self, info: Info, first: int = 50, after: str | None = None
    ) -> Page[workspaces.Workspace]:
        """Every workspace, archived ones too. For operators."""
        return await info.context.read_page(tenancy.page, first, after)


@object_type
class Mutation:
    @field(Workspace | None)
    async def create_workspace(
        self, info: Info, slug: str, name: str, admin_id: strawberry.ID | None = None
    ) -> workspaces.Workspace:
        """Makes a workspace with the roles `approver` and `admin`, which `adminId` or else the caller gets.
        For operators."""
        return await tenancy.create(
            info.context.db, info.context.caller, slug, name, admin_id, may_exist=False
        )

    @field(Workspace | None)
    async def ensure_workspace(
        self, info: Info, slug: str, name: str, admin_id: strawberry.ID | None = None
    ) -> workspaces.Workspace:
        """Like `createWorkspace`, but one with this slug is returned unchanged. For operators."""
        return await tenancy.create(
            info.context.db, info.context.caller, slug, name, admin_id, may_exist=True
        )

    @field(Workspace | None)
    async def archive_workspace(self, info: Info, workspace: str) -> workspaces.Workspace:
        """Stops its agents, ends its open items and unredeemed approvals, and hides it. Its history stays.
        For operators."""
        return await archiving.archive(info.context.db, info.context.caller, workspace)

    @field(Workspace | None)
    async def restore_workspace(self, info: Info, workspace: str) -> workspaces.Workspace:
        """Lets an archived workspace's agents work again. For operators."""
        return await archiving.restore(info.context.db, info.context.caller, workspace)

    @field(Workspace | None)
    async def set_workspace_cap(
        self, info: Info, workspace: str, cap: int | None = None
    ) -> workspaces.Workspace:
        """Sets one workspace's cap on open items: 0 for none, null for the hub's default. For operators."""
        return await tenancy.set_workspace_cap(info.context.db, info.context.caller, workspace, cap)

    @field(Agent | None)
    async def set_agent_cap(
        self, info: Info, agent_id: strawberry.ID, cap: int | None = None
    ) -> agents.Agent:
        """Sets one agent's cap on open items: 0 for none, null for the hub's default. For operators."""
        return await tenancy.set_agent_cap(info.context.db, info.context.caller, agent_id, cap)
