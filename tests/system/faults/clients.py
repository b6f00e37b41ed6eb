"""Agents, people and workers. They retry as the docs tell them to, and record what they are told."""

import asyncio
import itertools
import random
import time
from contextlib import asynccontextmanager, suppress

import httpx
from aiohttp import web
from websockets.exceptions import WebSocketException

from tests.harness import Refused

LEASE_SECONDS = 2
_RETRY_SECONDS = 0.2
_ANSWER = "answer { outcome by { id } text }"
_EVENT = "id cursor item { id }"


class Clients:
    """A caller is a list of one client for each server that it may use."""

    def __init__(self, history, seed):
        self.history = history
        self.asking = True  # Whether agents begin new work.
        self.writing = 0  # Writes whose outcome their client does not know yet.
        self.badges = {}
        self._seed = seed
        self._numbers = itertools.count()
        self._sockets = set()
        self._awake = asyncio.Event()
        self._awake.set()

    def rng(self, name):
        """Each client has its own, so that its choices do not depend on how the others are scheduled."""
        return random.Random(f"{self._seed} {name}")

    @asynccontextmanager
    async def stalled(self):
        """Sockets go unread, the webhook hangs, and workers sleep through their leases."""
        self._awake.clear()
        for transport in (paused := set(self._sockets)):
            transport.pause_reading()
        yield
        await asyncio.sleep(LEASE_SECONDS + 0.5)
        for transport in paused:
            transport.resume_reading()
        self._awake.set()

    async def agent(self, caller, rng):
        while self.asking:
            expiry = rng.choice([1, None, None, None])
            if item := await self.ask(_either(caller, rng), expiresInSeconds=expiry):
                await self.wait(_either(caller, rng), item, "its agent")
                await self._spend(caller, item)
            await _pause(rng, 0.4)

    async def parker(self, caller, rng):
        while self.asking:
            name = self._name("turn")
            items = [{"title": self._name("item"), "tool": "refund"} for _ in range(rng.randrange(3))]
            given = {"session": name, "state": name, "idempotencyKey": name, "items": items}
            given["serialKey"] = rng.choice(["shared", None])
            if turn := await self._write(
                _either(caller, rng), "parkTurn", "id items { id }", "rate_limited", input=given
            ):
                self.history.parked.append((turn["id"], name))
                for item, sent in zip(turn["items"], items, strict=True):
                    self.history.raised.append((item["id"], sent["title"]))
            await _pause(rng, 0.8)

    async def worker(self, caller, rng):
        select = f"lease turn {{ id state items {{ id {_ANSWER} }} }}"
        while True:
            claim = await self._call(
                _either(caller, rng), "claimTurn", select, leaseSeconds=LEASE_SECONDS, waitSeconds=60
            )
            if not claim:
                continue
            turn, lease = claim["turn"], claim["lease"]
            answers = {item["id"]: _answer(item) for item in turn["items"]}
            self.history.claimed.append((turn["id"], turn["state"], answers))
            await self._awake.wait()
            for item in answers:
                await self._spend(caller, item)
            if rng.random() < 0.1:
                continue  # It dies with the turn in its hands.
            if await self._write(_either(caller, rng), "finishTurn", "id", "conflict", lease=lease):
                self.history.finished.append((turn["id"], lease))

    async def person(self, caller, rng):
        """Everyone picks among the oldest items, so that answers race."""
        while True:
            page = await self._call(_either(caller, rng), "actionItems", "nodes { id }", first=2)
            if page["nodes"]:
                decision = rng.choice(["APPROVE", "APPROVE", "DENY"])
                await self.answer(_either(caller, rng), rng.choice(page["nodes"])["id"], decision)
            await _pause(rng, 0.3)

    async def ask(self, caller, **fields):
        title = self._name("item")
        given = {"title": title, "tool": "refund", "idempotencyKey": title, **fields}
        if item := await self._write(caller, "raiseActionItem", "id", "rate_limited", input=given):
            self.history.raised.append((item["id"], title))
        return item and item["id"]

    async def answer(self, caller, item, decision):
        given = {"itemId": item, "decision": decision, "text": self._name("answer")}
        if await self._write(caller, "answer", "id", "already_answered", input=given):
            outcome = {"APPROVE": "APPROVED", "DENY": "DENIED"}[decision]
            self.history.answered.append((item, (outcome, caller[0].id, given["text"])))

    async def wait(self, caller, item, waiter):
        self.history.awaited.append((item, waiter))
        while not (
            answer := _answer(await self._call(caller, "actionItem", _ANSWER, id=item, waitSeconds=60))
        ):
            pass
        self.history.woken[item, waiter] = answer, time.time()

    async def watch_badge(self, caller, name, protocol):
        async for badge in self._subscribed(caller, protocol, "badgeChanged", "count", {}):
            self.badges[name] = badge["count"]

    async def follow_feed(self, caller, protocol, cursor):
        read, resume = self.history.feeds[protocol], {"after": cursor}
        async for event in self._subscribed(caller, protocol, "eventAdded", _EVENT, resume):
            resume["after"] = event["cursor"]
            if event["item"]:
                read.append(event["id"])

    async def poll_feed(self, caller, rng, cursor):
        read, select = self.history.feeds["long poll"], f"nodes {{ {_EVENT} }} pageInfo {{ endCursor }}"
        while True:
            page = await self._call(_either(caller, rng), "events", select, after=cursor, waitSeconds=60)
            read += [event["id"] for event in page["nodes"] if event["item"]]
            cursor = page["pageInfo"]["endCursor"]

    async def receive_webhook(self, request):
        with suppress(ConnectionError):  # Its sender was killed.
            event = await request.json()
            await self._awake.wait()
            if event["item"]:
                self.history.delivered.append(event["id"])
        return web.Response(status=204)

    async def _spend(self, caller, item):
        """Two attempts race, one on each server, whatever the answer was."""

        async def redeem(route):
            given = {"itemId": item, "tool": "refund", "attempt": self._name("attempt")}
            if await self._write(route, "redeemApproval", "id", "already_redeemed", "conflict", **given):
                self.history.redeemed.append((item, given["attempt"]))

        await asyncio.gather(redeem(caller), redeem(caller[::-1]))

    async def _write(self, caller, field, select, *expected, **arguments):
        """None if it is refused with an expected code. Any other refusal ends the run."""
        self.writing += 1
        try:
            return await self._call(caller, field, select, **arguments)
        except Refused as refusal:
            if refusal.code not in expected:
                raise
            self.history.refusals[f"{field} {refusal.code}"] += 1
            return None
        finally:
            self.writing -= 1

    async def _call(self, caller, field, select, **arguments):
        for client in itertools.cycle(caller):
            async with self._outlasting(httpx.TransportError):
                return await client.call(field, select, **arguments)

    async def _subscribed(self, caller, protocol, field, select, arguments):
        for client in itertools.cycle(caller):
            async with (
                self._outlasting(OSError, WebSocketException),
                client.subscribe(field, select, protocol=protocol, **arguments) as socket,
            ):
                self._sockets.add(transport := socket.connection.transport)
                try:
                    while True:
                        # Connecting again after a silence would hide a lost update.
                        with suppress(TimeoutError):
                            yield await socket.next()
                finally:
                    self._sockets.discard(transport)

    @asynccontextmanager
    async def _outlasting(self, *errors):
        try:
            yield
        except (Refused, *errors) as error:
            if isinstance(error, Refused) and error.code != "unavailable":
                raise
            self.history.retries["unavailable" if isinstance(error, Refused) else "no connection"] += 1
            await asyncio.sleep(_RETRY_SECONDS)

    def _name(self, kind):
        return f"{kind}-{next(self._numbers)}"


def _either(caller, rng):
    return rng.sample(caller, len(caller))


async def _pause(rng, longest):
    await asyncio.sleep(rng.uniform(0, longest))


def _answer(item):
    answer = item["answer"]
    return answer and (answer["outcome"], answer["by"]["id"], answer["text"])
