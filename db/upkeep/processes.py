"""Collecting the counters of every running process, by a request and replies over NOTIFY."""

import asyncio
import os
import socket
from base64 import b64decode, b64encode
from typing import TypeAlias
from uuid import uuid4

import orjson

from holdhub.db.core import counters
from holdhub.db.core.notifications import CHANNEL
from holdhub.db.pubsub import keys, listener
from holdhub.db.pubsub.timer import set_within
from holdhub.db.pubsub.waiting import PubSub

_REQUEST_KEY = "report"
_TIMEOUT_SECONDS = 2

Counters: TypeAlias = dict[str, dict[str, float]]


async def collect_from_processes(pubsub: PubSub) -> dict[str, Counters]:
    """Each process's counters, by its name. One that does not reply in time is left out."""
    reply_key, replies, complete = f"counters-{uuid4().hex}", {}, asyncio.Event()
    expected = await listener.running(pubsub.db, "server", "sender")

    def on_reply(key: str) -> None:
        if key != keys.EVERYTHING:
            replies.update(orjson.loads(b64decode(key.partition(":")[2])))
            if len(replies) >= expected:
                complete.set()

    with pubsub.dispatcher.listening([reply_key], on_reply):
        await pubsub.listener.publish(CHANNEL, f"{_REQUEST_KEY}:{reply_key}")
        await set_within(complete, _TIMEOUT_SECONDS)
    return replies


async def report_counters(pubsub: PubSub) -> None:
    """Reply to each request with this process's counters."""
    name = f"{socket.gethostname()}:{os.getpid()}"
    requests: asyncio.Queue[str] = asyncio.Queue()
    with pubsub.dispatcher.listening([_REQUEST_KEY], requests.put_nowait):
        while True:
            if (key := await requests.get()) != keys.EVERYTHING:
                own = b64encode(orjson.dumps({name: counters.counted})).decode()
                await pubsub.listener.publish(CHANNEL, f"{key.partition(':')[2]}:{own}")
