"""Two hubs that differ only in how many turns one agent has parked."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from functools import partial
from uuid import UUID

from bench.rounds import Round
from bench.stage import Stage
from bench.teams import HubTeam
from holdhub.db import database, tables
from holdhub.db.database import Database

MANY, FEW = 100_000, 1_000
TITLE = f"{MANY:,} parked turns against {FEW:,}"
SESSION = "parked-"  # And the turn's number, from 0.

_NO_CAPS = {
    "HUB_INBOX_ACTION_PER_AGENT": "0",
    "HUB_INBOX_ACTION_PER_PROJECT": "0",
    "HUB_TURNS_PER_AGENT": "0",
}
_BATCH = 10_000  # Each statement must end within the pool's timeout.


def _numbered(column: str) -> str:
    """SQL for the id that stands for this one in the nth copy, whichever table it is in."""
    return f"md5({column}::text || n)::uuid"


_ID = {"id": _numbered("id")}
_ITEM = {"item_id": _numbered("item_id")}
_SESSION = f"'{SESSION}' || n"
# For each table that parkTurn writes: which row to copy, and the columns in which the copies differ.
_COPIES = {
    "holds": ("id = $hold", _ID | {"session": _SESSION}),
    "items": ("id = $item", _ID | {"hold_id": _numbered("hold_id")}),
    "targets": ("item_id = $item", _ITEM),
    "events": ("item_id = $item", _ID | _ITEM),
    "turns": (
        "id = $turn",
        _ID
        | {
            "session": _SESSION,
            "serial_key": _SESSION,
            "item_ids": f"ARRAY[{_numbered('item_ids[1]')}]",
            "blocked_by": _numbered("blocked_by"),
            "parked_at": "clock_timestamp()",
        },
    ),
}


@asynccontextmanager
async def sides(
    run: Callable[[HubTeam], Awaitable[float]], stage: Stage
) -> AsyncIterator[tuple[Round, Round]]:
    async with _team(stage, MANY) as many, _team(stage, FEW) as few:
        yield partial(run, many), partial(run, few)


@asynccontextmanager
async def _team(stage: Stage, count: int) -> AsyncIterator[HubTeam]:
    # A database each, or a query that scanned a whole table would slow both sides alike.
    async with stage.another_hub(**_NO_CAPS) as (url, hub):
        team = HubTeam(hub.port, "bench")
        with closing(team.http):
            await team.found(url, people=1)
            first = await team.park(f"{SESSION}0", asking=True)
            async with database.connect(url) as db:
                await _multiply(db, UUID(first["id"]), UUID(first["items"][0]["id"]), count)
            yield team


async def _multiply(db: Database, turn: UUID, item: UUID, count: int) -> None:
    """Copy the rows of one parked turn until there are `count`, so that all have parkTurn's own shape."""
    ids = {
        "turn": turn,
        "item": item,
        "hold": await db.value("SELECT hold_id FROM items WHERE id = $item", item=item),
    }
    for table, (original, changes) in _COPIES.items():
        columns = [c.name for c in tables.metadata.tables[table].columns if not (c.computed or c.identity)]
        copy = f"""
            INSERT INTO {table} ({", ".join(columns)})
            SELECT {", ".join(changes.get(column, column) for column in columns)}
            FROM {table}, generate_series($low::int, $high::int) AS n WHERE {original}
        """
        for low in range(1, count, _BATCH):
            await db.run(copy, low=low, high=min(low + _BATCH, count) - 1, **ids)
        await db.run(f"VACUUM ANALYZE {table}")  # Now, or autovacuum would do it during a round.
    if (parked := await db.value("SELECT count(*) FROM turns")) != count:
        raise RuntimeError(f"There should be {count:,} turns, but there are {parked:,}.")
