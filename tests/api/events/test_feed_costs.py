"""A read of events costs what it returns, however much else is stored and whatever the statistics say."""

from contextlib import AsyncExitStack
from types import SimpleNamespace
from uuid import UUID

import pytest
from sqlalchemy import BigInteger

from holdhub.db import tables
from holdhub.db.core import feed_entries, horizon
from holdhub.db.core.actors import HUB
from holdhub.db.core.statements import WORKSPACE, Statement, param
from holdhub.db.events import audit, feed
from holdhub.db.events.reading import END
from tests.harness import serving
from tests.harness.plans import KEPT_PLANS, POOLED, metered, stop_autovacuum

MANY = 3000
PAGE = 50
WORKSPACES = 60
JIT_ABOVE_COST = 100_000

# The newest event of a kind in a workspace, `$3` times over. An item's are all about that one item.
COPY = feed_entries.adding("""
    INSERT INTO events (workspace_id, id, kind, actor_id, summary, audience, subject_id, item_id,
                        audience_role_ids)
    SELECT workspace_id, gen_random_uuid(), kind, actor_id, summary, audience, subject_id, item_id,
           audience_role_ids
    FROM (SELECT * FROM events WHERE (workspace_id, kind) = ($1, $2) ORDER BY position DESC LIMIT 1) AS model,
         generate_series(1, $3)
""")
JOIN_WORKSPACES = f"""
    WITH workspace AS (
        INSERT INTO workspaces (id, slug, name)
        SELECT gen_random_uuid(), 'w' || n, 'W' FROM generate_series(1, {WORKSPACES}) AS n RETURNING id
    ), role AS (
        INSERT INTO roles SELECT id, gen_random_uuid(), 'r', 'r', '{{}}', true FROM workspace RETURNING *
    )
    INSERT INTO memberships SELECT workspace_id, id, $1 FROM role
"""
NOTICES_IN_TURN = feed_entries.adding("""
    INSERT INTO events (workspace_id, id, kind, actor_id, summary, audience, audience_role_ids)
    SELECT workspace_id, gen_random_uuid(), 'notice.posted', $1, 'Hello', 'ROLES', ARRAY[role_id]
    FROM generate_series(1, 250) AS n, memberships WHERE person_id = $1 ORDER BY n
""")
HISTORY_READ = Statement("""
    SELECT sum(pg_stat_get_xact_tuples_returned(oid))::int FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relname ~ '^(events|feed_entries)'
""")
NEXT_FOR_WEBHOOK = Statement(
    audit.positions(WORKSPACE, tables.events.c.position > param("start", BigInteger), limit=1)
)


def as_caller(client, workspace_id=None):
    return SimpleNamespace(id=UUID(client.id), agent_workspace=workspace_id)


@pytest.fixture(scope="module", params=["never analysed", "analysed when nearly empty", "analysed"])
async def grown(request, postgres):
    """A hub whose history has grown since the connections in `meters` made their plans."""
    async with serving(await postgres.create_database()) as hub, hub.sql() as sql, AsyncExitStack() as stack:
        await stop_autovacuum(sql)
        busy, quiet = await hub.team(), await hub.team()
        busy_id, quiet_id = [
            await sql.fetchval("SELECT id FROM workspaces WHERE slug = $1", team.slug)
            for team in (busy, quiet)
        ]
        small, agent = await busy.person(await busy.role("small")), await busy.agent()
        world = SimpleNamespace(
            small=as_caller(small),
            approver=as_caller(await busy.person("approver", "admin")),
            agent=as_caller(agent, busy_id),
            quiet_agent=as_caller(await quiet.agent(), quiet_id),
            everywhere=as_caller(await hub.person()),
            operator=as_caller(hub.operator),
            busy=busy_id,
            quiet=quiet_id,
            meters={},
        )
        world.item = UUID(await agent.ask(roles=["small"]))
        world.role = await sql.fetchval(
            "SELECT id FROM roles WHERE name = 'approver' AND workspace_id = $1", busy_id
        )
        await agent.ask()
        await agent.call("postNotice", title="For approvers")
        await sql.execute(
            feed_entries.adding("""
                INSERT INTO events (workspace_id, id, kind, actor_id, summary, audience)
                SELECT id, gen_random_uuid(), 'hold.taken', $1, 'Paused', 'WORKSPACE' FROM workspaces
                WHERE slug = 'platform'
            """),
            HUB.id,
        )
        if request.param == "analysed when nearly empty":
            await sql.execute("ANALYZE")

        for settings in (KEPT_PLANS, POOLED):
            meter = world.meters[settings] = await stack.enter_async_context(metered(hub.database, settings))
            meter.horizon = lambda meter=meter: horizon.find(meter)
            for newest_first in (False, True):
                await page(meter, world.small, newest_first)
                await trail(meter, world, world.quiet, newest_first)
            await feed.unread(meter, world.small)
            await meter.value(NEXT_FOR_WEBHOOK, workspace=quiet_id, start=0)
            await retarget(meter, world)

        for kind in ("item.raised", "notice.posted", "agent.created"):
            await sql.execute(COPY, busy_id, kind, 4 * MANY if kind == "item.raised" else MANY)
        platform = await sql.fetchval("SELECT id FROM workspaces WHERE slug = 'platform'")
        await sql.execute(COPY, platform, "hold.taken", MANY)
        await sql.execute(JOIN_WORKSPACES, world.everywhere.id)
        await sql.execute(NOTICES_IN_TURN, world.everywhere.id)
        if request.param == "analysed":
            await sql.execute("ANALYZE")
        yield world


