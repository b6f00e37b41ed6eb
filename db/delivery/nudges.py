"""Pending nudges: leasing those that are due, and recording how each went. Senders share this work.

A nudge is one row for each device and workspace. `wanted` is the last event that called the device, `urgent`
the last urgent one, and `covered` the last that needs no further push. It is pending while `wanted` is ahead.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from enum import Enum, auto
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    DateTime,
    Interval,
    Select,
    Text,
    all_,
    and_,
    any_,
    case,
    cast,
    false,
    func,
    literal,
    or_,
    select,
    true,
    update,
)

from holdhub.db import tables
from holdhub.db.core.database import Database, Queries, Row
from holdhub.db.core.statements import LIMIT, Statement, array_param, nested, param, row_exists, seconds_until
from holdhub.db.delivery import devices
from holdhub.db.delivery.calls import EVENTS_WITH_ITEMS, IS_OPEN_CALL
from holdhub.db.events.reading import HORIZON
from holdhub.db.items import eligibility
from holdhub.db.live import badges
from holdhub.db.tables.enums import Priority
from holdhub.db.workspaces import role_match
from holdhub.db.workspaces.workspaces import Workspace

_TEST_RETRIES = 3


@dataclass(frozen=True, slots=True)
class Nudge:
    """It has a workspace and counts, and nothing of any item."""

    workspace: Workspace
    device_id: UUID
    is_test: bool
    service: str
    endpoint: str = field(repr=False)
    p256dh: bytes = field(repr=False)
    auth: bytes = field(repr=False)
    failures: int
    count: int
    total: int
    urgent: bool
    hurried: bool  # It goes out early, in the pause after the last one, because of an urgent item.
    covers: int


class DeliveryStatus(Enum):
    DELIVERED = auto()
    GONE = auto()  # The subscription no longer exists.
    REFUSED = auto()  # Trying again would not help.
    LATER = auto()


@dataclass(frozen=True, slots=True)
class Delivery:
    nudge: Nudge
    status: DeliveryStatus
    failure: str | None = None
    retry_seconds: float = 0


_nudge, _device, _event = tables.nudges.c, tables.devices.c, tables.events.c
_LONG_AGO = cast(literal("epoch"), DateTime(timezone=True))

_WITH_DEVICES = tables.nudges.join(tables.devices)
_PENDING = and_(_nudge.wanted > _nudge.covered, _device.service != all_(array_param("busy_services", Text)))
# An urgent item may cut the pause between two pushes short, but not twice in a row.
_pause_applies = or_(_nudge.urgent <= _nudge.covered, _nudge.hurried)
_DUE_AT = func.greatest(
    _nudge.held_until, _device.resting_until, case((_pause_applies, _nudge.calm_until)), _LONG_AGO
)


def _lease_due() -> Select[*tuple[Any, ...]]:
    """Leases nudges that are due, and reads for each what decides whether it is still worth sending."""
    key = tables.nudges.primary_key.columns
    due = (
        select(*key)
        .select_from(_WITH_DEVICES)
        .where(_PENDING, func.now() >= _DUE_AT)
        .order_by(_DUE_AT)
        .limit(LIMIT)
        .with_for_update(key_share=True, of=tables.nudges, skip_locked=True)
        .cte("due")
    )
    leased = (
        update(tables.nudges)
        .values(held_until=func.now() + param("lease", Interval))
        .where(*(column == due.c[column.name] for column in key), _device.id == due.c.device_id)
        .returning(
            *key,
            *_nudge["wanted", "urgent", "covered", "calm_until"],
            *_device["person_id", "service", "endpoint", "p256dh", "auth", "failures"],
            devices.SIGNED_IN.label("signed_in"),
        )
        .cte("leased")
    )
    nudge, sighting, workspace = leased.c, tables.sightings.c, tables.workspaces.c
    presence = (
        nested(
            tables.sightings,
            func.max(sighting.seen_until).label("seen_until"),
            func.max(sighting.looking_until).label("looking_until"),
        )
        .where(sighting.person_id == nudge.person_id)
        .lateral("presence")
    )

    def unseen_call(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
        """Whether an event since they last looked calls the person to an item that is still asked of them."""
        return row_exists(
            EVENTS_WITH_ITEMS,
            IS_OPEN_CALL,
            _event.workspace_id == nudge.workspace_id,
            _event.position > nudge.covered,
            _event.at > func.coalesce(presence.c.seen_until, _LONG_AGO),
            eligibility.asked_of(tables.items, nudge.person_id),
            role_match.holds_role(nudge.person_id, _event.workspace_id, any_(_event.called_role_ids)),
            *conditions,
        )

    # Unless an urgent call is known to be pending, only those that have come since `wanted` can be one.
    urgent_after = case((nudge.urgent > nudge.covered, nudge.covered), else_=nudge.wanted)
    is_urgent = unseen_call(tables.items.c.priority == Priority.URGENT.value, _event.position > urgent_after)
    return (
        select(
            leased,
            *workspace["slug", "name"],
            func.coalesce(nudge.calm_until > func.now(), false()).label("hurried"),
            func.coalesce(presence.c.looking_until > func.now(), false()).label("looking"),
            case((nudge.is_test, nudge.wanted), else_=func.greatest(nudge.wanted, HORIZON)).label("covers"),
            unseen_call().label("unseen"),
            is_urgent.label("is_urgent"),
        )
        .join_from(leased, tables.workspaces, workspace.id == nudge.workspace_id)
        .join(presence, true())
    )


_LEASE_DUE = Statement(_lease_due())


async def claim(db: Database, limit: int, busy_services: Collection[str]) -> list[Nudge]:
    """Lease nudges that are due, and check again that each has something to tell."""
    horizon, lease = await db.horizon(), timedelta(seconds=db.timings.push_lease)
    async with db.transaction() as tx:
        rows = await tx.rows(
            _LEASE_DUE, limit=limit, busy_services=list(busy_services), lease=lease, horizon=horizon
        )
        counts = await badges.read_all(tx, {row["person_id"] for row in rows}) if rows else {}
        sending, put_back = [], []
        for row in rows:
            nudge = _from_row(row, counts[row["person_id"]])
            if not row["signed_in"] or not (nudge.is_test or (row["unseen"] and nudge.count)):
                put_back.append(_Change(nudge, covered=nudge.covers))
            elif row["looking"] and not nudge.is_test:
                put_back.append(_Change(nudge, held=timedelta(seconds=db.timings.push_recheck)))
            elif nudge.hurried and not nudge.urgent:  # The item that would have hurried it is settled.
                put_back.append(_Change(nudge))
            else:
                sending.append(nudge)
        await _apply(tx, put_back, db.timings.push_interval)
    return sending


_NEXT_DUE = Statement(select(seconds_until(func.min(_DUE_AT))).select_from(_WITH_DEVICES).where(_PENDING))


async def next_due(db: Queries, busy_services: Collection[str]) -> float | None:
    seconds: float | None = await db.value(_NEXT_DUE, busy_services=list(busy_services))
    return seconds


_oldest_unread = (
    select(_event.at + param("grace", Interval))
    .where(_event.position > select(tables.push_state.c.position).scalar_subquery())
    .order_by(_event.position)
    .limit(1)
)
_called_at = nested(tables.events, _event.at).where(_event.position == _nudge.wanted).scalar_subquery()
_oldest_due = (
    select(func.min(func.greatest(_DUE_AT, _called_at)))
    .select_from(_WITH_DEVICES)
    .where(_PENDING, ~_nudge.is_test)
)
_LAG = Statement(
    select(
        func.greatest(
            0, -seconds_until(func.least(_oldest_unread.scalar_subquery(), _oldest_due.scalar_subquery()))
        )
    )
)


async def lag(db: Database) -> float:
    """For how many seconds the most overdue event or nudge has waited for a sender."""
    return float(await db.value(_LAG, grace=timedelta(seconds=db.timings.push_grace), busy_services=[]))


_DELETE_DEVICES = Statement("DELETE FROM devices WHERE id = ANY($ids)")
_UPDATE_DEVICES = Statement("""
    WITH locked AS MATERIALIZED (SELECT id FROM devices WHERE id = ANY($ids) ORDER BY id FOR NO KEY UPDATE)
    UPDATE devices SET failure = sent.failure, resting_until = now() + make_interval(secs => retry_seconds),
        delivered_at = CASE WHEN sent.failure IS NULL THEN now() ELSE delivered_at END,
        failed_at = CASE WHEN sent.failure IS NOT NULL THEN now() END,
        failures = CASE WHEN sent.failure IS NULL THEN 0 ELSE failures + 1 END
    FROM locked JOIN unnest($ids::uuid[], $failures::text[], $retry_seconds::float[])
        AS sent (id, failure, retry_seconds) USING (id)
    WHERE devices.id = locked.id
