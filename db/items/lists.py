"""Reading the queue: lists of items, and waiting on one."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from holdhub.db import access, holds, inputs, items, paging, topics, verdicts
from holdhub.db.access import Authority
from holdhub.db.actors import Caller
from holdhub.db.database import Database
from holdhub.db.items import HELD_ITEMS, Item, Kind
from holdhub.db.live import Live
from holdhub.db.paging import Page
from holdhub.db.visibility import addressed_to, asked_of


@dataclass(frozen=True)
class Filter:
    open: bool | None = True
    kind: Kind | None = None
    agent_id: str | None = None
    session: str | None = None
    search: str | None = None


async def addressed(
    db: Database,
    caller: Caller,
    wanted: Filter,
    first: int,
    after: str | None,
    workspace_id: UUID | None = None,
) -> Page[Item]:
    """What is asked of the caller, in one workspace or in all where they hold a role."""
    asked, was_asked = asked_of("item", "$caller"), addressed_to("item", "$caller")
    mine = {True: asked, False: was_asked, None: f"CASE WHEN {holds.HELD} THEN {asked} ELSE {was_asked} END"}
    return await _page(db, caller, mine[wanted.open], workspace_id, wanted, first, after)


async def raised(db: Database, caller: Caller, wanted: Filter, first: int, after: str | None) -> Page[Item]:
    workspace_id = caller.as_agent("list the items that it raised")
    scope = "hold.agent_id = $caller"
    return await _page(db, caller, scope, workspace_id, wanted, first, after)


async def unattended(
    db: Database, caller: Caller, workspace_id: UUID, first: int, after: str | None
) -> Page[Item]:
    await access.require(db, caller, Authority.WORKSPACES_MANAGE, workspace_id)
    scope = items.UNATTENDED
    return await _page(db, caller, scope, workspace_id, Filter(), first, after)


async def wait_for(live: Live, caller: Caller, item_id: str, seconds: int) -> Item:
    """The item once it is settled or its session is stopped, or as it stands when the time is up."""
    wanted = inputs.identifier(item_id, "item")
    if seconds == 0:
        return await items.find(live.db, caller, wanted)
    read = partial(_look, live.db, caller, wanted)
    return (await live.until(caller, _topics(caller, wanted), read, _Sight.ends_the_wait, seconds)).item


async def follow(live: Live, caller: Caller, item_id: str) -> AsyncGenerator[Item, None]:
    """The item now and after each change, pauses and stops included, until it is settled."""
    wanted = inputs.identifier(item_id, "item")
    read = partial(_look, live.db, caller, wanted)
    async with aclosing(
        live.follow(_topics(caller, wanted), read, lambda sight: not sight.item.open)
    ) as sights:
        async for sight in sights:
            yield sight.item


@dataclass(frozen=True, slots=True)
class _Sight:
    item: Item
    imposed: verdicts.Verdict | None  # Not looked up once the item is settled.

    def ends_the_wait(self) -> bool:
        return self.imposed is None or self.imposed.kind is verdicts.Kind.STOPPED


async def _look(db: Database, caller: Caller, item_id: UUID) -> _Sight:
    item = await items.find(db, caller, item_id)
    return _Sight(item, await verdicts.at(db, caller, item.place, holds.IMPOSED) if item.open else None)


def _topics(caller: Caller, item_id: UUID) -> list[str]:
    if caller.agent_workspace:
        return [topics.item(item_id), topics.workspace(caller.agent_workspace), topics.agent(caller.id)]
    return [topics.item(item_id), topics.ANY_WORKSPACE, topics.ANY_AGENT, topics.person(caller.id)]


@dataclass(frozen=True, slots=True)
class _Section:
    """Open items and settled ones are each listed in their own order."""

    condition: str
    order: str
    beyond_cursor: str

    @property
    def merged(self) -> str:
        """The same order, for rows that have left their tables."""
        return self.order.replace("item.id", "item_id").replace("item.", "").replace("hold.", "")


_OPEN = _Section(
    holds.OPEN_ITEM,
    "item.priority DESC, hold.taken_at, item.id",
    "(-item.priority, hold.taken_at, item.id) > (-$priority::bigint, $time, $id)",
)
_SETTLED = _Section(
    holds.SETTLED_ITEM,
    "hold.released_at DESC, item.id DESC",
    "hold.released_at <= $time AND (hold.released_at, item.id) < ($time, $id)",
)
_SECTIONS = {True: [_OPEN], False: [_SETTLED], None: [_OPEN, _SETTLED]}


async def _page(
    db: Database,
    caller: Caller,
    scope: str,
    workspace_id: UUID | None,
    wanted: Filter,
    first: int,
    after: str | None,
) -> Page[Item]:
    limit = paging.limit(first)
    conditions, parameters = _narrowed(wanted)
    where = " AND ".join(["hold.workspace_id = place.id", scope, *conditions])
    own = "SELECT DISTINCT workspace_id FROM memberships WHERE person_id = $caller"
    places = f"({'SELECT $workspace::uuid' if workspace_id else own}) AS place (id)"
    parameters["workspace"] = workspace_id

    sections, resumed = _SECTIONS[wanted.open], None
    if after:
        resumed, parameters["priority"], parameters["time"], parameters["id"] = paging.position(
            after,
            f"items {wanted.open}",
            partial(_section_named, sections),
            paging.whole,
            paging.moment,
            UUID,
        )
        sections = sections[sections.index(resumed) :]

    found: dict[UUID, Item] = {}  # By id, since an item that is settled between two reads is in both.
    for section in sections:
        if len(found) < limit:
            beyond = section.beyond_cursor if section is resumed else "true"
            # Each workspace walks its own index as far as one page, and only the best page is filled in.
            picked = f"""
                item.id = ANY(ARRAY(
                    SELECT item_id FROM {places}, LATERAL (
                        SELECT item.id AS item_id, priority, taken_at, released_at FROM {HELD_ITEMS}
                        WHERE {where} AND {section.condition} AND {beyond}
                        ORDER BY {section.order} LIMIT $limit
                    ) AS best ORDER BY {section.merged} LIMIT $limit
                )) ORDER BY {section.order}
            """
            for item in await items.select(db, caller, picked, limit=limit, **parameters):
                found.pop(item.id, None)
                found[item.id] = item

    state = "true" if wanted.open is None else _SECTIONS[wanted.open][0].condition
    count = partial(
        db.value,
        f"SELECT count(*) FROM {places}, {HELD_ITEMS} WHERE {where} AND {state}",
        caller=caller.id,
        **parameters,
    )
    return paging.page(list(found.values()), first, partial(_cursor, wanted), count)


def _cursor(wanted: Filter, item: Item) -> str:
    section, time = ("settled", item.answer.at) if item.answer else ("open", item.raised_at)
    return paging.cursor(f"items {wanted.open}", section, item.priority.value, time, item.id)


def _section_named(sections: list[_Section], name: str) -> _Section:
    return sections[sections.index(_OPEN if name == "open" else _SETTLED)]


_SEARCHED = """lower(concat_ws(' ',
    item.title, item.body, item.tool, item.arguments, (SELECT name FROM actors WHERE id = item.agent_id)
))"""


def _narrowed(wanted: Filter) -> tuple[list[str], dict[str, object]]:
    conditions: list[str] = []
    parameters: dict[str, object] = {}
    if wanted.kind is not None:
        conditions.append("item.kind = $kind")
        parameters["kind"] = wanted.kind
    if wanted.agent_id is not None:
        conditions.append("hold.agent_id = $agent")
        parameters["agent"] = inputs.identifier(wanted.agent_id, "agent")
    if wanted.session is not None:
        conditions.append("hold.session = $session")
        parameters["session"] = inputs.line(wanted.session, "session")
    if wanted.search and wanted.search.strip():
        conditions.append(f"{_SEARCHED} LIKE ALL(ARRAY(SELECT lower(unnest($words::text[]))))")
        words = inputs.line(wanted.search, "search").translate(_LIKE_ESCAPES).split()
        parameters["words"] = [f"%{word}%" for word in words]
    return conditions, parameters


_LIKE_ESCAPES = str.maketrans({"%": r"\%", "_": r"\_", "\\": "\\\\"})