@pytest.fixture(params=[KEPT_PLANS, POOLED], ids=["kept plans", "behind a pooler"])
def meter(request, grown):
    return grown.meters[request.param]


def page(meter, caller, newest_first, start=None):
    start = start or (END if newest_first else 0)
    return feed._read(meter, caller, start, PAGE, newest_first)


def trail(meter, world, workspace_id, newest_first, start=None):
    start = start or (END if newest_first else 0)
    return audit._unfiltered(meter, world.operator, workspace_id, start, PAGE, newest_first)


async def retarget(meter, world):
    await feed_entries.add_item(meter, world.item, [world.role])
    await feed_entries.remove_item(meter, world.item, [world.role])


async def cost(meter, read):
    """What the read returns, how many rows of history it took, and how many buffers of any table.

    The other tables fill a page or so, which Postgres rightly scans whole where it may.
    """

    async def counted():
        before = await meter.value(HISTORY_READ)
        return await read, await meter.value(HISTORY_READ) - before

    (result, rows), _, buffers = await meter.cost(counted())
    return result, rows, buffers


async def cheap(meter, read, *, rows=10, buffers=120):
    """What the read returns, having checked that it cost only this and a little for each event."""
    result, rows_read, buffers_read = await cost(meter, read)
    returned = len(result) if isinstance(result, list) else result or 0
    assert rows_read <= rows + 8 * returned
    assert buffers_read <= buffers + 20 * returned
    return result


both_ways = pytest.mark.parametrize("newest_first", [False, True], ids=["oldest first", "newest first"])


@both_ways
async def test_a_small_role_pays_nothing_for_others_items_notices_or_managing(grown, meter, newest_first):
    found = await cheap(meter, page(meter, grown.small, newest_first))

    assert sorted(event.kind for event in found) == [
        "item.raised",
        "person.created",
        "role.granted",
        "token.created",
        "workspace.created",
    ]
    assert await cheap(meter, feed.unread(meter, grown.small)) == len(found)


async def test_an_idle_follower_reads_no_history(grown, meter):
    """This is the read that each raise makes a subscription or a long poll repeat."""
    for caller in (grown.small, grown.quiet_agent):
        [*_, last] = await page(meter, caller, False)

        assert await cheap(meter, page(meter, caller, False, last.position)) == []


@both_ways
async def test_an_agent_pays_nothing_for_other_workspaces_pauses(grown, meter, newest_first):
    found = await cheap(meter, page(meter, grown.quiet_agent, newest_first))

    assert [event.kind for event in found] == ["agent.created"]
    assert await cheap(meter, feed.unread(meter, grown.quiet_agent)) == 1


@both_ways
@pytest.mark.parametrize("start", [None, 2 * MANY], ids=["from an end", "from the middle"])
async def test_a_page_of_a_busy_feed_or_trail_costs_a_page(grown, meter, newest_first, start):
    assert len(await cheap(meter, page(meter, grown.approver, newest_first, start))) == PAGE
    assert len(await cheap(meter, page(meter, grown.agent, newest_first, start))) == PAGE
    assert len(await cheap(meter, trail(meter, grown, grown.busy, newest_first, start))) == PAGE


@both_ways
async def test_a_person_in_many_workspaces_does_not_read_a_page_of_each(grown, meter, newest_first):
    read = page(meter, grown.everywhere, newest_first)

    assert len(await cheap(meter, read, rows=WORKSPACES, buffers=25 * WORKSPACES)) == PAGE


async def test_finding_their_feeds_reads_a_few_rows_for_each_workspace(grown):
    meter = grown.meters[KEPT_PLANS]

    found, rows, _ = await meter.cost(page(meter, grown.everywhere, False, END - 1))

    assert found == []
    assert rows <= 5 * WORKSPACES


async def test_counting_stops_at_the_most_that_is_shown(grown, meter):
    for caller in (grown.approver, grown.agent, grown.everywhere):
        count, rows, _ = await cost(meter, feed.unread(meter, caller))

        assert count == feed.MAX_UNREAD
        assert rows <= 1.1 * feed.MAX_UNREAD


@both_ways
async def test_a_quiet_workspaces_trail_pays_nothing_for_a_busy_one(grown, meter, newest_first):
    assert 0 < len(await cheap(meter, trail(meter, grown, grown.quiet, newest_first))) < 10


async def test_nor_does_its_webhook(grown, meter):
    [last, *_] = await trail(meter, grown, grown.quiet, True)

    assert (
        await cheap(meter, meter.value(NEXT_FOR_WEBHOOK, workspace=grown.quiet, start=last.position)) is None
    )


async def test_retargeting_reads_only_the_items_own_events(grown, meter):
    await cheap(meter, retarget(meter, grown))


async def test_no_plan_looks_costly_enough_to_be_compiled_behind_a_pooler(grown):
    for statement in (feed._shown(False), feed._shown(True), feed._COUNT_UNREAD):
        values = {"caller": grown.everywhere.id, "agent_workspace": None, "start": 0, "horizon": END - 1}
        values["limit"] = feed.MAX_UNREAD if statement is feed._COUNT_UNREAD else 200
        [[[plan]]] = await grown.meters[POOLED]._fetch(
            f"EXPLAIN (FORMAT JSON) {statement.compiled.sql}",
            [values[name] for name in statement.compiled.parameters],
        )

        assert plan["Plan"]["Total Cost"] < JIT_ABOVE_COST / 10
