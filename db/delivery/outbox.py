"""What each webhook has yet to be sent. One sender at a time holds its lease, which keeps the order."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from uuid import UUID

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    FromClause,
    Interval,
    and_,
    any_,
    func,
    or_,
    select,
    true,
    update,
)

from holdhub.db import tables
from holdhub.db.core import large_text
from holdhub.db.core.actors import HUB
from holdhub.db.core.database import Database, Queries
from holdhub.db.core.statements import Statement, any_of, nested, param, seconds_until
from holdhub.db.events import audit, reading
from holdhub.db.events.reading import WITHIN_HORIZON, Event
from holdhub.db.holds.verdicts import Verdict
from holdhub.db.items import reading as items
from holdhub.db.items import sessions
from holdhub.db.items.records import Item
from holdhub.db.tables.enums import EventKind

LOGGED_ATTEMPTS = 1000


@dataclass(frozen=True, slots=True)
class Lease:
    webhook_id: UUID
    workspace_id: UUID
    token: UUID
    slug: str
    url: str = field(repr=False)
    secret: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Outgoing:
    event: Event
    item: Item[str] | None
    verdict: Verdict | None
    is_redelivery: bool
    failures: int


_hook, _event, _workspace = tables.webhooks.c, tables.events.c, tables.workspaces.c

_IS_BEHIND = or_(
    func.cardinality(_hook.redeliveries) > 0,
    audit.positions(_hook.workspace_id, _event.position > _hook.position, limit=1).exists(),
)
_LEASE_END = func.now() + param("lease", Interval)


def _is_unsent(hook: FromClause) -> ColumnElement[bool]:
    """The event will be sent when its turn comes, or is being tried now."""
    return and_(_event.position > hook.c.position, func.coalesce(_event.kind == any_(hook.c.kinds), true()))


def _next_position(hook: FromClause, *conditions: ColumnElement[bool]) -> ColumnElement[int]:
    unsent = audit.positions(hook.c.workspace_id, _is_unsent(hook), *conditions, limit=1)
    return unsent.scalar_subquery()


_claimable = (
    nested(tables.webhooks, _hook.id)
    .where(func.coalesce(_hook.held_until <= func.now(), true()), _IS_BEHIND)
    .with_for_update(key_share=True, of=tables.webhooks, skip_locked=True)
)
_slug = (
    nested(tables.workspaces, _workspace.slug).where(_workspace.id == _hook.workspace_id).scalar_subquery()
)
_CLAIM = Statement(
    update(tables.webhooks)
    .values(lease=func.gen_random_uuid(), held_until=_LEASE_END)
    .where(_hook.id == any_of(_claimable))
    .returning(_hook.id, _hook.workspace_id, _hook.lease, _slug, _hook.url, _hook.secret)
)


async def claim(db: Database) -> list[Lease]:
    return [Lease(*row) for row in await db.rows(_CLAIM, lease=timedelta(seconds=db.timings.webhook_lease))]


_NEXT_DUE = Statement(
    select(seconds_until(func.min(func.coalesce(_hook.held_until, func.now())))).where(_IS_BEHIND)
)


async def next_due(db: Queries) -> float | None:
    seconds: float | None = await db.value(_NEXT_DUE)
    return seconds


_LAG = Statement(
    select(func.greatest(0, -seconds_until(func.min(_event.at)))).where(
        _event.position.in_(nested(tables.webhooks, _next_position(tables.webhooks)))
    )
)


async def lag(db: Queries) -> float:
    """The age in seconds of the oldest event that some webhook still waits for."""
    return float(await db.value(_LAG))


_renewed = (
    update(tables.webhooks)
    .values(held_until=_LEASE_END)
    .where(_hook.id == param("id"), _hook.lease == param("token"))
    .returning(*_hook["workspace_id", "position", "kinds", "redeliveries", "failures"])
    .cte("renewed")
)
_asked = (
    func.unnest(_renewed.c.redeliveries).table_valued("id", with_ordinality="number").render_derived("asked")
)
_asked_event = nested(tables.events, _event.position).where(_event.id == _asked.c.id)
# An event that is still unsent is left for its turn, or it would go out twice.
_redelivery = (
    nested(_asked, _asked.c.id, _asked_event.label("position"))
    .where(_asked_event.where(_is_unsent(_renewed)).scalar_subquery().is_(None))
    .order_by(_asked.c.number)
    .limit(1)
    .lateral("redelivery")
)
_RENEW = Statement(
    select(
        _redelivery.c.id.label("redelivery_id"),
        _redelivery.c.position.label("redelivery"),
        _next_position(_renewed, WITHIN_HORIZON).label("next"),
        *_renewed.c["failures", "kinds"],
    ).outerjoin_from(_renewed, _redelivery, true())
)
_EVENT_AT = Statement(reading.select_unscoped().where(_event.position == param("position", BigInteger)))
# This skips events of other kinds, and a redelivery whose event has been pruned.
_CAUGHT_UP = Statement("""
    UPDATE webhooks SET lease = NULL, held_until = NULL, position = greatest(position, $horizon),
        redeliveries = array_remove(redeliveries, $redelivery)
    WHERE (id, lease) = ($id, $token)
