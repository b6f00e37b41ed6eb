"""What each webhook is owed. One sender at a time holds its lease, which keeps its events in order."""

from dataclasses import dataclass, field
from datetime import timedelta
from uuid import UUID

from holdhub.db import audit, feed, verdicts
from holdhub.db.actors import HUB
from holdhub.db.audit import Line
from holdhub.db.database import Database, Queries
from holdhub.db.verdicts import Verdict

LEASE = timedelta(seconds=20)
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
    line: Line
    verdict: Verdict | None
    again: bool
    failures: int


_BEHIND = f"""(
    redeliveries != '{{}}'
    OR EXISTS {audit.positions("hook.workspace_id", "position > hook.position", limit="1")}
)"""
_NEXT = audit.positions(
    "hook.workspace_id", "position > hook.position AND coalesce(kind = ANY(hook.kinds), true)", limit="1"
)
_OURS = "(id, lease) = ($id, $token)"


async def claim(db: Queries) -> list[Lease]:
    rows = await db.rows(
        f"""
        UPDATE webhooks AS hook SET lease = gen_random_uuid(), held_until = now() + $lease
        WHERE id = ANY(ARRAY(
            SELECT id FROM webhooks AS hook WHERE coalesce(held_until <= now(), true) AND {_BEHIND}
            FOR NO KEY UPDATE OF hook SKIP LOCKED
        ))
        RETURNING id, workspace_id, lease, (SELECT slug FROM workspaces WHERE id = workspace_id), url, secret
        """,
        lease=LEASE,
    )
    return [Lease(*row) for row in rows]


async def next_due(db: Queries) -> float | None:
    left: float | None = await db.value(
        f"""
        SELECT extract(epoch FROM min(coalesce(held_until, now())) - clock_timestamp())::float
        FROM webhooks AS hook WHERE {_BEHIND}
        """
    )
    return left


async def lag(db: Queries) -> float:
    """The age of the oldest event that some webhook still waits for."""
    seconds: float = await db.value(
        f"""
        SELECT greatest(0, extract(epoch FROM now() - min(at)))::float
        FROM events WHERE position IN (SELECT {_NEXT} FROM webhooks AS hook)
        """
    )
    return seconds


async def next_for(db: Database, lease: Lease) -> Outgoing | None:
    """Renew the lease for the next event. With none left, or the lease lost, give it up."""
    row = await db.row(
        f"""
        UPDATE webhooks AS hook SET held_until = now() + $lease WHERE {_OURS}
        RETURNING (SELECT position FROM events WHERE id = redeliveries[1]) AS again,
                  {_NEXT} AS next,
                  (SELECT max(position) FROM events) AS newest, redeliveries[1] AS asked, failures
        """,
        lease=LEASE,
        **_naming(lease),
    )
    if row is None:
        return None
    if position := row["again"] or row["next"]:
        (line,) = await audit.with_items(
            db, HUB, await feed.select(db, HUB.id, "position = $position", position=position)
        )
        verdict = await verdicts.at(db, HUB, line.item.place) if line.item else None
        return Outgoing(line, verdict, bool(row["again"]), row["failures"])
    # Events of other kinds are passed over, and so is a redelivery whose event has been pruned.
    await db.run(
        f"""
        UPDATE webhooks SET lease = NULL, held_until = NULL, position = greatest(position, $newest),
            redeliveries = array_remove(redeliveries, $asked)
        WHERE {_OURS}
        """,
        newest=row["newest"],
        asked=row["asked"],
        **_naming(lease),
    )
    return None


async def record(
    db: Database, lease: Lease, sent: Outgoing, status: int | None, failure: str | None, rest: float
) -> None:
    """A success moves the webhook on. A failure ends the lease, and the same event is next after the rest."""
    if failure:
        change = "failures = failures + 1, lease = NULL, held_until = now() + make_interval(secs => $rest)"
    elif sent.again:
        change = "failures = 0, redeliveries = array_remove(redeliveries, $event)"
    else:
        change = "failures = 0, position = $position"
    own = "(workspace_id, webhook_id) = ($workspace, $id)"
    await db.run(
        f"""
        WITH hook AS (UPDATE webhooks SET {change} WHERE {_OURS} RETURNING workspace_id, id), trimmed AS (
            DELETE FROM webhook_attempts WHERE {own} AND number <= (
                SELECT number FROM webhook_attempts WHERE {own}
                ORDER BY number DESC OFFSET {LOGGED_ATTEMPTS - 1} LIMIT 1
            )
        )
        INSERT INTO webhook_attempts (workspace_id, webhook_id, event_id, kind, status, failure)
        SELECT workspace_id, id, $event, $kind, $status, $failure FROM hook
        """,
        workspace=lease.workspace_id,
        event=sent.line.event.id,
        position=sent.line.event.position,
        kind=sent.line.event.kind,
        status=status,
        failure=failure,
        rest=rest,
        **_naming(lease),
    )


async def give_up(db: Queries, lease: Lease) -> None:
    await db.run(f"UPDATE webhooks SET lease = NULL, held_until = NULL WHERE {_OURS}", **_naming(lease))


def _naming(lease: Lease) -> dict[str, object]:
    return {"id": lease.webhook_id, "token": lease.token}
