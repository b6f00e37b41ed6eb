"""Agents, people and workers. They keep trying until they know an outcome, and record what they are told."""

import asyncio
import itertools
import random
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import datetime

from aiohttp import web

from tests.system.faults.records import SCOPES, STRENGTHS, WORKSPACE_CAP, Call

LEASE_SECONDS = 2
ASKING_SESSIONS, PARKING_SESSIONS = ("chat-1", "chat-2", "chat-3"), ("job-1", "job-2")
_HELD_SECONDS = 0.1
_WEBHOOK_BACKLOG = 100
_ANSWER = "answer { outcome by { id } text }"
_EVENT = "id cursor item { id }"


class Clients:
    """Hurried clients do not rest between one piece of work and the next."""

    def __init__(self, calls, history, seed, hurried):
        self.history = history
        self.asking = True  # Whether agents begin new work, and people take new holds.
        self.writing = 0  # Writes whose outcome their client does not know yet.
        self.badges = {}
        self.hooked = None  # The workspace that has the webhook.
        self._calls = calls
        self._seed = seed
        self._hurried = hurried
        self._numbers = itertools.count()
        self._raised_for_webhook, self._items_delivered = 0, set()
        self._awake = asyncio.Event()
        self._awake.set()

    def rng(self, name):
        """Each client has its own, so that its choices do not depend on how the others are scheduled."""
        return random.Random(f"{self._seed} {name}")

    @asynccontextmanager
    async def stalled(self):
        """Sockets go unread, the webhook hangs, and workers sleep through their leases."""
        self._awake.clear()
        with self._calls.sockets_unread():
            yield
            await asyncio.sleep(LEASE_SECONDS + 0.5)
        self._awake.set()

    async def agent(self, caller, rng, session):
        while self.asking:
            expiry = rng.choice([1, None, None, None])
            if item := await self.ask(_either(caller, rng), session, expiresInSeconds=expiry):
                await asyncio.gather(
                    self.wait(caller, item, "its agent, from server 1"),
                    self.wait(caller[::-1], item, "its agent, from server 2"),
                )
                await self._spend(caller, session, item)
            await self._rest(caller, rng, 0.6, was_capped=not item)

    async def spender(self, caller, rng):
        """Calls faster than its rule's limit allows, and too slowly to use up its denials."""
        while self.asking:
            name, cents = self._name("item"), rng.randrange(1, 8)
            given = {"title": name, "idempotencyKey": name, "session": "chat", "arguments": {"cents": cents}}
            select = f"id redeemedAt {_ANSWER}"
            reply = await self._work(
                _either(caller, rng), "chat", "raiseAndRedeem", select, input=given, attempt=name
            )
            item = reply.value
            self._note_raised(caller, item["id"], name)
            if item["redeemedAt"]:
                self.history.redeemed.append((item["id"], name))
            elif item["answer"]["outcome"] == "DENIED":
                self.history.limited.append(item["id"])
            await asyncio.sleep(rng.uniform(0.15, 0.6))

    async def parker(self, caller, rng):
        while self.asking:
            name, session = self._name("turn"), rng.choice(PARKING_SESSIONS)
            items = [{"title": self._name("item"), "tool": "refund"} for _ in range(rng.randrange(3))]
            given = {"session": session, "state": name, "idempotencyKey": name, "items": items}
            given["serialKey"] = rng.choice(["shared", name])
            reply = await self._work(
                _either(caller, rng), session, "parkTurn", "id items { id }", "rate_limited", input=given
            )
            if turn := reply.value:
                self.history.parked.append((turn["id"], name))
                for item, sent in zip(turn["items"], items, strict=True):
                    self._note_raised(caller, item["id"], sent["title"])
            await self._rest(caller, rng, 1.2, was_capped=not turn)

    async def worker(self, caller, rng):
        select = f"lease expiresAt turn {{ id session state items {{ id {_ANSWER} }} }}"
        while True:
            reply = await self._calls.reply(
                _either(caller, rng),
                "claimTurn",
                select,
                "stopped",
                leaseSeconds=LEASE_SECONDS,
                waitSeconds=60,
            )
            if reply.refusal:
                await self._note_held(_call("claimTurn", caller, None, reply), reply.refusal)
            if not (claim := reply.value):
                continue
            turn, lease = claim["turn"], claim["lease"]
            answers = {item["id"]: _answer(item) for item in turn["items"]}
            self.history.worked.append(_call("claimTurn", caller, turn["session"], reply))
            self.history.claimed.append((turn["id"], turn["state"], answers))
            leased_at = datetime.fromisoformat(claim["expiresAt"]).timestamp() - LEASE_SECONDS
            self.history.leased.append((turn["id"], leased_at))
            await self._awake.wait()
            for item in answers:
                await self._spend(caller, turn["session"], item)
            if rng.random() < 0.1:
                continue  # It dies with the turn in its hands.
            if (await self._write(_either(caller, rng), "finishTurn", "id", "conflict", lease=lease)).value:
                self.history.finished.append((turn["id"], lease))

    async def person(self, caller, rng):
        """Everyone in a workspace picks from the same page, so that answers race."""
        while True:
            page = await self._calls.value(
                _either(caller, rng), "actionItems", "nodes { id }", first=WORKSPACE_CAP
            )
            for item in rng.sample(page["nodes"], min(3, len(page["nodes"]))):
                await self.answer(
                    _either(caller, rng), item["id"], rng.choice(["APPROVE", "APPROVE", "DENY"])
                )
            if not (self._hurried and page["nodes"]):
                await asyncio.sleep(rng.uniform(0, 0.1 if self._hurried else 0.5))

    async def holder(self, caller, rng, workspace, agents):
        """Takes each kind of hold within a workspace, over and over."""
        kinds = list(itertools.product(range(1, len(SCOPES)), STRENGTHS))
        while self.asking:
            for depth, strength in rng.sample(kinds, len(kinds)):
                scope = workspace, rng.choice(agents), rng.choice(ASKING_SESSIONS + PARKING_SESSIONS)
                await self.hold(caller, rng, scope[:depth], strength)
                await asyncio.sleep(rng.uniform(0, 1))
                if not self.asking:
                    return

    async def hold(self, caller, rng, scope, strength):
        """Take a hold, and release it a moment later."""
        reason = self._name("hold")
        given = {"scope": SCOPES[len(scope)], "strength": strength, "reason": reason}
        given |= zip(["workspace", "agentId", "session"], scope, strict=False)
        taken = await self._calls.reply(_either(caller, rng), "takeHold", "id", input=given)
        self.history.held.append((taken.value["id"], scope, strength, taken.ended))
        await asyncio.sleep(rng.uniform(0.1, 0.4))
        # `takeHold` has no idempotency key, so an attempt whose reply was lost may have left a hold too.
        in_force = await self._calls.value(_either(caller, rng), "holds", "id reason")
        for hold in {taken.value["id"], *(hold["id"] for hold in in_force if hold["reason"] == reason)}:
            sent = time.time()
            released = await self._calls.reply(_either(caller, rng), "releaseHold", "id", id=hold)
            self.history.released[hold] = sent, released.ended

    async def ask(self, caller, session, **fields):
        title = self._name("item")
        given = {"title": title, "tool": "refund", "session": session, "idempotencyKey": title, **fields}
        reply = await self._work(caller, session, "raiseActionItem", "id", "rate_limited", input=given)
        if item := reply.value:
            self._note_raised(caller, item["id"], title)
        return item and item["id"]

    async def answer(self, caller, item, decision):
        given = {"itemId": item, "decision": decision, "text": self._name("answer")}
        reply = await self._write(caller, "answer", "id", "already_answered", input=given)
        answer = {"APPROVE": "APPROVED", "DENY": "DENIED"}[decision], caller[0].id, given["text"]
        if reply.refusal:
            self.history.rejected.append((item, reply.refusal.code, answer))
        else:
            self.history.answered.append((item, answer))

    async def wait(self, caller, item, waiter):
        self.history.awaited.append((item, waiter))
        while not (
            answer := _answer(await self._calls.value(caller, "actionItem", _ANSWER, id=item, waitSeconds=60))
        ):
            await asyncio.sleep(_HELD_SECONDS)  # Under a stop, the wait returns at once.
        self.history.woken[item, waiter] = answer, time.time()

    async def watch_badge(self, caller, name, protocol):
        async for badge in self._calls.subscribed(caller, protocol, "badgeChanged", "count", {}):
            self.badges[name] = badge["count"]

    async def follow_feed(self, caller, protocol, cursor):
        read, resume = self.history.feeds[protocol], {"after": cursor}
        async for event in self._calls.subscribed(caller, protocol, "eventAdded", _EVENT, resume):
            resume["after"] = event["cursor"]
            if event["item"]:
                read.append(event["id"])

    async def poll_feed(self, caller, rng, cursor):
        read, select = self.history.feeds["long poll"], f"nodes {{ {_EVENT} }} pageInfo {{ endCursor }}"
        while True:
            page = await self._calls.value(
                _either(caller, rng), "events", select, first=200, after=cursor, waitSeconds=60
            )
            read += (found := [event["id"] for event in page["nodes"] if event["item"]])
            self.history.pages += bool(found)
            cursor = page["pageInfo"]["endCursor"]

    async def receive_webhook(self, request):
        with suppress(ConnectionError):  # Its sender was killed.
            event = await request.json()
            await self._awake.wait()
            if event["item"]:
                self.history.delivered.append(event["id"])
                self._items_delivered.add(event["item"]["id"])
        return web.Response(status=204)

    async def _spend(self, caller, session, item):
        """Two attempts race, one on each server, whatever the answer was."""

        async def redeem(route):
            given = {"itemId": item, "tool": "refund", "attempt": self._name("attempt")}
            reply = await self._work(
                route, session, "redeemApproval", "id", "already_redeemed", "conflict", **given
            )
            if reply.refusal:
                self.history.rejected.append((item, reply.refusal.code, given["attempt"]))
            else:
                self.history.redeemed.append((item, given["attempt"]))

        await asyncio.gather(redeem(caller), redeem(caller[::-1]))

    async def _work(self, caller, session, field, select, *expected, **arguments):
        """A write that a hold can forbid. It is sent again for as long as one does.

        That tests the hold until its last moment. It is also the only way to learn what became of an earlier
        attempt whose reply was lost, since a hold refuses even a known idempotency key.
        """
        with self._writing():
            while True:
                reply = await self._write(
                    caller, field, select, "stopped", "suspended", *expected, **arguments
                )
                call = _call(field, caller, session, reply)
                if not reply.refusal:
                    self.history.worked.append(call)
                if not reply.refusal or reply.refusal.code in expected:
                    return reply
                await self._note_held(call, reply.refusal)

    async def _write(self, caller, field, select, *expected, **arguments):
        with self._writing():
            reply = await self._calls.reply(caller, field, select, *expected, **arguments)
        if reply.refusal:
            self.history.refusals[f"{field} {reply.refusal.code}"] += 1
        return reply

    @contextmanager
    def _writing(self):
        self.writing += 1
        try:
            yield
        finally:
            self.writing -= 1

    async def _note_held(self, call, refusal):
        self.history.forbidden.append((call, refusal.code.upper(), refusal.extensions["holdId"]))
        await asyncio.sleep(_HELD_SECONDS)

    def _note_raised(self, caller, item, title):
        self.history.raised.append((item, title))
        self._raised_for_webhook += caller[0].workspace == self.hooked

    async def _rest(self, caller, rng, longest, was_capped):
        if was_capped or not self._hurried:
            await asyncio.sleep(rng.uniform(0, longest))
        # A webhook gets one event at a time, so over a long run it would fall minutes behind.
        while (
            self.asking
            and caller[0].workspace == self.hooked
            and self._raised_for_webhook - len(self._items_delivered) > _WEBHOOK_BACKLOG
        ):
            await asyncio.sleep(rng.uniform(0, longest))

    def _name(self, kind):
        return f"{kind}-{next(self._numbers)}"


def _either(caller, rng):
    return rng.sample(caller, len(caller))


def _call(field, caller, session, reply):
    if field == "raiseAndRedeem":  # Holds treat it as whichever it turns out to be.
        redeems = reply.refusal or reply.value["redeemedAt"]
        field = "redeemApproval" if redeems else "raiseActionItem"
    return Call(field, (caller[0].workspace, caller[0].id, session), reply.began, reply.ended)


def _answer(item):
    answer = item["answer"]
    return answer and (answer["outcome"], answer["by"]["id"], answer["text"])
