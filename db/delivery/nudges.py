"""Which devices are owed a nudge. Senders share this work, and all of it is kept in Postgres.

An event that calls roles to an item commits with that item. `gather` turns such events into a debt to each
device of those roles' people, `claim` leases the debts that are due, and `settle` records how each went.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from enum import Enum, auto
from itertools import takewhile
from uuid import UUID

from holdhub.db import badges, devices, holds, topics
from holdhub.db.database import Database, Queries, Row
from holdhub.db.items import ITEMS, Priority
from holdhub.db.visibility import asked_of
from holdhub.db.workspaces import Workspace

GRACE = timedelta(seconds=2)
CALM = timedelta(seconds=30)
# A sender that dies gives its nudges up after this long, so a delivery must take less.
LEASE = timedelta(seconds=15)
_LOOK_AGAIN = timedelta(seconds=3)
_TEST_RETRIES = 3
_EVENTS_AT_ONCE = 2000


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
    hurried: bool
    covers: int


class Fate(Enum):
    DELIVERED = auto()
    GONE = auto()  # The subscription no longer exists.
    REFUSED = auto()  # Trying again would not help.
    LATER = auto()


@dataclass(frozen=True, slots=True)
class Delivery:
    nudge: Nudge
    fate: Fate
    failure: str | None = None
    rest_seconds: float = 0


_OPEN_CALLS = f"""
    events AS event JOIN ({ITEMS}) ON (item.workspace_id, item.id) = (event.workspace_id, event.item_id)
    WHERE event.role_ids IS NOT NULL AND {holds.OPEN_ITEM}
"""


async def gather(db: Database) -> float | None:
    """Turn the events whose grace is over into debts. Returns the seconds until there are more."""
    async with db.transaction() as tx:
        start = await tx.value("SELECT position FROM push_state FOR UPDATE")
        waiting = await tx.rows(
            f"""
            SELECT position, extract(epoch FROM at + $grace - clock_timestamp())::float AS left
            FROM events WHERE position > $start ORDER BY position LIMIT {_EVENTS_AT_ONCE + 1}
            """,
            start=start,
            grace=GRACE,
        )
        ripe = list(takewhile(lambda event: event["left"] <= 0, waiting[:_EVENTS_AT_ONCE]))
        if ripe and await tx.value(_GATHER, start=start, end=ripe[-1]["position"]):
            tx.announce(topics.NUDGES)
    return float(waiting[len(ripe)]["left"]) if len(waiting) > len(ripe) else None


_GATHER = f"""
    WITH moved AS (UPDATE push_state SET position = $end), called AS (
        SELECT event.workspace_id, unnest(role_ids) AS role_id, position, priority
        FROM {_OPEN_CALLS} AND position > $start AND position <= $end
    ), by_role AS (
        SELECT workspace_id, role_id, min(position) AS first, max(position) AS last,
               coalesce(max(position) FILTER (WHERE priority = {Priority.URGENT}), 0) AS urgent
        FROM called GROUP BY workspace_id, role_id
    ), seated AS (
        SELECT * FROM by_role JOIN memberships USING (workspace_id, role_id)
    ), device AS (
        SELECT id, person_id FROM devices WHERE person_id IN (SELECT person_id FROM seated) FOR KEY SHARE
    ), owed AS (
        INSERT INTO nudges AS old (workspace_id, device_id, is_test, wanted, urgent, covered)
        SELECT workspace_id, device.id, false, max(last), max(urgent), min(first) - 1
        FROM seated JOIN device USING (person_id)
        GROUP BY workspace_id, device.id ORDER BY device.id, workspace_id
        ON CONFLICT (workspace_id, device_id, is_test) DO UPDATE
        SET wanted = excluded.wanted, urgent = greatest(old.urgent, excluded.urgent)
        RETURNING 1
    )
    SELECT count(*) FROM owed
"""


def _same(one: str, other: str) -> str:
    return " AND ".join(f"{one}.{key} = {other}.{key}" for key in ("workspace_id", "device_id", "is_test"))


_OWED = """
    nudges AS nudge JOIN devices AS device ON device.id = nudge.device_id
    WHERE wanted > covered AND service != ALL($busy)
"""
_DUE_AT = """greatest(
    held_until, resting_until, CASE WHEN urgent <= covered OR hurried THEN calm_until END, 'epoch'
)"""

_UNSEEN = f"""
    SELECT FROM {_OPEN_CALLS} AND event.workspace_id = leased.workspace_id AND position > covered
    AND event.at > coalesce(sighting.seen_until, 'epoch') AND {asked_of("item", "leased.person_id")}
    AND event.role_ids && ARRAY(SELECT role_id FROM memberships WHERE person_id = leased.person_id)
"""

_CLAIM = f"""
    WITH due AS (
        SELECT workspace_id, device_id, is_test FROM {_OWED} AND {_DUE_AT} <= now()
        ORDER BY {_DUE_AT} LIMIT $limit FOR NO KEY UPDATE OF nudge SKIP LOCKED
    ), leased AS (
        UPDATE nudges AS nudge SET held_until = now() + $lease
        FROM due JOIN devices AS device ON id = device_id
        WHERE {_same("nudge", "due")}
        RETURNING nudge.*, person_id, service, endpoint, p256dh, auth, failures,
                  {devices.SIGNED_IN} AS signed_in
    )
    SELECT leased.*, slug, name, coalesce(calm_until > now(), false) AS hurrying,
           coalesce(sighting.looking_until > now(), false) AS looking,
           CASE WHEN is_test THEN wanted ELSE greatest(wanted, (SELECT max(position) FROM events)) END
               AS covers,
           EXISTS ({_UNSEEN} OFFSET 0) AS unseen,
           EXISTS (
               {_UNSEEN} AND priority = {Priority.URGENT}
               AND position > CASE WHEN urgent > covered THEN covered ELSE wanted END OFFSET 0
           ) AS is_urgent
    FROM leased JOIN workspaces ON workspaces.id = leased.workspace_id, LATERAL (
        SELECT max(seen_until) AS seen_until, max(looking_until) AS looking_until
        FROM sightings WHERE person_id = leased.person_id
    ) AS sighting
