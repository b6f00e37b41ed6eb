"""Taking, locking and releasing holds: reasons why work may not go on.

An item's hold is taken by `items/new_items.py` and released by `items/settling.py`.
"""

from collections.abc import Collection
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import CTE, ColumnElement, Select, Text, any_, case, func, literal, null, select, update

from holdhub.db import tables
from holdhub.db.core.actors import HUB, Actor
from holdhub.db.core.database import Transaction
from holdhub.db.core.event_details.holds import HoldReleased, HoldTaken
from holdhub.db.core.statements import WORKSPACE, Statement, array_param, param
from holdhub.db.holds import reading
from holdhub.db.holds.reading import Hold
from holdhub.db.pubsub import keys
from holdhub.db.tables.enums import Audience, HoldScope, ReleaseCause, Strength
from holdhub.db.tables.hold_tables import HELD

_hold = tables.holds.c
_WANTED = _hold.id == any_(array_param("ids"))

_INSERT = Statement("""
    INSERT INTO holds (
        workspace_id, id, scope, strength, agent_id, session, for_item, for_archive,
        reason, held_by, expires_at
    ) VALUES (
        $workspace, $id, $scope, $strength, $agent, $session, false, $for_archive,
        $reason, $by, clock_timestamp() + make_interval(secs => $seconds)
    )
""")
_BY_IDS = Statement(reading.select_unscoped().where(_WANTED))


async def take(
    tx: Transaction,
    by: Actor,
    scope: HoldScope,
    strength: Strength,
    reason: str,
    *,
    workspace_id: UUID,
    agent_id: UUID | None = None,
    session: str | None = None,
    seconds: int | None = None,
    for_archive: bool = False,
    audience: Audience | None = None,
    hold_id: UUID | None = None,
) -> Hold:
    """Write a pause or a stop, with its event. The caller has locked its scope exclusively."""
    hold_id = hold_id or uuid4()
    await tx.run(
        _INSERT,
        workspace=workspace_id,
        id=hold_id,
        scope=scope,
        strength=strength,
        agent=agent_id,
        session=session,
        for_archive=for_archive,
        reason=reason,
        by=by.id,
        seconds=seconds,
    )
    hold = reading.from_row(await tx.one(_BY_IDS, ids=[hold_id]))
    tx.record(
        hold.details(HoldTaken), by, workspace_id, subject=agent_id, audience=audience or _audience(hold)
    )
    tx.announce(_notification_key(hold))
    if seconds:
        tx.announce(keys.deadline(seconds))
    return hold


def select_locked(*conditions: ColumnElement[bool]) -> Select[Any]:
    """Locks the rows of the holds that meet the conditions, in the order of their ids, and gives the ids."""
    return select(_hold.id).where(*conditions).order_by(_hold.id).with_for_update(key_share=True)


_LOCK = Statement(select_locked(_WANTED))


async def lock(tx: Transaction, ids: Collection[UUID]) -> None:
    """Whatever changes a hold, or an item, first locks the hold's row."""
    await tx.run(_LOCK, ids=list(ids))


def releasing(*, for_item: bool) -> tuple[CTE, CTE]:
    """Releases those of the holds `$ids` that are still held: as `$by`, with `$cause` and `$text`.

    One that is overdue expires instead, whether or not a timer has noticed yet. Returns the released rows,
    and a write that their statement must include.
    """
    clock = select(func.clock_timestamp().label("now")).subquery("clock")
    overdue = _hold.expires_at <= clock.c.now
    released = (
        update(tables.holds)
        .where(_hold.workspace_id == WORKSPACE, _WANTED, _hold.for_item == for_item, HELD)
        .values(
            released_at=clock.c.now,
            released_by=case((overdue, literal(HUB.id)), else_=param("by")),
            release_cause=case((overdue, ReleaseCause.EXPIRED.value), else_=param("cause", Text)),
            release_text=case((overdue, null()), else_=param("text", Text)),
        )
        .returning(*_hold["id", "workspace_id", "agent_id", "session", "release_cause", "released_at"])
        .cte("released")
    )
    # A turn is marked as blocked only under a share lock on the hold, so no mark can appear after this.
    blocked = tables.turns.c.blocked_by == any_(array_param("ids"))
    unblocked = update(tables.turns).where(blocked).values(blocked_by=null()).cte("unblocked")
    return released, unblocked


_released, _unblocked = releasing(for_item=False)
_RELEASE = Statement(select(_released.c.id).add_cte(_unblocked))


async def release(
    tx: Transaction,
    by: Actor,
    workspace_id: UUID,
    ids: Collection[UUID],
    text: str | None = None,
    cause: ReleaseCause = ReleaseCause.LIFTED,
) -> None:
    """Release pauses and stops, with their events. The caller has locked their rows."""
    released = await tx.column(
        _RELEASE, workspace=workspace_id, ids=list(ids), by=by.id, cause=cause, text=text
    )
    for hold in map(reading.from_row, await tx.rows(_BY_IDS, ids=released) if released else ()):
        expired = hold.release_cause is ReleaseCause.EXPIRED
        tx.record(
            hold.details(HoldReleased),
            HUB if expired else by,
            workspace_id,
            subject=hold.agent.id if hold.agent else None,
            body=None if expired else text,
            audience=_audience(hold),
        )
        tx.announce(_notification_key(hold))


def _audience(hold: Hold) -> Audience:
    return Audience.MEMBERS if hold.agent else Audience.WORKSPACE if hold.workspace else Audience.EVERYONE


def _notification_key(hold: Hold) -> str:
    if hold.agent:
        return keys.agent(hold.agent.id)
    return keys.workspace(hold.workspace.id) if hold.workspace else keys.EVERYTHING