""")


async def next_for(db: Database, lease: Lease) -> Outgoing | None:
    """Renew the lease for the next event. With none left, or the lease lost, give it up."""
    horizon, duration = await db.horizon(), timedelta(seconds=db.timings.webhook_lease)
    row = await db.row(_RENEW, id=lease.webhook_id, token=lease.token, lease=duration, horizon=horizon)
    if row is None:
        return None
    if not (position := row["redelivery"] or row["next"]):
        await db.run(
            _CAUGHT_UP,
            id=lease.webhook_id,
            token=lease.token,
            horizon=horizon,
            redelivery=row["redelivery_id"],
        )
        return None
    event = reading.from_row(await db.one(_EVENT_AT, caller=HUB.id, position=position))
    if event.kind is EventKind.ITEM_COMMENTED and event.kind not in (row["kinds"] or ()):
        # A receiver is often part of an agent, so it reads comments only if a manager asked for them by name.
        event = replace(event, body=None)
    (event,) = await large_text.load_all_in(db, [event])
    found = await items.by_ids_unscoped(db, HUB, [event.item_id]) if event.item_id else []
    item = next(iter(await items.with_texts(db, found)), None)
    verdict = await sessions.verdict_unscoped(db, item.scope) if item else None
    return Outgoing(event, item, verdict, bool(row["redelivery"]), row["failures"])


def _recording_attempt(change: str) -> str:
    """Makes the change and logs the attempt, unless the lease was lost. The log keeps the latest attempts."""
    return f"""
        WITH hook AS (
            UPDATE webhooks SET {change} WHERE (id, lease) = ($id, $token) RETURNING workspace_id, id
        ), trimmed AS (
            DELETE FROM webhook_attempts WHERE (workspace_id, webhook_id) = ($workspace, $id) AND number <= (
                SELECT number FROM webhook_attempts WHERE (workspace_id, webhook_id) = ($workspace, $id)
                ORDER BY number DESC OFFSET {LOGGED_ATTEMPTS - 1} LIMIT 1
            )
        )
        INSERT INTO webhook_attempts (workspace_id, webhook_id, event_id, kind, status, failure)
        SELECT workspace_id, id, $event, $kind, $status, $failure FROM hook
    """


# Moving up to the event saves each retry from looking through the unwanted ones before it again.
_FAILED = Statement(
    _recording_attempt("""
        failures = failures + 1, lease = NULL, held_until = now() + $backoff,
        position = CASE WHEN $is_redelivery THEN position ELSE $position::bigint - 1 END
    """)
)
_SUCCEEDED = "failures = 0, redeliveries = array_remove(redeliveries, $event)"
_REDELIVERED = Statement(_recording_attempt(_SUCCEEDED))
_DELIVERED = Statement(_recording_attempt(f"{_SUCCEEDED}, position = $position"))


async def record(
    db: Database,
    lease: Lease,
    sent: Outgoing,
    status: int | None,
    failure: str | None,
    backoff_seconds: float,
) -> None:
    """A success moves the webhook on. A failure ends the lease, until the back-off is over."""
    await db.run(
        _FAILED if failure else _REDELIVERED if sent.is_redelivery else _DELIVERED,
        id=lease.webhook_id,
        token=lease.token,
        workspace=lease.workspace_id,
        event=sent.event.id,
        position=sent.event.position,
        is_redelivery=sent.is_redelivery,
        kind=sent.event.kind,
        status=status,
        failure=failure,
        backoff=timedelta(seconds=backoff_seconds),
    )


_RELEASE = Statement("UPDATE webhooks SET lease = NULL, held_until = NULL WHERE (id, lease) = ($id, $token)")


async def release(db: Queries, lease: Lease) -> None:
    await db.run(_RELEASE, id=lease.webhook_id, token=lease.token)
