"""The people of a workspace."""

import strawberry

from holdhub.db import members, roles
from holdhub.db.workspaces import Workspace
from holdhub.schema.context import Info
from holdhub.schema.declare import about, field, later, object_type
from holdhub.schema.paging import Connection
from holdhub.schema.roles import Role


@object_type
class Member:
    """Someone who holds at least one role in a workspace."""

    id: strawberry.ID = about("The person's id, the same in every workspace.")
    name: str = about("What they call themselves.")
    email: str | None = about("What they sign in with. Nobody has verified it.")
    roles: list[Role] = about("The roles that they hold here.")


@object_type
class MemberConnection(Connection):
    """A page of members, by name."""

    nodes: list[Member] = about("The members on this page.")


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
        """Takes a role away, and with it the sight of its items. For managers."""
        return await members.revoke(info.context.db, info.context.caller, workspace, role, person_id)

    @field(later("Workspace", "workspaces") | None)
    async def remove_member(self, info: Info, workspace: str, person_id: strawberry.ID) -> Workspace:
        """Takes away all of a person's roles in a workspace. For managers."""
        return await members.remove(info.context.db, info.context.caller, workspace, person_id)