""")


async def record(db: Database, deliveries: Sequence[Delivery]) -> None:
    await _apply(db, [_after(delivery) for delivery in deliveries], db.timings.push_interval)
    if gone := [sent.nudge.device_id for sent in deliveries if sent.status is DeliveryStatus.GONE]:
        await db.run(_DELETE_DEVICES, ids=gone)
    await db.run(
        _UPDATE_DEVICES,
        ids=[sent.nudge.device_id for sent in deliveries],
        failures=[sent.failure for sent in deliveries],
        retry_seconds=[sent.retry_seconds for sent in deliveries],
    )


@dataclass(frozen=True, slots=True)
class _Change:
    """What replaces a nudge's lease."""

    nudge: Nudge
    covered: int = 0
    held: timedelta = timedelta()
    sent: bool = False


def _after(delivery: Delivery) -> _Change:
    stale_test = delivery.nudge.is_test and delivery.nudge.failures >= _TEST_RETRIES
    if delivery.status is DeliveryStatus.LATER and not stale_test:
        return _Change(delivery.nudge, held=timedelta(seconds=delivery.retry_seconds))
    return _Change(
        delivery.nudge, covered=delivery.nudge.covers, sent=delivery.status is DeliveryStatus.DELIVERED
    )


# Rows are locked in the order in which `calls` writes them.
_APPLY = Statement("""
    WITH change AS MATERIALIZED (
        SELECT workspace_id, device_id, is_test, change.covered, held, sent, change.hurried, no_longer_urgent
        FROM unnest(
            $workspaces::uuid[], $devices::uuid[], $tests::boolean[], $covered::bigint[],
            $held::interval[], $sent::boolean[], $hurried::boolean[], $no_longer_urgent::boolean[]
        ) AS change (workspace_id, device_id, is_test, covered, held, sent, hurried, no_longer_urgent)
        JOIN nudges USING (workspace_id, device_id, is_test)
        ORDER BY device_id, workspace_id FOR NO KEY UPDATE OF nudges
    )
    UPDATE nudges AS old SET covered = greatest(old.covered, change.covered), held_until = now() + held,
        calm_until = CASE WHEN sent AND NOT old.is_test THEN now() + $interval ELSE calm_until END,
        urgent = CASE WHEN no_longer_urgent THEN 0 ELSE urgent END,
        hurried = CASE WHEN sent THEN change.hurried ELSE old.hurried END
    FROM change
    WHERE (old.workspace_id, old.device_id, old.is_test)
        = (change.workspace_id, change.device_id, change.is_test)
""")


async def _apply(db: Queries, changes: Sequence[_Change], interval_seconds: float) -> None:
    if not changes:
        return
    await db.run(
        _APPLY,
        workspaces=[change.nudge.workspace.id for change in changes],
        devices=[change.nudge.device_id for change in changes],
        tests=[change.nudge.is_test for change in changes],
        covered=[change.covered for change in changes],
        held=[change.held for change in changes],
        sent=[change.sent for change in changes],
        hurried=[change.nudge.hurried for change in changes],
        no_longer_urgent=[change.nudge.hurried and not change.nudge.urgent for change in changes],
        interval=timedelta(seconds=interval_seconds),
    )


def _from_row(row: Row, badge: badges.Badge) -> Nudge:
    return Nudge(
        workspace=Workspace(row["workspace_id"], row["slug"], row["name"]),
        device_id=row["device_id"],
        is_test=row["is_test"],
        service=row["service"],
        endpoint=row["endpoint"],
        p256dh=row["p256dh"],
        auth=row["auth"],
        failures=row["failures"],
        count=sum(share.count for share in badge.workspaces if share.slug == row["slug"]),
        total=badge.count,
        urgent=row["is_urgent"],
        hurried=row["hurried"],
        covers=row["covers"],
    )
