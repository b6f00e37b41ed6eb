"""Lists and the search index through an upgrade, a backup and pruning."""

import json

from holdhub.db.items import search_index
from tests.harness import ROOT, Hub, connected, eventually, holdhub, serving

RELEASE = ROOT / "tests/system/stored/0004"
DERIVED = ("settled_items", "search_backlog", "search_terms")


async def run(database, *arguments):
    done = await holdhub(*arguments, HUB_DATABASE_URL=database)
    assert done.returncode == 0, done.stderr


async def sizes(database):
    async with connected(database) as sql:
        return [await sql.fetchval(f"SELECT count(*) FROM {table}") for table in DERIVED]


async def test_a_released_history_is_listed_and_indexed(database):
    await run(database, "restore", RELEASE / "backup.zip")
    _, waiting, _ = await sizes(database)
    assert waiting

    async def all_indexed():
        return (await sizes(database))[1:] == [0, waiting]

    found = 0
    async with Hub(database) as hub, hub.sql() as sql:
        await eventually(all_indexed)
        settled = await sql.fetch("""
            SELECT items.id::text, title, items.agent_id::text FROM items JOIN holds ON holds.id = hold_id
            WHERE released_at IS NOT NULL ORDER BY released_at DESC, items.id DESC
        """)
        for caller in json.loads((RELEASE / "samples.json").read_text())["callers"].values():
            client = hub.client(caller["token"])
            if not ((await client.post("{ viewer { id } }")).json().get("data") or {}).get("viewer"):
                continue
            agent_id = (await client.identified()).id
            if own := [item for item in settled if item["agent_id"] == agent_id]:
                assert await client.raised(open=False) == [item["id"] for item in own]
                for item in own:
                    assert item["id"] in await client.raised(open=False, search=item["title"].upper())
                    found += 1
    assert found


async def test_a_backup_keeps_the_index_and_pruning_empties_it(postgres, database, tmp_path):
    async with serving(database) as hub:
        team = await hub.team()
        agent, approver = await team.agent(), await team.person()
        await approver.answer(indexed := await agent.ask("Refund one"))
        await search_index.catch_up(hub.db)
        await approver.answer(waiting := await agent.ask("Refund two"))
    await run(database, "backup", tmp_path / "hub.zip")
    await run(restored := await postgres.create_database(), "restore", tmp_path / "hub.zip")

    async with Hub(restored) as hub:
        assert await approver.on(hub).queue(open=False, search="refund") == [waiting, indexed]

    await run(database, "prune", "--older-than", "0s")
    assert await sizes(database) == [0, 0, 0]
