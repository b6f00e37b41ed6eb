"""Who is to be nudged. An event calls roles to its item, and so the devices of the people in those roles.

Raising an item does none of this work: senders follow the events, with one cursor that they share.
"""

from datetime import timedelta
from itertools import takewhile

from sqlalchemy import BigInteger, Select, and_, false, func, select, true, update
from sqlalchemy.dialects.postgresql import insert

from holdhub.db import tables
from holdhub.db.core.database import Database
from holdhub.db.core.statements import Statement, param
from holdhub.db.pubsub import keys
from holdhub.db.tables.enums import Priority
from holdhub.db.tables.hold_tables import OPEN_ITEM
from holdhub.db.workspaces import role_match

_BATCH = 2000

_event, _item, _device = tables.events.c, tables.items.c, tables.devices.c

# The events that call roles to an item which is still open, and which its agent still waits for.
EVENTS_WITH_ITEMS = tables.events.join(tables.items).join(tables.holds, tables.holds.c.id == _item.hold_id)
IS_OPEN_CALL = and_(_event.called_role_ids.is_not(None), OPEN_ITEM, _item.abandoned_at.is_(None))


def _queue_nudges() -> Select[int]:
    """Moves the cursor from `$start` to `$end`, and gives each device that was called a pending nudge.

    Calls are summed up by role before they are multiplied by people, since a flood has many for few roles.
    """
    end = param("end", BigInteger)
    calls = (
        select(
            _event.workspace_id,
            func.unnest(_event.called_role_ids).label("role_id"),
            _event.position,
            _item.priority,
        )
        .select_from(EVENTS_WITH_ITEMS)
        .where(IS_OPEN_CALL, _event.position > param("start", BigInteger), _event.position <= end)
        .cte("calls")
    )
    last_urgent = func.max(calls.c.position).filter(calls.c.priority == Priority.URGENT.value)
    by_role = (
        select(
            calls.c.workspace_id,
            calls.c.role_id,
            func.min(calls.c.position).label("first"),
            func.max(calls.c.position).label("last"),
            func.coalesce(last_urgent, 0).label("urgent"),
        )
        .group_by(calls.c.workspace_id, calls.c.role_id)
        .cte("by_role")
    )
    holders = role_match.holders(by_role.c.workspace_id, by_role.c.role_id).lateral("holders")
    called = select(by_role, holders).join_from(by_role, holders, true()).cte("called")
    devices = (
        select(_device.id, _device.person_id)
        .where(_device.person_id.in_(select(called.c.person_id)))
        .with_for_update(read=True, key_share=True)  # So that none is deleted before its nudge is written.
        .cte("called_devices")
    )
    pending = (
        select(
            called.c.workspace_id,
            devices.c.id,
            false(),
            func.max(called.c.last),
            func.max(called.c.urgent),
            func.min(called.c.first) - 1,
        )
        .join_from(called, devices, devices.c.person_id == called.c.person_id)
        .group_by(called.c.workspace_id, devices.c.id)
        .order_by(devices.c.id, called.c.workspace_id)
    )
    new = insert(tables.nudges).from_select(
        ["workspace_id", "device_id", "is_test", "wanted", "urgent", "covered"], pending
    )
    queued = new.on_conflict_do_update(
        constraint=tables.nudges.primary_key,
        set_={
            "wanted": new.excluded.wanted,
            "urgent": func.greatest(tables.nudges.c.urgent, new.excluded.urgent),
        },
    ).returning(tables.nudges.c.device_id)
    moved = update(tables.push_state).values(position=end).cte("moved")
    return select(func.count()).select_from(queued.cte("queued")).add_cte(moved)


_QUEUE_NUDGES = Statement(_queue_nudges())
_LOCK_CURSOR = Statement("SELECT position FROM push_state FOR UPDATE")
_NEXT_EVENTS = Statement(f"""
    SELECT position, extract(epoch FROM at + $grace - clock_timestamp())::float AS seconds_left
    FROM events WHERE position > $start AND position <= $horizon ORDER BY position LIMIT {_BATCH + 1}
""")


async def queue_nudges(db: Database) -> float | None:
    """For the events whose grace is over. Returns the seconds until there are more."""
    horizon, grace = await db.horizon(), timedelta(seconds=db.timings.push_grace)
    async with db.transaction() as tx:
        start = await tx.value(_LOCK_CURSOR)
        waiting = await tx.rows(_NEXT_EVENTS, start=start, horizon=horizon, grace=grace)
        due = list(takewhile(lambda event: event["seconds_left"] <= 0, waiting[:_BATCH]))
        if due and await tx.value(_QUEUE_NUDGES, start=start, end=due[-1]["position"]):
            tx.announce(keys.NUDGES)
    return float(waiting[len(due)]["seconds_left"]) if len(waiting) > len(due) else None