"""


async def claim(db: Database, limit: int, busy_services: Collection[str]) -> list[Nudge]:
    """Lease nudges that are due, and check again that each has something to tell."""
    async with db.transaction() as tx:
        rows = await tx.rows(_CLAIM, limit=limit, busy=list(busy_services), lease=LEASE)
        counts = await badges.read_all(tx, {row["person_id"] for row in rows}) if rows else {}
        sending, put_back = [], []
        for row in rows:
            nudge = _nudge(row, counts[row["person_id"]])
            if not row["signed_in"] or not (nudge.is_test or (row["unseen"] and nudge.count)):
                put_back.append(_Change(nudge, covered=nudge.covers))
            elif row["looking"] and not nudge.is_test:
                put_back.append(_Change(nudge, held=_LOOK_AGAIN))
            elif nudge.hurried and not nudge.urgent:  # The item that would have hurried it is settled.
                put_back.append(_Change(nudge))
            else:
                sending.append(nudge)
        await _apply(tx, put_back)
    return sending


async def next_due(db: Queries, busy_services: Collection[str]) -> float | None:
    left: float | None = await db.value(
        f"SELECT extract(epoch FROM min({_DUE_AT}) - clock_timestamp())::float FROM {_OWED}",
        busy=list(busy_services),
    )
    return left


async def lag(db: Queries) -> float:
    seconds: float = await db.value(
        f"""
        SELECT greatest(0, extract(epoch FROM now() - least(
            (SELECT at + $grace FROM events WHERE position > (SELECT position FROM push_state)
             ORDER BY position LIMIT 1),
            (SELECT min(greatest({_DUE_AT}, (SELECT at FROM events WHERE position = wanted)))
             FROM {_OWED} AND NOT is_test)
        )))::float
        """,
        grace=GRACE,
        busy=[],
    )
    return seconds


async def settle(db: Database, deliveries: Sequence[Delivery]) -> None:
    await _apply(db, [_after(delivery) for delivery in deliveries])
    if gone := [sent.nudge.device_id for sent in deliveries if sent.fate is Fate.GONE]:
        await db.run("DELETE FROM devices WHERE id = ANY($ids)", ids=gone)
    await db.run(
        """
        WITH locked AS MATERIALIZED (
            SELECT id FROM devices WHERE id = ANY($ids) ORDER BY id FOR NO KEY UPDATE
        )
        UPDATE devices SET failure = sent.failure, resting_until = now() + make_interval(secs => rest),
            delivered_at = CASE WHEN sent.failure IS NULL THEN now() ELSE delivered_at END,
            failed_at = CASE WHEN sent.failure IS NOT NULL THEN now() END,
            failures = CASE WHEN sent.failure IS NULL THEN 0 ELSE failures + 1 END
        FROM locked JOIN unnest($ids::uuid[], $failures::text[], $rests::float[]) AS sent (id, failure, rest)
            USING (id)
        WHERE devices.id = locked.id
        """,
        ids=[sent.nudge.device_id for sent in deliveries],
        failures=[sent.failure for sent in deliveries],
        rests=[sent.rest_seconds for sent in deliveries],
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
    if delivery.fate is Fate.LATER and not stale_test:
        return _Change(delivery.nudge, held=timedelta(seconds=delivery.rest_seconds))
    return _Change(delivery.nudge, covered=delivery.nudge.covers, sent=delivery.fate is Fate.DELIVERED)


async def _apply(db: Queries, changes: Sequence[_Change]) -> None:
    if not changes:
        return
    # Rows are locked in the order in which `gather` writes them.
    await db.run(
        f"""
        WITH change AS MATERIALIZED (
            SELECT change.* FROM unnest(
                $workspaces::uuid[], $devices::uuid[], $tests::boolean[], $covered::bigint[],
                $held::interval[], $sent::boolean[], $hurried::boolean[], $false_alarms::boolean[]
            ) AS change (workspace_id, device_id, is_test, covered, held, sent, hurried, false_alarm)
            JOIN nudges USING (workspace_id, device_id, is_test)
            ORDER BY device_id, workspace_id FOR NO KEY UPDATE OF nudges
        )
        UPDATE nudges AS old SET covered = greatest(old.covered, change.covered), held_until = now() + held,
            calm_until = CASE WHEN sent AND NOT old.is_test THEN now() + $calm ELSE calm_until END,
            urgent = CASE WHEN false_alarm THEN 0 ELSE urgent END,
            hurried = CASE WHEN sent THEN change.hurried ELSE old.hurried END
        FROM change WHERE {_same("old", "change")}
        """,
        workspaces=[change.nudge.workspace.id for change in changes],
        devices=[change.nudge.device_id for change in changes],
        tests=[change.nudge.is_test for change in changes],
        covered=[change.covered for change in changes],
        held=[change.held for change in changes],
        sent=[change.sent for change in changes],
        hurried=[change.nudge.hurried for change in changes],
        false_alarms=[change.nudge.hurried and not change.nudge.urgent for change in changes],
        calm=CALM,
    )


def _nudge(row: Row, badge: badges.Badge) -> Nudge:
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
        hurried=row["hurrying"],
        covers=row["covers"],
    )
