"""The people of a workspace."""

import strawberry

from holdhub.db.workspaces import members, roles
from holdhub.db.workspaces.workspaces import Workspace
from holdhub.schema.core.paging import Connection, edges_of
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, lazy, object_type
from holdhub.schema.workspaces.roles import Role


@object_type
class Member:
    """Someone who holds at least one role in a workspace."""

    id: strawberry.ID = about("The person's id, the same in every workspace.")
    name: str = about("Their display name.")
    email: str | None = about("What they sign in with. Nobody has verified it.")
    roles: list[Role] = about("The roles that they hold here.")


@object_type
class MemberConnection(Connection):
    """A page of members, by name."""

    nodes: list[Member] = about("The members on this page.")
    edges: object = edges_of(Member)


@object_type
class Mutation:
    @field(Role | None)
    async def grant_role(self, info: Info, workspace: str, role: str, person_id: strawberry.ID) -> roles.Role:
        """Gives a role: a manager to someone already in the workspace, an operator to anyone."""
        return await members.grant(info.context.db, info.context.caller, workspace, role, person_id)

    @field(Role | None)
    async def revoke_role(
        self, info: Info, workspace: str, role: str, person_id: strawberry.ID
    ) -> roles.Role:
        """Removes a role from a person, and with it their access to its items. For managers."""
        return await members.revoke(info.context.db, info.context.caller, workspace, role, person_id)

    @field(lazy("Workspace", "workspaces.workspaces") | None)
    async def remove_member(self, info: Info, workspace: str, person_id: strawberry.ID) -> Workspace:
        """Removes all of a person's roles in a workspace. For managers."""
        return await members.remove(info.context.db, info.context.caller, workspace, person_id)
