"""A list of items costs what it returns, however much is stored and whatever the planner believes."""

from itertools import product
from types import SimpleNamespace
from unittest.mock import Mock
from uuid import UUID

import pytest

from holdhub.db.core.actors import Caller
from holdhub.db.items import lists, search_index, settling
from holdhub.db.items.lists import Filter
from holdhub.db.tables import metadata
from holdhub.db.tables.enums import ActorKind, ItemKind
from tests.harness import serving
from tests.harness.plans import KEPT_PLANS, POOLED, metered, stop_autovacuum

COPIES = 3000
FIRST = 5
STATISTICS = [
    "never analysed",
    "analysed when empty",
    "analysed with one item",
    "analysed when nearly empty",
    "fresh",
]


async def multiply(sql, item, times, *, every, skip=0):
    """Copies of an indexed item, each settled `every` before the last."""
    changes = {
        "id": "md5(id::text || n)::uuid",
        "item_id": "md5(item_id::text || n)::uuid",
        "hold_id": "md5(hold_id::text || n)::uuid",
        **{time: f"{time} - n * interval '{every}'" for time in ("taken_at", "released_at", "settled_at")},
    }
    originals = {"holds": "id = (SELECT hold_id FROM items WHERE id = $1)", "items": "id = $1"}
    for table in ("holds", "items", "targets", "answers", "settled_items", "search_terms"):
        columns = [column.name for column in metadata.tables[table].columns if not column.computed]
        await sql.execute(
            f"INSERT INTO {table} ({', '.join(columns)}) "
            f"SELECT {', '.join(changes.get(name, name) for name in columns)} "
            f"FROM {table}, generate_series({skip + 1}, {skip + times}) AS n "
            f"WHERE {originals.get(table, 'item_id = $1')}",
            item,
        )


async def caller(sql, client):
    workspace = await sql.fetchval("SELECT workspace_id FROM agents WHERE id = $1", client.id)
    return Caller(
        UUID(client.id), ActorKind.AGENT if workspace else ActorKind.PERSON, "", UUID(int=0), workspace
    )


