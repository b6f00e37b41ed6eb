"""A workspace with a long history, made by copying what the API wrote."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing

from bench import copies, teams
from bench.copies import renumbered
from bench.stage import Server, Stage
from bench.teams import AGENTS, HubTeam
from holdhub.db.core import database
from holdhub.db.core.statements import Statement
from holdhub.db.items import search_index


async def multiply(
    database_url: str,
    times: int,
    more: Mapping[str, dict[str, str]] | None = None,
    apart: str = "interval '5 minutes'",
) -> None:
    """Copy the settled items, which must be the only ones, each with all that belongs to it.

    `more` has further changes, as for `copies.multiply`.
    """

    def earlier(*columns: str) -> dict[str, str]:
        return {column: f"{column} - ({times} - n) * {apart}" for column in columns}

    session = {"session": "'settled-' || n"}
    changes = {
        "events": renumbered("id", "item_id") | earlier("at"),
        "holds": renumbered("id") | earlier("taken_at", "released_at") | session,
        "items": renumbered("id", "hold_id"),
        "targets": renumbered("item_id"),
        "answers": renumbered("item_id"),
        "settled_items": renumbered("item_id") | earlier("settled_at") | session,
        "search_terms": renumbered("item_id") | earlier("settled_at"),
    }
    changes |= {table: changes.get(table, {}) | own for table, own in (more or {}).items()}
    async with database.connect(database_url) as db:
        while await db.value(Statement("SELECT count(*) FROM search_backlog")):
            await search_index.catch_up(db)
    await copies.multiply(database_url, changes, times)


@asynccontextmanager
async def team_with(stage: Stage, settled: int) -> AsyncIterator[tuple[str, Server, HubTeam]]:
    # A database each, or a query that scanned a whole table would slow both sides alike.
    async with stage.another_hub() as (url, hub), database.connect(url) as db:
        team = HubTeam(hub.port, "bench")
        with closing(team.http):
            await team.set_up(url, people=2)
            for agent in range(AGENTS):
                await team.approve(await team.raise_item(agent))
            await multiply(url, settled // AGENTS)
            if (found := await db.value(Statement("SELECT count(*) FROM answers"))) != settled:
                raise RuntimeError(f"There should be {settled:,} settled items, but there are {found:,}.")
            await teams.raise_backlog(team)
            await db.run(Statement("ANALYZE"))
            yield url, hub, team
