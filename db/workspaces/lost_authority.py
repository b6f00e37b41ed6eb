"""What ends when someone loses an authority: the invitations and tokens that they issued with it."""

from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, delete, func, literal, select

from holdhub.db import tables
from holdhub.db.core.actors import HUB, PLATFORM, Actor
from holdhub.db.core.database import Transaction
from holdhub.db.core.errors import Conflict
from holdhub.db.core.event_details.people import InvitationRevoked, TokenRevoked
from holdhub.db.core.statements import WORKSPACE, Statement, nested
from holdhub.db.pubsub import keys
from holdhub.db.tables.enums import InvitationCause, TokenCause
from holdhub.db.workspaces import access, roles

_credential, _invitation, _granted = tables.credentials.c, tables.invitations.c, tables.invitation_roles.c

INVITATION_ROLES: ColumnElement[Any] = roles.roles_json(
    nested(tables.invitation_roles, _granted.workspace_id, _granted.role_id).where(
        _granted.workspace_id == _invitation.workspace_id, _granted.invitation_id == _invitation.id
    )
)

_tokens = (
    delete(tables.credentials)
    .where(_credential.delegated, ~access.operates(_credential.created_by))
    .returning(_credential.id, _credential.actor_id, _credential.label, _credential.expires_at)
    .cte("deleted")
)
_END_TOKENS = Statement(
    select(_tokens.c.id, _tokens.c.actor_id, _tokens.c.label, tables.actors.c.name)
    .join_from(_tokens, tables.actors, tables.actors.c.id == _tokens.c.actor_id)
    .where(_tokens.c.expires_at > func.now())
)

_ORPHANED_INVITATIONS = Statement(
    select(_invitation.id, _invitation.workspace_id, INVITATION_ROLES).where(
        WORKSPACE.in_([_invitation.workspace_id, literal(PLATFORM)]),
        _invitation.created_by != HUB.id,
        ~access.manages(_invitation.created_by, _invitation.workspace_id),
    )
)
DELETE_INVITATION = Statement("DELETE FROM invitations WHERE id = $id RETURNING true")


async def follow_up(tx: Transaction, by: Actor, workspace_id: UUID) -> None:
    """After a change that may have taken an authority from someone. The workspace is locked."""
    if workspace_id == PLATFORM:
        if not await access.any_operator(tx):
            raise Conflict("That would remove the last operator. Make someone else an operator first.")
        for token_id, owner_id, label, owner in await tx.rows(_END_TOKENS):
            tx.record(
                TokenRevoked(token_id, label, owner, TokenCause.ISSUER_LOST_AUTHORITY),
                by,
                PLATFORM,
                subject=owner_id,
            )
            tx.announce_ended([token_id])
    for invitation_id, invited_to, granted in await tx.rows(_ORPHANED_INVITATIONS, workspace=workspace_id):
        await tx.run(DELETE_INVITATION, id=invitation_id)
        names = roles.names(roles.roles_from(granted))
        tx.record(
            InvitationRevoked(invitation_id, names, InvitationCause.ISSUER_LOST_AUTHORITY), by, invited_to
        )
    tx.announce(keys.workspace(workspace_id))