@pytest.fixture(scope="module", params=STATISTICS)
async def history(request, postgres):
    """A busy agent asks `approver` all the time, and a quiet one asks `legal` now and then."""
    database = await postgres.create_database()
    async with (
        serving(database) as hub,
        hub.sql() as sql,
        metered(database, KEPT_PLANS) as kept,
        metered(database, POOLED) as pooled,
    ):
        await stop_autovacuum(sql)
        team = await hub.team()
        await team.role("legal")
        busy, quiet = await team.agent("busy"), await team.agent("quiet")
        approver, lawyer = await team.person("approver"), await team.person("legal")
        if request.param == "analysed when empty":
            await sql.execute("ANALYZE")
        await lawyer.answer(contract := await quiet.ask("Sign contract", roles=["legal"], session="deal"))
        if request.param == "analysed with one item":
            await search_index.catch_up(hub.db)
            await sql.execute("ANALYZE")
        await approver.answer(refund := await busy.ask("Refund order", session="loop"))
        await approver.answer(export := await busy.ask("Export zq", session="loop"))
        await approver.answer(await busy.ask("Which?", kind="QUESTION", session="once"), "REPLY", text="This")
        await approver.answer(await quiet.ask("Rare", session="loop"))
        await quiet.ask("Open", roles=["legal"])
        await search_index.catch_up(hub.db)

        found = SimpleNamespace(dbs=[kept, pooled], sql=sql)
        for name, client in {"busy": busy, "quiet": quiet, "approver": approver, "lawyer": lawyer}.items():
            setattr(found, name, await caller(sql, client))
        if request.param == "analysed when nearly empty":
            await sql.execute("ANALYZE")
        for reader, wanted, _ in cases(found):  # The kept plans are made now.
            await (await read(kept, reader, wanted)).count()
        async with kept.rolled_back():
            await settle_and_index(kept, found)

        await multiply(sql, refund, COPIES, every="1 minute")
        await multiply(sql, export, COPIES, every="1 minute", skip=COPIES // 10)
        await multiply(sql, contract, 19, every="5 hours")
        await search_index.catch_up(hub.db)
        if request.param == "fresh":
            await sql.execute("ANALYZE")
        yield found


async def settle_and_index(db, history):
    [item] = (await read(db, history.lawyer, Filter())).nodes
    tx = SimpleNamespace(rows=db.rows, run=db.run, record=Mock(), announce=Mock())
    assert await settling.dismiss(tx, history.lawyer, item.workspace.id, [item.hold.id], None) == 1
    assert await search_index.index_batch(db) == 1


def read(db, reader, wanted, after=None, first=FIRST):
    return (lists.raised if reader.agent_workspace else lists.addressed)(db, reader, wanted, first, after)


def cases(history):
    """Readers, their filters, and how long each list is."""
    lawyer, approver, busy, quiet = history.lawyer, history.approver, history.busy, history.quiet
    many = COPIES + 1
    return [
        (lawyer, Filter(True), 1),
        (lawyer, Filter(None), 21),
        (lawyer, Filter(False), 20),
        (lawyer, Filter(False, agent_id=str(busy.id)), 0),
        (lawyer, Filter(False, session="loop"), 0),
        (approver, Filter(False), 2 * many + 2),
        (approver, Filter(False, kind=ItemKind.QUESTION), 1),
        (approver, Filter(False, agent_id=str(quiet.id)), 1),
        (approver, Filter(False, session="once"), 1),
        (approver, Filter(False, session="loop"), 2 * many + 1),
        (approver, Filter(False, session="loop", agent_id=str(quiet.id)), 1),
        (quiet, Filter(True), 1),
        (quiet, Filter(False), 21),
        (quiet, Filter(False, session="loop"), 1),
        (quiet, Filter(False, agent_id=str(busy.id)), 0),
        (busy, Filter(False), 2 * many + 1),
        (busy, Filter(False, kind=ItemKind.QUESTION, agent_id=str(busy.id)), 1),
        (lawyer, Filter(False, search="nothing"), 0),
        (lawyer, Filter(False, search="refund"), 0),
        (lawyer, Filter(None, search="n"), 21),
        (approver, Filter(False, search="nothing"), 0),
        (approver, Filter(False, search="refund export"), 0),
        (approver, Filter(False, search="rare"), 1),
        (approver, Filter(False, search="e"), 2 * many + 2),
        (approver, Filter(False, search="j"), 0),
        (approver, Filter(False, search="zq"), many),
        (approver, Filter(False, search="e", agent_id=str(quiet.id)), 1),
        (quiet, Filter(False, search="refund"), 0),
        (busy, Filter(False, search="refund"), many),
    ]


async def test_pages_cost_what_they_return(history):
    costly = {}
    for db, (number, (reader, wanted, length)) in product(history.dbs, enumerate(cases(history))):
        after = None
        for start in range(0, min(length, 2 * FIRST) or 1, FIRST):
            page, rows, buffers = await db.cost(read(db, reader, wanted, after))
            assert len(page.nodes) == min(FIRST, length - start), wanted
            after = page.page_info.end_cursor
            if rows > (1000 if wanted.search else 500) or buffers > 1000:
                costly[history.dbs.index(db), number, start] = rows, buffers
    assert not costly, str(costly)


async def test_settling_and_indexing_cost_what_they_write(history):
    for db in history.dbs:
        async with db.rolled_back():
            _, rows, _ = await db.cost(settle_and_index(db, history))
            assert rows <= 200


async def test_a_count_costs_what_it_counts(history):
    costly = {}
    for db, (number, (reader, wanted, length)) in product(history.dbs, enumerate(cases(history))):
        count, rows, _ = await db.cost((await read(db, reader, wanted)).count())
        assert count == length, wanted
        if rows > 100 + length * (20 if wanted.search else 1):
            costly[history.dbs.index(db), number] = rows
    assert not costly, str(costly)


@pytest.mark.parametrize("history", ["fresh"], indirect=True)
async def test_pages_of_a_search_skip_nothing(history):
    [db, _] = history.dbs
    wanted, listed, after = Filter(False, search="zq"), [], None
    while (page := await read(db, history.approver, wanted, after, first=200)).nodes:
        listed += [item.id for item in page.nodes]
        after = page.page_info.end_cursor

    expected = await history.sql.fetch("""
        SELECT items.id FROM items JOIN holds ON holds.id = hold_id WHERE title = 'Export zq'
        ORDER BY released_at DESC, items.id DESC
    """)
    assert listed == [id for [id] in expected]
