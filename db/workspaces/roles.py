"""Roles: named groups with authorities, to which items are addressed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID, uuid4

from holdhub.db import access, inputs, topics, workspaces
from holdhub.db.access import Authority
from holdhub.db.actors import HUB, PLATFORM, Actor, Caller
from holdhub.db.database import Database, Queries, Transaction
from holdhub.db.errors import Conflict, InvalidInput, TooLarge
from holdhub.db.workspaces import Workspace

MAX_NAMED = 100


@dataclass(frozen=True, slots=True)
class Role:
    id: UUID
    workspace_id: UUID
    name: str
    authorities: tuple[Authority, ...]
    is_default: bool


def roles_json(condition: str) -> str:
    """SQL for the roles that meet a condition on `role`, in the form that `roles_from` reads."""
    return f"""(
        SELECT json_agg(json_build_array(id, workspace_id, name, authorities, is_default) ORDER BY name_key)
        FROM roles AS role WHERE {condition}
    )"""


def roles_from(found: list[list[Any]] | None) -> list[Role]:
    return [
        Role(UUID(role_id), UUID(workspace_id), name, tuple(map(Authority, authorities)), is_default)
        for role_id, workspace_id, name, authorities, is_default in found or ()
    ]


async def of_each(db: Queries, caller: Caller, workspace_ids: Sequence[UUID]) -> list[list[Role]]:
    known = roles_json(f"workspace_id = ANY($ids) AND {access.belongs('$caller', 'role.workspace_id')}")
    found = roles_from(await db.value(f"SELECT {known}", ids=workspace_ids, caller=caller.id))
    return [[role for role in found if role.workspace_id == wanted] for wanted in workspace_ids]


async def of(db: Queries, workspace_id: UUID) -> list[Role]:
    return roles_from(await db.value(f"SELECT {roles_json('workspace_id = $id')}", id=workspace_id))


def keys(names: Sequence[str]) -> list[str]:
    """Role names as typed, in the form in which they match."""
    if not names:
        raise InvalidInput("roles is empty. Name at least one role.")
    if len(names) > MAX_NAMED:
        raise TooLarge(f"roles has {len(names)} names. Give at most {MAX_NAMED}.")
    return sorted({inputs.key(inputs.line(name, "roles")) for name in names})


def pick(roles: Sequence[Role], wanted: Sequence[str] | None) -> list[Role]:
    """The roles with these keys, or the default role for none."""
    if wanted is None:
        return [role for role in roles if role.is_default]
    by_key = {inputs.key(role.name): role for role in roles}
    for key in wanted:
        if key not in by_key:
            raise InvalidInput(f"There is no role {key!r} in this workspace. Its roles are: {listed(roles)}.")
    return [by_key[key] for key in wanted]


def listed(roles: Iterable[Role]) -> str:
    return ", ".join(role.name for role in roles)


async def named(db: Queries, workspace_id: UUID, name: str) -> Role:
    return pick(await of(db, workspace_id), keys([name]))[0]


async def member_counts(db: Queries, _: Caller, roles: Sequence[Role]) -> list[int]:
    """Whoever may see a role may know its size."""
    return await db.column(
        """
        SELECT (SELECT count(*) FROM memberships WHERE (workspace_id, role_id) = (role.workspace, role.id))
        FROM unnest($workspaces::uuid[], $ids::uuid[]) WITH ORDINALITY AS role (workspace, id, number)
        ORDER BY number
        """,
        workspaces=[role.workspace_id for role in roles],
        ids=[role.id for role in roles],
    )


async def create(
    db: Database, caller: Caller, slug: str, name: str, authorities: Iterable[Authority]
) -> Role:
    async with db.transaction() as tx:
        workspace = await workspaces.managed(tx, caller, slug)
        role = Role(uuid4(), workspace.id, inputs.name(name, "name"), _ordered(authorities), is_default=False)
        await _save(tx, role)
        tx.record("role.created", caller, workspace.id, f"made the role {_described(role)}")
    return role


async def update(
    db: Database,
    caller: Caller,
    slug: str,
    role_name: str,
    name: str | None,
    authorities: Iterable[Authority] | None,
) -> Role:
    async with db.transaction() as tx:
        workspace = await workspaces.managed(tx, caller, slug)
        role = before = await named(tx, workspace.id, role_name)
        if name is not None:
            role = replace(role, name=inputs.name(name, "name"))
        if authorities is not None:
            role = replace(role, authorities=_ordered(authorities))
        await _save(tx, role)
        if role != before:
            did = f"changed the role {_described(before)} to {_described(role)}"
            tx.record("role.updated", caller, workspace.id, did)
        await after_narrowing(tx, caller, workspace.id)
    return role


async def make_default(db: Database, caller: Caller, slug: str, role_name: str) -> Role:
    async with db.transaction() as tx:
        workspace = await workspaces.managed(tx, caller, slug)
        role = replace(await named(tx, workspace.id, role_name), is_default=True)
        await tx.run("UPDATE roles SET is_default = false WHERE workspace_id = $id", id=workspace.id)
        await _save(tx, role)
        tx.record("role.updated", caller, workspace.id, f"made {role.name} the default role")
    return role


async def delete(db: Database, caller: Caller, slug: str, role_name: str) -> Workspace:
    async with db.transaction() as tx:
        workspace = await workspaces.managed(tx, caller, slug)
        role = await named(tx, workspace.id, role_name)
        if role.is_default:
            raise Conflict(f"{role.name} is the default role. Make another the default first.")
        await tx.run(
            "DELETE FROM invitations WHERE workspace_id = $workspace AND expires_at <= now()",
            workspace=workspace.id,
        )
        for table, problem in _USES.items():
            if await tx.rows(
                f"SELECT FROM {table} WHERE (workspace_id, role_id) = ($workspace, $role) LIMIT 1",
                workspace=workspace.id,
                role=role.id,
            ):
                raise Conflict(f"{role.name} is in use: {problem}")
        await tx.run(
            "DELETE FROM roles WHERE (workspace_id, id) = ($workspace, $role)",
            workspace=workspace.id,
            role=role.id,
        )
        tx.record("role.deleted", caller, workspace.id, f"deleted the role {role.name}")
    return workspace


_USES = {
    "memberships": "people hold it. Revoke it from them first.",
    "invitation_roles": "an invitation grants it. Revoke the invitation first.",
    "targets": "items were addressed to it, and they keep it as their record. Rename it instead.",
    """(
        SELECT escalations.workspace_id, unnest(role_ids) AS role_id FROM escalations
        JOIN items ON items.id = item_id JOIN holds ON holds.id = hold_id WHERE released_at IS NULL
    ) AS planned""": "an open item will escalate to it. Settle the item first.",
}


async def after_narrowing(tx: Transaction, by: Actor, workspace_id: UUID) -> None:
    """Follow up a change that may have taken authority from someone."""
    if workspace_id == PLATFORM and not await access.any_operator(tx):
        raise Conflict("That would remove the last operator. Make someone else an operator first.")
    if (
        workspace_id == PLATFORM
    ):  # A token from issueToken dies with its issuer's authority, as invitations do.
        orphans = f"delegated AND NOT {access.operates('credentials.created_by')}"
        tx.announce(
            *map(topics.credential, await tx.column(f"DELETE FROM credentials WHERE {orphans} RETURNING id"))
        )
    stands = access.has(Authority.WORKSPACES_MANAGE, "invitation.created_by", "invitation.workspace_id")
    for place in await tx.column(
        f"""
        DELETE FROM invitations AS invitation
        WHERE $workspace::uuid IN (workspace_id, $platform) AND created_by != $hub AND NOT {stands}
        RETURNING workspace_id
        """,
        workspace=workspace_id,
        platform=PLATFORM,
        hub=HUB.id,
    ):
        tx.record(
            "invitation.revoked", by, place, "ended an invitation, since its issuer no longer manages here"
        )
    tx.announce(topics.workspace(workspace_id))


async def _save(tx: Transaction, role: Role) -> None:
    key = inputs.key(role.name)
    if any(
        inputs.key(other.name) == key and other.id != role.id for other in await of(tx, role.workspace_id)
    ):
        raise Conflict(f"A role {role.name!r} exists already. Choose another name.")
    await tx.run(
        """
        INSERT INTO roles (workspace_id, id, name, name_key, authorities, is_default)
        VALUES ($workspace, $id, $name, $key, $authorities, $is_default)
        ON CONFLICT (workspace_id, id) DO UPDATE
        SET name = $name, name_key = $key, authorities = $authorities, is_default = $is_default
        """,
        workspace=role.workspace_id,
        id=role.id,
        name=role.name,
        key=key,
        authorities=role.authorities,
        is_default=role.is_default,
    )


def _described(role: Role) -> str:
    return f"{role.name} ({', '.join(role.authorities) or 'no authorities'})"


def _ordered(authorities: Iterable[Authority]) -> tuple[Authority, ...]:
    given = set(authorities)
    return tuple(authority for authority in Authority if authority in given)
