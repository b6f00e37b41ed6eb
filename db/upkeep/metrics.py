"""The whole hub's figures. The process that is asked reads the database and calls the roll of the others."""

import asyncio
import os
import socket
from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import TypeAlias
from uuid import uuid4

import orjson

from holdhub.db import holds, listener, nudges, outbox, tallies, topics
from holdhub.db.database import Queries
from holdhub.db.listener import set_within
from holdhub.db.live import Live

_ROLL_CALL = "roll"
_PATIENCE_SECONDS = 2

Tallies: TypeAlias = dict[str, dict[str, float]]


@dataclass(frozen=True, slots=True)
class Backlog:
    workspace: str
    open_items: int
    oldest_seconds: float


async def backlogs(db: Queries) -> list[Backlog]:
    rows = await db.rows(
        f"""
        SELECT slug, count, coalesce(extract(epoch FROM now() - oldest), 0)::float FROM workspaces, LATERAL (
            SELECT count(*), min(taken_at) AS oldest FROM holds AS hold
            WHERE workspace_id = workspaces.id AND {holds.OPEN_ITEM}
        ) AS held WHERE archived_at IS NULL ORDER BY slug
        """
    )
    return [Backlog(*row) for row in rows]


async def sender_lags(db: Queries) -> dict[str, float]:
    """For how many seconds the most overdue piece of the senders' work has waited."""
    return {"push": await nudges.lag(db), "webhook": await outbox.lag(db)}


async def call_roll(live: Live) -> dict[str, Tallies]:
    """Each process's tallies, by its name. One that does not answer in time is left out."""
    call, heard, complete = f"present-{uuid4().hex}", {}, asyncio.Event()
    expected = await listener.running(live.db, "server", "sender")

    def hear(topic: str) -> None:
        if topic != topics.EVERYTHING:
            heard.update(orjson.loads(b64decode(topic.partition(":")[2])))
            if len(heard) >= expected:
                complete.set()

    with live.switchboard.listening([call], hear):
        await live.listener.publish(topics.CHANNEL, f"{_ROLL_CALL}:{call}")
        await set_within(complete, _PATIENCE_SECONDS)
    return heard


async def answer_roll_calls(live: Live) -> None:
    name = f"{socket.gethostname()}:{os.getpid()}"
    calls: asyncio.Queue[str] = asyncio.Queue()
    with live.switchboard.listening([_ROLL_CALL], calls.put_nowait):
        while True:
            if (topic := await calls.get()) != topics.EVERYTHING:
                own = b64encode(orjson.dumps({name: tallies.counted})).decode()
                await live.listener.publish(topics.CHANNEL, f"{topic.partition(':')[2]}:{own}")
