"""Reading the event feed. Read or unread is a fact about the reader, and settles nothing."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from uuid import UUID

from holdhub.db import access, paging, topics, workspaces
from holdhub.db.access import Authority
from holdhub.db.actors import Actor, Caller, actor_from, actor_json
from holdhub.db.database import Queries, Row
from holdhub.db.journal import Audience
from holdhub.db.live import Live, patiently
from holdhub.db.paging import PageInfo
from holdhub.db.visibility import visible_to
from holdhub.db.workspaces import Workspace

MOST_UNREAD = 10_000
END = 2**63 - 1


@dataclass(frozen=True, slots=True)
class Event:
    id: UUID
    position: int
    kind: str
    workspace: Workspace | None
    actor: Actor
    subject: Actor | None
    at: datetime
    summary: str
    body: str | None
    item_id: UUID | None
    read: bool
    audited: bool = False  # Read in the audit trail, where a manager sees every item.

    @property
    def cursor(self) -> str:
        return paging.cursor("events", self.position)


@dataclass(frozen=True, slots=True)
class EventPage:
    nodes: Sequence[Event]
    page_info: PageInfo


def position(cursor: str) -> int:
    return int(paging.position(cursor, "events", paging.whole)[0])


def start_of(after: str | None, newest_first: bool) -> int:
    return position(after) if after else END if newest_first else 0


def direction(newest_first: bool) -> tuple[str, str]:
    """SQL for what lies beyond `$start`, and for its order."""
    return ("position < $start", "position DESC") if newest_first else ("position > $start", "position")


def page_of(found: Sequence[Event], first: int, after: str | None) -> EventPage:
    """An empty page ends where it began, so that a reader can always go on from `end_cursor`."""
    nodes = found[:first]
    return EventPage(nodes, PageInfo(len(found) > first, nodes[-1].cursor if nodes else after))


async def page(
    live: Live, caller: Caller, first: int, after: str | None, newest_first: bool, seconds: int
) -> EventPage:
    start = start_of(after, newest_first)
    read = partial(_beyond, live.db, caller, start, paging.limit(first), newest_first)
    wanted = await _topics(live.db, caller) if seconds > 0 else []
    nothing_can_come = newest_first and bool(after)
    found = await live.until(caller, wanted, read, lambda found: bool(found) or nothing_can_come, seconds)
    return page_of(found, first, after)


async def follow(live: Live, caller: Caller, after: str | None) -> AsyncGenerator[Event, None]:
    last = position(after) if after else await patiently(partial(newest, live.db))
    while True:
        # Gaining a role is an event for whoever gains it, so the topics are renewed in time.
        wanted = await patiently(partial(_topics, live.db, caller))
        read = partial(_beyond, live.db, caller, last, paging.MAX_FIRST)
        async with aclosing(live.follow(wanted, read, last=bool)) as pages:
            async for found in pages:
                for event in found:
                    yield event
                    last = event.position


async def unread(db: Queries, caller: Caller) -> int:
    unread = _positions(caller, f"position > {_MARK}", "position")
    return int(
        await db.value(f"SELECT count(*) FROM ({unread}) AS unread", **_reader(caller), limit=MOST_UNREAD)
    )


async def mark_read(db: Queries, caller: Caller, cursor: str) -> int:
    """The mark never moves back, nor past the newest event. Returns how many are still unread."""
    await db.run(
        """
        INSERT INTO read_marks AS old VALUES ($caller, $position)
        ON CONFLICT (reader_id) DO UPDATE SET position = greatest(old.position, $position)
        """,
        caller=caller.id,
        position=min(position(cursor), await newest(db)),
    )
    return await unread(db, caller)


async def select(db: Queries, reader_id: UUID, tail: str, /, **parameters: object) -> list[Event]:
    """The events that a WHERE clause on `event` picks. The clause decides what the reader sees."""
    rows = await db.rows(
        f"""
        SELECT event.*, workspace.slug, workspace.name, position <= {_MARK} AS read,
               audience != '{Audience.EVERYONE}' AND {access.belongs("$caller", "workspace.id")} AS placed,
               {actor_json("event.actor_id")} AS actor, {actor_json("event.subject_id")} AS subject
        FROM events AS event JOIN workspaces AS workspace ON workspace.id = event.workspace_id WHERE {tail}
        """,
        **{"caller": reader_id, **parameters},
    )
    return [_event(row) for row in rows]


_MARK = "coalesce((SELECT position FROM read_marks WHERE reader_id = $caller), 0)"


async def _beyond(
    db: Queries, caller: Caller, start: int, limit: int, newest_first: bool = False
) -> list[Event]:
    beyond, order = direction(newest_first)
    tail = f"position = ANY(ARRAY({_positions(caller, beyond, order)})) ORDER BY {order}"
    return await select(db, caller.id, tail, **_reader(caller), start=start, limit=limit)


def _positions(caller: Caller, beyond: str, order: str) -> str:
    """SQL for the first `$limit` events that the caller may see. Each source walks an index of its own."""

    first = f"ORDER BY {order} LIMIT $limit"

    def source(condition: str) -> str:
        return f"(SELECT position FROM events AS event WHERE {condition} AND {beyond} {first})"

    sees_item = (
        f"EXISTS (SELECT FROM items AS item WHERE id = event.item_id AND {visible_to(caller)} OFFSET 0)"
    )
    for_all = "audience IN ('WORKSPACE', 'EVERYONE') AND (audience = 'EVERYONE' OR workspace_id = $own)"
    shown_here = f"""event.workspace_id = place.workspace_id AND CASE audience
        WHEN 'ITEM' THEN {sees_item}
        WHEN 'ROLES' THEN role_ids && place.roles
        WHEN 'MANAGERS' THEN place.manages
        ELSE true
    END"""
    return f"""
        WITH place AS MATERIALIZED (
            SELECT workspace_id, array_agg(role_id) AS roles,
                   {access.has(Authority.WORKSPACES_MANAGE, "$caller", "own.workspace_id")} AS manages
            FROM memberships AS own WHERE person_id = $caller GROUP BY workspace_id
        )
        SELECT position FROM place, LATERAL {source(shown_here)} AS here
        UNION {source("subject_id = $caller")}
        UNION {source(for_all)}
        {first}
    """


def _reader(caller: Caller) -> dict[str, object]:
    return {"caller": caller.id, "own": caller.agent_workspace}


async def _topics(db: Queries, caller: Caller) -> list[str]:
    if caller.agent_workspace:
        return [topics.feed(caller.id), topics.workspace(caller.agent_workspace)]
    own = [workspace.id for workspace in await workspaces.select(db, workspaces.OWN, caller=caller.id)]
    return [*map(topics.feed, [caller.id, *own]), *map(topics.workspace, own), topics.person(caller.id)]


async def newest(db: Queries) -> int:
    return int(await db.value("SELECT coalesce(max(position), 0) FROM events"))


def _event(row: Row) -> Event:
    return Event(
        id=row["id"],
        position=row["position"],
        kind=row["kind"],
        workspace=Workspace(row["workspace_id"], row["slug"], row["name"]) if row["placed"] else None,
        actor=actor_from(row["actor"]),
        subject=row["subject"] and actor_from(row["subject"]),
        at=row["at"],
        summary=row["summary"],
        body=row["body"],
        item_id=row["item_id"],
        read=row["read"],
    )
