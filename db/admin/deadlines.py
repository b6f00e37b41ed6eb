"""The loop that releases overdue holds, ends overdue leases and escalates. Every server runs it."""

from functools import partial

from sqlalchemy import and_, func, select

from holdhub.db import tables
from holdhub.db.admin import cleanups
from holdhub.db.core import locks
from holdhub.db.core.actors import HUB
from holdhub.db.core.background import in_background
from holdhub.db.core.database import Database
from holdhub.db.core.statements import WORKSPACE, Statement, seconds_until
from holdhub.db.holds import holds
from holdhub.db.items import escalation, settling
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.timer import Timer
from holdhub.db.pubsub.waiting import PubSub
from holdhub.db.tables.enums import ReleaseCause
from holdhub.db.tables.hold_tables import HELD
from holdhub.db.turns import leases
from holdhub.db.workspaces.steps import BATCH

_hold = tables.holds.c
_OVERDUE = and_(_hold.expires_at <= func.now(), HELD)
_WORKSPACES_WITH_OVERDUE = Statement(select(_hold.workspace_id).where(_OVERDUE).distinct())
_LOCK_OVERDUE = Statement(
    select(_hold.id, _hold.for_item)
    .where(_hold.workspace_id == WORKSPACE, _OVERDUE)
    .order_by(_hold.expires_at)
    .limit(BATCH)
    .with_for_update(key_share=True, skip_locked=True)
)
_next_deadline = func.least(
    select(func.min(_hold.expires_at)).where(HELD).scalar_subquery(),
    select(func.min(tables.turns.c.lease_ends_at)).scalar_subquery(),
    select(func.min(tables.escalations.c.due_at)).scalar_subquery(),
)
_SECONDS_TO_NEXT = Statement(select(seconds_until(_next_deadline)))


async def run(pubsub: PubSub) -> None:
    # An abandoned cleanup can take long, and must not make anything else late.
    async with in_background(partial(cleanups.run, pubsub)):
        await _meet_deadlines(pubsub)


async def _meet_deadlines(pubsub: PubSub) -> None:
    """Sleep until the next deadline. Whoever sets one announces it, so nothing is polled."""
    timer, db = Timer(), pubsub.db
    with pubsub.dispatcher.listening([keys.ANY_DEADLINE], lambda key: timer.wake_in(keys.seconds_in(key))):
        while True:
            await timer.wait()
            await _release_overdue(db)
            await leases.end_overdue(db)
            await escalation.fire_due(db)
            timer.wake_again_in(await db.value(_SECONDS_TO_NEXT))


async def _release_overdue(db: Database) -> None:
    for workspace_id in await db.column(_WORKSPACES_WITH_OVERDUE):
        async with db.transaction() as tx:
            await tx.lock(*locks.scope(workspace_id))
            overdue = await tx.rows(_LOCK_OVERDUE, workspace=workspace_id)
            of_items = [hold_id for hold_id, for_item in overdue if for_item]
            others = [hold_id for hold_id, for_item in overdue if not for_item]
            await settling.settle(tx, HUB, workspace_id, of_items, settling.EXPIRY)
            await holds.release(tx, HUB, workspace_id, others, cause=ReleaseCause.EXPIRED)
