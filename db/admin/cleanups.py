"""What follows archiving a workspace or revoking an agent, in batches.

The first commit stops the scope and writes a row of `cleanups`. The same request then does the work, and
deletes the row. If it dies first, any server finishes the work in the name of whoever began it.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic
from uuid import UUID

from sqlalchemy import func, select

from holdhub.db import tables
from holdhub.db.core import locks
from holdhub.db.core.actors import Caller, actor_from, actor_json
from holdhub.db.core.database import Database, Queries, Row, Transaction
from holdhub.db.core.errors import Conflict
from holdhub.db.core.notifications import HubWideKey
from holdhub.db.core.statements import CALLER, WORKSPACE, Statement, param, seconds_until
from holdhub.db.holds import holds
from holdhub.db.holds.reading import Hold
from holdhub.db.items import approvals, settling
from holdhub.db.pubsub.timer import Timer
from holdhub.db.pubsub.waiting import PubSub
from holdhub.db.tables.enums import InvitationCause, StandingCause
from holdhub.db.tables.hold_tables import OPEN_ITEM, PAUSE_OR_STOP
from holdhub.db.turns import turns
from holdhub.db.workspaces import access, lost_authority, standing_ends
from holdhub.db.workspaces.steps import BATCH, batches

# If a request is merely slow, a server joins in, which does no harm.
_ABANDONED_AFTER = timedelta(seconds=5)
_LONGEST_REST = 0.1
_BEGUN = HubWideKey("cleanups")


@dataclass(frozen=True, slots=True)
class Cleanup:
    workspace_id: UUID
    stop_id: UUID
    agent_id: UUID | None
    by: Caller  # Only to be named in events.
    reason: str


class _Finished(Conflict):
    """Another process has finished it, so the workspace may be in use again."""


_INSERT = Statement("""
    INSERT INTO cleanups (workspace_id, hold_id, agent_id, delegated, abandoned_at)
    VALUES ($workspace, $hold, $agent, $delegated, clock_timestamp() + $patience)
""")


async def begin(tx: Transaction, caller: Caller, workspace_id: UUID, stop: Hold) -> Cleanup:
    """In the transaction that took the stop. Call `finish` once that has committed."""
    agent_id = stop.agent.id if stop.agent else None
    await tx.run(
        _INSERT,
        workspace=workspace_id,
        hold=stop.id,
        agent=agent_id,
        delegated=caller.delegated,
        patience=_ABANDONED_AFTER,
    )
    tx.announce(_BEGUN)
    cleanup = Cleanup(workspace_id, stop.id, agent_id, caller, stop.reason)
    cause = StandingCause.AGENT_REVOKED if agent_id else StandingCause.WORKSPACE_ARCHIVED
    await standing_ends.end(tx, caller, workspace_id, cause, agent_id)
    # The stop ends the waits for items. Unless there are many, each wait then finds its item dismissed.
    await _dismiss(tx, cleanup, await _some_open_items(tx, cleanup))
    return cleanup


_cleanup, _hold, _turn = tables.cleanups.c, tables.holds.c, tables.turns.c
_unfinished = select(
    *_cleanup["workspace_id", "hold_id", "agent_id", "delegated"], actor_json(_hold.held_by), _hold.reason
).join_from(tables.cleanups, tables.holds)
_OF_WORKSPACE = Statement(_unfinished.where(_cleanup.workspace_id == WORKSPACE, _cleanup.agent_id.is_(None)))
_ABANDONED = Statement(_unfinished.where(_cleanup.abandoned_at <= func.now()))
_SECONDS_TO_NEXT = Statement(select(seconds_until(func.min(_cleanup.abandoned_at))))


def _from_row(row: Row) -> Cleanup:
    workspace_id, stop_id, agent_id, delegated, held_by, reason = row
    actor = actor_from(held_by)
    by = Caller(actor.id, actor.kind, actor.name, credential_id=UUID(int=0), delegated=delegated)
    return Cleanup(workspace_id, stop_id, agent_id, by, reason)


async def of_archiving(db: Queries, workspace_id: UUID) -> Cleanup | None:
    row = await db.row(_OF_WORKSPACE, workspace=workspace_id)
    return _from_row(row) if row else None


_OF_MANAGED_AGENT = Statement(
    _unfinished.where(_cleanup.agent_id == param("agent"), access.manages(CALLER, _cleanup.workspace_id))
)


async def of_revoking(db: Queries, caller: Caller, agent_id: UUID) -> Cleanup | None:
    row = await db.row(_OF_MANAGED_AGENT, agent=agent_id, caller=caller.id)
    return _from_row(row) if row else None


async def run(pubsub: PubSub) -> None:
    """Finish those that were abandoned. Every server runs this."""
    timer, db = Timer(), pubsub.db
    with pubsub.dispatcher.listening([_BEGUN], lambda _: timer.wake_in(_ABANDONED_AFTER.total_seconds())):
        while True:
            await timer.wait()
            for row in await db.rows(_ABANDONED):
                await finish(db, _from_row(row))
            timer.wake_again_in(await db.value(_SECONDS_TO_NEXT))


_DELETE = Statement("DELETE FROM cleanups WHERE (workspace_id, hold_id) = ($workspace, $hold)")


async def finish(db: Database, cleanup: Cleanup) -> None:
    """Each batch is found under no lock, and checked again under its rows' locks."""
    with suppress(_Finished):
        if cleanup.agent_id:
            await _discard_turns(db, cleanup)
            await _dismiss_items(db, cleanup)
            await _release_pauses(db, cleanup)
        else:
            await _dismiss_items(db, cleanup)
            await _revoke_approvals(db, cleanup)
            await _end_invitations(db, cleanup)
        async with db.transaction() as tx:
            await tx.run(_DELETE, workspace=cleanup.workspace_id, hold=cleanup.stop_id)


