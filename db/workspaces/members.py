"""Who holds which role. No change here writes to the queue: membership is joined when it is read."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from holdhub.db import access, inputs, paging, people, roles, topics, workspaces
from holdhub.db.access import Authority
from holdhub.db.actors import Actor, Caller
from holdhub.db.database import Database, Transaction
from holdhub.db.errors import NotFound
from holdhub.db.paging import Page
from holdhub.db.roles import Role
from holdhub.db.workspaces import Workspace

_NAME = "(SELECT name FROM actors WHERE id = person_id)"


@dataclass(frozen=True, slots=True)
class Member:
    id: UUID
    name: str
    email: str | None
    roles: list[Role]


async def page(
    db: Database, caller: Caller, workspace_id: UUID, first: int, after: str | None
) -> Page[Member]:
    await access.require(db, caller, Authority.WORKSPACES_MANAGE, workspace_id)
    name, person_id = paging.position(after, "members", str, UUID) if after else ("", UUID(int=0))
    held = """(role.workspace_id, role.id) IN (
        SELECT workspace_id, role_id FROM memberships
        WHERE (workspace_id, person_id) = ($workspace, people.id)
    )"""
    rows = await db.rows(
        f"""
        SELECT id, name, email, {roles.roles_json(held)} FROM people JOIN actors USING (id)
        WHERE id IN (SELECT person_id FROM memberships WHERE workspace_id = $workspace)
          AND (lower(name), id) > (lower($name), $person)
        ORDER BY lower(name), id LIMIT $limit
        """,
        workspace=workspace_id,
        name=name,
        person=person_id,
        limit=paging.limit(first),
    )
    return paging.page(
        [Member(row[0], row[1], row[2], roles.roles_from(row[3])) for row in rows],
        first,
        lambda member: paging.cursor("members", member.name, member.id),
        lambda: db.value(
            "SELECT count(DISTINCT person_id) FROM memberships WHERE workspace_id = $id", id=workspace_id
        ),
    )


async def grant(db: Database, caller: Caller, slug: str, role_name: str, person_id: str) -> Role:
    async with db.transaction() as tx:
        workspace = await workspaces.managed(tx, caller, slug)
        role = await roles.named(tx, workspace.id, role_name)
        await seat(tx, caller, await _known(tx, caller, workspace, person_id), [role])
    return role


async def revoke(db: Database, caller: Caller, slug: str, role_name: str, person_id: str) -> Role:
    async with db.transaction() as tx:
        workspace = await workspaces.managed(tx, caller, slug)
        role = await roles.named(tx, workspace.id, role_name)
        await unseat(tx, caller, workspace, await _known(tx, caller, workspace, person_id), [role])
    return role


async def remove(db: Database, caller: Caller, slug: str, person_id: str) -> Workspace:
    async with db.transaction() as tx:
        workspace = await workspaces.managed(tx, caller, slug)
        person = await _known(tx, caller, workspace, person_id)
        await unseat(tx, caller, workspace, person, await roles.of(tx, workspace.id))
    return workspace


async def seat(
    tx: Transaction, by: Actor, person_id: UUID, granted: Iterable[Role], inviter: Actor | None = None
) -> None:
    """Give a person roles. The caller has locked their workspaces and checked who is asking."""
    await people.require_enabled(tx, person_id)
    for role in granted:
        if name := await tx.value(
            f"""
            INSERT INTO memberships VALUES ($workspace, $role, $person) ON CONFLICT DO NOTHING
            RETURNING {_NAME}
            """,
            workspace=role.workspace_id,
            role=role.id,
            person=person_id,
        ):
            did = f"took the role {role.name}" if by.id == person_id else f"gave {name} the role {role.name}"
            did += f", invited by {inviter.name}" if inviter else ""
            tx.record("role.granted", by, role.workspace_id, did, subject=person_id)
    tx.announce(topics.person(person_id))


async def unseat(
    tx: Transaction, by: Actor, workspace: Workspace, person_id: UUID, revoked: Iterable[Role]
) -> None:
    for role in revoked:
        if name := await tx.value(
            f"""
            DELETE FROM memberships WHERE (workspace_id, role_id, person_id) = ($workspace, $role, $person)
            RETURNING {_NAME}
            """,
            workspace=workspace.id,
            role=role.id,
            person=person_id,
        ):
            tx.record(
                "role.revoked", by, workspace.id, f"took the role {role.name} from {name}", subject=person_id
            )
    await roles.after_narrowing(tx, by, workspace.id)


async def _known(tx: Transaction, caller: Caller, workspace: Workspace, person_id: str) -> UUID:
    """A manager knows the people in the workspace, and an operator knows everyone."""
    person: UUID | None = await tx.value(
        f"""
        SELECT id FROM people WHERE id = $person AND (
            EXISTS (SELECT FROM memberships WHERE (workspace_id, person_id) = ($workspace, $person))
            OR {access.operates("$caller")}
        )
        """,
        person=inputs.identifier(person_id, "person"),
        workspace=workspace.id,
        caller=caller.id,
    )
    if person is None:
        raise NotFound("No such person in this workspace. Check the id, or invite them first.")
    return person
