"""Archiving a workspace, and restoring it. Both are for operators."""

from holdhub.db import tables
from holdhub.db.admin import cleanups, tenancy
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.core.errors import InvalidInput
from holdhub.db.core.event_details.workspaces import WorkspaceArchived, WorkspaceRestored
from holdhub.db.core.statements import WORKSPACE, Statement
from holdhub.db.holds import holds
from holdhub.db.identity import invitations
from holdhub.db.pubsub import keys
from holdhub.db.tables.enums import HoldScope, InvitationCause, Strength
from holdhub.db.tables.hold_tables import PAUSE_OR_STOP
from holdhub.db.workspaces.steps import TooMuchAtOnce, in_steps
from holdhub.db.workspaces.workspaces import Workspace

_REASON = "The workspace is archived."

_hold = tables.holds.c
_SET_ARCHIVED = Statement("""
    UPDATE workspaces SET archived_at = CASE WHEN $archived THEN now() END
    WHERE id = $workspace AND (archived_at IS NULL) = $archived RETURNING true
""")
_LOCK_OWN_STOP = Statement(
    holds.select_locked(_hold.workspace_id == WORKSPACE, PAUSE_OR_STOP, _hold.for_archive)
)


async def archive(db: Database, caller: Caller, slug: str) -> Workspace:
    """Its agents are stopped at once. Its open items, unspent approvals and invitations end in `cleanups`."""
    async with db.transaction() as tx:
        workspace = await tenancy.lock_as_operator(tx, caller, slug)
        if workspace.is_platform:
            raise InvalidInput("The platform workspace cannot be archived, since the operators live in it.")
        if await tx.value(_SET_ARCHIVED, workspace=workspace.id, archived=True):
            tx.record(WorkspaceArchived(workspace.name), caller, workspace.id)
            stop = await holds.take(
                tx,
                caller,
                HoldScope.WORKSPACE,
                Strength.STOPPED,
                _REASON,
                workspace_id=workspace.id,
                for_archive=True,
            )
            await cleanups.begin(tx, caller, workspace.id, stop)
        cleanup = await cleanups.of_archiving(tx, workspace.id)
    if cleanup:
        await cleanups.finish(db, cleanup)
    return workspace


@in_steps
async def restore(db: Database, caller: Caller, slug: str) -> Workspace:
    """Only the stop that archiving took is released. Any that a manager took stays."""
    async with db.transaction() as tx:
        workspace = await tenancy.lock_as_operator(tx, caller, slug)
        if cleanup := await cleanups.of_archiving(tx, workspace.id):
            raise TooMuchAtOnce(lambda db, _: cleanups.finish(db, cleanup))
        if await tx.value(_SET_ARCHIVED, workspace=workspace.id, archived=False):
            tx.record(WorkspaceRestored(workspace.name), caller, workspace.id)
            await holds.release(
                tx, caller, workspace.id, await tx.column(_LOCK_OWN_STOP, workspace=workspace.id)
            )
            # Earlier releases made them while it was archived.
            for invitation in await invitations.pending(tx, caller, workspace.id):
                await invitations.end(tx, caller, invitation, InvitationCause.WORKSPACE_ARCHIVED)
            tx.announce(keys.workspace(workspace.id))
    return workspace
