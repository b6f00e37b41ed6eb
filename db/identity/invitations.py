"""Invitations: one-time codes that grant roles. The first operator's link is one, issued by the hub."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from holdhub.db import access, credentials, inputs, locks, members, passwords, people, roles, workspaces
from holdhub.db.access import Authority
from holdhub.db.actors import HUB, PLATFORM, Actor, Caller, actor_from, actor_json
from holdhub.db.credentials import SignedIn
from holdhub.db.database import Database, Queries, Transaction
from holdhub.db.errors import Conflict, InvalidInput, NotFound
from holdhub.db.roles import Role

LIFE = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class NewInvitation:
    id: UUID
    code: str = field(repr=False)
    expires_at: datetime


@dataclass(frozen=True, slots=True)
class Invitation:
    id: UUID
    workspace_id: UUID
    workspace_name: str
    roles: list[Role]
    created_by: Actor
    expires_at: datetime

    @property
    def is_setup(self) -> bool:
        return self.created_by == HUB


async def create(db: Database, caller: Caller, slug: str, role_names: Sequence[str]) -> NewInvitation:
    caller.require_own_credential()
    async with db.transaction() as tx:
        workspace = await workspaces.managed(tx, caller, slug)
        granted = roles.pick(await roles.of(tx, workspace.id), roles.keys(role_names))
        tx.record(
            "invitation.created", caller, workspace.id, f"made an invitation to {roles.listed(granted)}"
        )
        return await _insert(tx, caller, workspace.id, granted)


async def for_first_operator(db: Database) -> NewInvitation | None:
    """A new set-up code in place of any earlier one, unless the hub has an operator."""
    async with db.transaction() as tx:
        await locks.take(tx, *locks.scope(PLATFORM, exclusive=True))
        await tx.run("DELETE FROM invitations WHERE created_by = $hub", hub=HUB.id)
        if await access.any_operator(tx):
            return None
        return await _insert(tx, HUB, PLATFORM, await roles.of(tx, PLATFORM))


async def pending(db: Database, caller: Caller, workspace_id: UUID) -> list[Invitation]:
    await access.require(db, caller, Authority.WORKSPACES_MANAGE, workspace_id)
    found = await _select(db, "invitation.workspace_id = $workspace", workspace=workspace_id)
    return [invitation for invitation in found if not invitation.is_setup]


async def by_code(db: Queries, code: str) -> Invitation:
    for invitation in await _select(db, "code_hash = $hash", hash=credentials.digest(code)):
        if not (invitation.is_setup and await access.any_operator(db)):
            return invitation
    raise NotFound("This invitation is unknown, used, revoked or expired. Ask for a new one.")


async def revoke(db: Database, caller: Caller, invitation_id: str) -> None:
    async with db.transaction() as tx:
        found = await _select(
            tx,
            f"invitation.id = $id AND {access.belongs('$caller', 'invitation.workspace_id')}",
            id=inputs.identifier(invitation_id, "invitation"),
            caller=caller.id,
        )
        if not found:
            raise inputs.unknown("invitation")
        await access.take_charge(tx, caller, Authority.WORKSPACES_MANAGE, found[0].workspace_id)
        if not await _delete(tx, found[0]):
            raise inputs.unknown("invitation")
        did = f"revoked an invitation to {roles.listed(found[0].roles)}"
        tx.record("invitation.revoked", caller, found[0].workspace_id, did)


async def accept(db: Database, caller: Caller, code: str) -> None:
    person_id = caller.as_person("hold roles")
    async with db.transaction() as tx:
        await members.seat(tx, caller, person_id, *await _spend(tx, code))


async def accept_as_newcomer(
    db: Database, code: str, email: str | None, name: str | None, password: str | None
) -> SignedIn:
    await by_code(db, code)  # Only someone with a live code may cost us a password hash.
    if email is None or password is None:
        raise InvalidInput("Give an email and a password to create an account, or sign in first.")
    email = people.email_address(email)
    name = inputs.name(name, "name") if name and name.strip() else people.name_from(email)
    password_hash = await passwords.hashed(password)
    async with db.transaction() as tx:
        granted, inviter = await _spend(tx, code)
        person_id = await people.create(tx, email, name, password_hash)
        if person_id is None:
            raise Conflict("An account with this email exists. Sign in, then open the invitation again.")
        signed_in = await credentials.open_session(tx, person_id)
        await members.seat(tx, signed_in.caller, person_id, granted, inviter)
        return signed_in


async def _spend(tx: Transaction, code: str) -> tuple[list[Role], Actor]:
    """The roles that it grants, and who made it."""
    await locks.take(tx, *locks.scope((await by_code(tx, code)).workspace_id, exclusive=True))
    invitation = await by_code(tx, code)
    await _delete(tx, invitation)
    if not invitation.is_setup:
        return invitation.roles, invitation.created_by
    main = await tx.value("SELECT id FROM workspaces WHERE slug = $slug", slug=workspaces.MAIN)
    return invitation.roles + await roles.of(tx, main), HUB


async def _insert(tx: Transaction, by: Actor, workspace_id: UUID, granted: Sequence[Role]) -> NewInvitation:
    invitation_id, code = uuid4(), credentials.new_secret()
    expires_at = await tx.value(
        """
        WITH grants AS (INSERT INTO invitation_roles SELECT $workspace, $id, unnest($roles::uuid[]))
        INSERT INTO invitations (workspace_id, id, code_hash, created_by, expires_at)
        VALUES ($workspace, $id, $hash, $by, now() + $life) RETURNING expires_at
        """,
        workspace=workspace_id,
        id=invitation_id,
        roles=[role.id for role in granted],
        hash=credentials.digest(code),
        by=by.id,
        life=LIFE,
    )
    return NewInvitation(invitation_id, code, expires_at)


async def _delete(tx: Transaction, invitation: Invitation) -> bool:
    return bool(await tx.rows("DELETE FROM invitations WHERE id = $id RETURNING id", id=invitation.id))


async def _select(db: Queries, condition: str, **parameters: object) -> list[Invitation]:
    granted = """(role.workspace_id, role.id) IN (
        SELECT workspace_id, role_id FROM invitation_roles
        WHERE (workspace_id, invitation_id) = (invitation.workspace_id, invitation.id)
    )"""
    rows = await db.rows(
        f"""
        SELECT invitation.id, workspace_id, workspaces.name, {roles.roles_json(granted)},
               {actor_json("invitation.created_by")}, expires_at
        FROM invitations AS invitation JOIN workspaces ON workspaces.id = workspace_id
        WHERE expires_at > clock_timestamp() AND {condition} ORDER BY invitation.created_at
        """,
        **parameters,
    )
    return [
        Invitation(invitation_id, workspace_id, name, roles.roles_from(granted), actor_from(by), expires_at)
        for invitation_id, workspace_id, name, granted, by, expires_at in rows
    ]