_GO_ON = Statement("""
    UPDATE cleanups SET abandoned_at = clock_timestamp() + $patience
    WHERE (workspace_id, hold_id) = ($workspace, $hold) RETURNING true
""")


@asynccontextmanager
async def _batch(db: Database, cleanup: Cleanup) -> AsyncIterator[Transaction]:
    started = monotonic()
    async with db.transaction() as tx:
        await tx.lock(*locks.scope(cleanup.workspace_id))
        if not await tx.value(
            _GO_ON, workspace=cleanup.workspace_id, hold=cleanup.stop_id, patience=_ABANDONED_AFTER
        ):
            raise _Finished("It is done.")
        yield tx
    # Nothing depends on its speed any more, so it leaves half of the time to other work.
    await asyncio.sleep(min(monotonic() - started, _LONGEST_REST))


_agent = param("agent")
_holds = select(_hold.id).where(_hold.workspace_id == WORKSPACE).limit(BATCH)
_OPEN_ITEMS = Statement(_holds.where(OPEN_ITEM))
_OPEN_ITEMS_OF_AGENT = Statement(_holds.where(OPEN_ITEM, _hold.agent_id == _agent))
_OTHER_PAUSES = Statement(_holds.where(PAUSE_OR_STOP, _hold.agent_id == _agent, _hold.id != param("stop")))
_TURNS = Statement(select(_turn.id).where(_turn.agent_id == _agent, _turn.finished_at.is_(None)).limit(BATCH))
# A turn that is finishing waits for the rows of those behind it, so this must not wait for its row in turn.
_LOCK_FREE_TURNS = Statement("SELECT id FROM turns WHERE id = ANY($ids) FOR NO KEY UPDATE SKIP LOCKED")
_INVITATIONS = Statement(
    lost_authority.SOME_INVITATIONS.where(
        tables.invitations.c.workspace_id == WORKSPACE, tables.invitations.c.expires_at > func.now()
    )
)


async def _some_open_items(db: Queries, cleanup: Cleanup) -> list[UUID]:
    statement = _OPEN_ITEMS_OF_AGENT if cleanup.agent_id else _OPEN_ITEMS
    return await db.column(statement, workspace=cleanup.workspace_id, agent=cleanup.agent_id)


async def _dismiss(tx: Transaction, cleanup: Cleanup, hold_ids: list[UUID]) -> None:
    await holds.lock(tx, hold_ids)
    await settling.dismiss(tx, cleanup.by, cleanup.workspace_id, hold_ids, cleanup.reason)


async def _dismiss_items(db: Database, cleanup: Cleanup) -> None:
    while hold_ids := await _some_open_items(db, cleanup):
        async with _batch(db, cleanup) as tx:
            await _dismiss(tx, cleanup, hold_ids)


async def _revoke_approvals(db: Database, cleanup: Cleanup) -> None:
    async for unspent in approvals.unspent_unscoped(db, cleanup.workspace_id):
        for batch in batches(unspent):
            item_ids, hold_ids = zip(*batch, strict=True)
            async with _batch(db, cleanup) as tx:
                await holds.lock(tx, hold_ids)
                await approvals.revoke_unspent(tx, cleanup.by, cleanup.workspace_id, item_ids, cleanup.reason)


async def _end_invitations(db: Database, cleanup: Cleanup) -> None:
    while found := await db.rows(_INVITATIONS, workspace=cleanup.workspace_id):
        async with _batch(db, cleanup) as tx:
            await lost_authority.end_invitations(tx, cleanup.by, found, InvitationCause.WORKSPACE_ARCHIVED)


async def _release_pauses(db: Database, cleanup: Cleanup) -> None:
    while hold_ids := await db.column(
        _OTHER_PAUSES, workspace=cleanup.workspace_id, agent=cleanup.agent_id, stop=cleanup.stop_id
    ):
        async with _batch(db, cleanup) as tx:
            await holds.lock(tx, hold_ids)
            await holds.release(tx, cleanup.by, cleanup.workspace_id, hold_ids, cleanup.reason)


async def _discard_turns(db: Database, cleanup: Cleanup) -> None:
    while turn_ids := await db.column(_TURNS, agent=cleanup.agent_id):
        async with _batch(db, cleanup) as tx:
            await turns.discard(tx, await tx.column(_LOCK_FREE_TURNS, ids=turn_ids))
