"""Archiving a workspace, and restoring it. Both are for operators."""

from holdhub.db import tables
from holdhub.db.admin import tenancy
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database, Transaction
from holdhub.db.core.errors import InvalidInput
from holdhub.db.core.event_details.workspaces import WorkspaceArchived, WorkspaceRestored
from holdhub.db.core.statements import WORKSPACE, Statement
from holdhub.db.holds import holds
from holdhub.db.identity import invitations
from holdhub.db.items import approvals, reading, settling
from holdhub.db.pubsub import keys
from holdhub.db.tables.enums import ActorKind, HoldScope, InvitationCause, Strength
from holdhub.db.tables.hold_tables import OPEN_ITEM, PAUSE_OR_STOP
from holdhub.db.workspaces.workspaces import Workspace

_REASON = "The workspace is archived."

_hold = tables.holds.c
_SET_ARCHIVED = Statement("""
    UPDATE workspaces SET archived_at = CASE WHEN $archived THEN now() END
    WHERE id = $workspace AND (archived_at IS NULL) = $archived RETURNING true
""")
_LOCK_OPEN_ITEMS = Statement(holds.select_locked(_hold.workspace_id == WORKSPACE, OPEN_ITEM))
_LOCK_OWN_STOP = Statement(
    holds.select_locked(_hold.workspace_id == WORKSPACE, PAUSE_OR_STOP, _hold.for_archive)
)
_UNSPENT_APPROVALS = Statement(
    reading.select_visible(ActorKind.PERSON, or_managed=True).where(
        tables.items.c.workspace_id == WORKSPACE, approvals.UNSPENT
    )
)


async def archive(db: Database, caller: Caller, slug: str) -> Workspace:
    """Its open items are dismissed, its agents stopped, and its unspent approvals and invitations revoked."""
    async with db.transaction() as tx:
        workspace = await tenancy.lock_as_operator(tx, caller, slug)
        if workspace.is_platform:
            raise InvalidInput("The platform workspace cannot be archived, since the operators live in it.")
        if not await tx.value(_SET_ARCHIVED, workspace=workspace.id, archived=True):
            return workspace
        tx.record(WorkspaceArchived(workspace.name), caller, workspace.id)
        await settling.dismiss(
            tx, caller, workspace.id, await tx.column(_LOCK_OPEN_ITEMS, workspace=workspace.id), _REASON
        )
        await holds.take(
            tx,
            caller,
            HoldScope.WORKSPACE,
            Strength.STOPPED,
            _REASON,
            workspace_id=workspace.id,
            for_archive=True,
        )
        for row in await tx.rows(_UNSPENT_APPROVALS, caller=caller.id, workspace=workspace.id):
            await approvals.revoke_if_unspent(tx, caller, reading.from_row(row), _REASON)
        await _end_invitations(tx, caller, workspace)
    return workspace


async def restore(db: Database, caller: Caller, slug: str) -> Workspace:
    """Only the stop that archiving took is released. Any that a manager took stays."""
    async with db.transaction() as tx:
        workspace = await tenancy.lock_as_operator(tx, caller, slug)
        if await tx.value(_SET_ARCHIVED, workspace=workspace.id, archived=False):
            tx.record(WorkspaceRestored(workspace.name), caller, workspace.id)
            await holds.release(
                tx, caller, workspace.id, await tx.column(_LOCK_OWN_STOP, workspace=workspace.id)
            )
            await _end_invitations(tx, caller, workspace)  # Earlier releases made them while it was archived.
            tx.announce(keys.workspace(workspace.id))
    return workspace


async def _end_invitations(tx: Transaction, caller: Caller, workspace: Workspace) -> None:
    for invitation in await invitations.pending(tx, caller, workspace.id):
        await invitations.end(tx, caller, invitation, InvitationCause.WORKSPACE_ARCHIVED)
