"""Who holds which role. No change here writes to the queue: membership is joined when it is read."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from sqlalchemy import or_, select

from holdhub.db import tables
from holdhub.db.core import paging, validation
from holdhub.db.core.actors import Actor, Caller
from holdhub.db.core.database import Database, Transaction
from holdhub.db.core.errors import NotFound
from holdhub.db.core.event_details.workspaces import RoleGranted, RoleRevoked
from holdhub.db.core.paging import Page
from holdhub.db.core.requester import urgent
from holdhub.db.core.statements import CALLER, WORKSPACE, Statement, nested, param
from holdhub.db.pubsub import keys
from holdhub.db.workspaces import access, lost_authority, people, roles, workspaces
from holdhub.db.workspaces.roles import Role
from holdhub.db.workspaces.steps import in_steps
from holdhub.db.workspaces.workspaces import Workspace


@dataclass(frozen=True, slots=True)
class Member:
    id: UUID
    name: str
    email: str | None
    roles: list[Role]


_person, _membership = tables.people.c, tables.memberships.c
_held = nested(tables.memberships, _membership.workspace_id, _membership.role_id).where(
    _membership.workspace_id == WORKSPACE, _membership.person_id == _person.id
)
_PAGE = Statement(
    people.page_by_name(_person.id, tables.actors.c.name, _person.email, roles.roles_json(_held)).where(
        access.is_member(_person.id, WORKSPACE)
    )
)
_COUNT = Statement("SELECT count(DISTINCT person_id) FROM memberships WHERE workspace_id = $workspace")


async def page(
    db: Database, caller: Caller, workspace_id: UUID, first: int, after: str | None
) -> Page[Member]:
    await access.require_manager(db, caller, workspace_id)
    name, person_id = paging.position(after, "members", str, UUID) if after else ("", UUID(int=0))
    rows = await db.rows(
        _PAGE, workspace=workspace_id, name=name, person=person_id, limit=paging.limit(first)
    )
    return paging.page(
        [Member(id_, name, email, roles.roles_from(held)) for id_, name, email, held in rows],
        first,
        after,
        lambda member: paging.cursor("members", member.name, member.id),
        partial(db.value, _COUNT, workspace=workspace_id),
        partial(page, db, caller, workspace_id),
    )


async def grant(db: Database, caller: Caller, slug: str, role_name: str, person_id: str) -> Role:
    async with db.transaction() as tx:
        workspace = await workspaces.lock_as_manager(tx, caller, slug)
        role = await roles.named(tx, workspace.id, role_name)
        await add_roles(tx, caller, await _find_person(tx, caller, workspace, person_id), [role])
    return role


@urgent
@in_steps
async def revoke(db: Database, caller: Caller, slug: str, role_name: str, person_id: str) -> Role:
    async with db.transaction() as tx:
        workspace = await workspaces.lock_as_manager(tx, caller, slug)
        role = await roles.named(tx, workspace.id, role_name)
        await remove_roles(
            tx, caller, workspace.id, await _find_person(tx, caller, workspace, person_id), [role]
        )
    return role


@urgent
@in_steps
async def remove(db: Database, caller: Caller, slug: str, person_id: str) -> Workspace:
    async with db.transaction() as tx:
        workspace = await workspaces.lock_as_manager(tx, caller, slug)
        person = await _find_person(tx, caller, workspace, person_id)
        await remove_roles(tx, caller, workspace.id, person, await roles.of(tx, workspace.id))
    return workspace


_ADD = Statement("""
    INSERT INTO memberships (workspace_id, role_id, person_id) VALUES ($workspace, $role, $person)
    ON CONFLICT DO NOTHING RETURNING (SELECT name FROM actors WHERE id = person_id)
""")


async def add_roles(
    tx: Transaction, by: Actor, person_id: UUID, granted: Iterable[Role], inviter: Actor | None = None
) -> None:
    """The caller has locked the roles' workspaces and checked who is asking."""
    await people.require_enabled(tx, person_id)
    for role in granted:
        if name := await tx.value(_ADD, workspace=role.workspace_id, role=role.id, person=person_id):
            details = RoleGranted(role.name, name, invited_by=inviter.name if inviter else None)
            tx.record(details, by, role.workspace_id, subject=person_id)
    tx.announce(keys.person(person_id))


_REMOVE = Statement("""
    DELETE FROM memberships WHERE (workspace_id, role_id, person_id) = ($workspace, $role, $person)
    RETURNING (SELECT name FROM actors WHERE id = person_id)
""")


async def remove_roles(
    tx: Transaction, by: Actor, workspace_id: UUID, person_id: UUID, revoked: Iterable[Role]
) -> None:
    for role in revoked:
        if name := await tx.value(_REMOVE, workspace=workspace_id, role=role.id, person=person_id):
            tx.record(RoleRevoked(role.name, name), by, workspace_id, subject=person_id)
    await lost_authority.follow_up(tx, by, workspace_id)


_KNOWN_PERSON = Statement(
    select(_person.id).where(
        _person.id == param("person"), or_(access.is_member(_person.id, WORKSPACE), access.operates(CALLER))
    )
)


async def _find_person(tx: Transaction, caller: Caller, workspace: Workspace, person_id: str) -> UUID:
    """A manager knows the people in the workspace, and an operator knows everyone."""
    person: UUID | None = await tx.value(
        _KNOWN_PERSON,
        person=validation.identifier(person_id, "person"),
        workspace=workspace.id,
        caller=caller.id,
    )
    if person is None:
        raise NotFound("No such person in this workspace. Check the id, or invite them first.")
    return person
