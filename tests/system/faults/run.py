"""One run: set the clients to work, deal out the faults, let everything settle, and read the tables."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from tests.harness import PROTOCOLS, eventually
from tests.system.faults import cluster
from tests.system.faults.checker import followed
from tests.system.faults.clients import Clients
from tests.system.faults.records import CATCH_UP_SECONDS, History, read_state

FAULTS = {
    "kill -9 of server and sender 1": lambda run: run.cluster.killed(0),
    "kill -9 of server and sender 2": lambda run: run.cluster.killed(1),
    "Postgres restarted": lambda run: run.cluster.postgres_restarted(),
    "Postgres crashed": lambda run: run.cluster.postgres_crashed(),
    "listeners cut loudly": lambda run: run.cluster.listeners_cut(),
    "listeners cut silently": lambda run: run.cluster.listeners_silenced(),
    "clients stalled": lambda run: run.clients.stalled(),
}

_OPEN = """
    SELECT count(*) FROM holds JOIN workspaces ON workspaces.id = workspace_id
    WHERE slug = $1 AND released_at IS NULL
"""


async def run(seed, seconds):
    """The history and the final state. Every fault comes at least once, however few the seconds."""
    clients = Clients(History(), seed)
    async with (
        _receiving(clients.receive_webhook) as receiver,
        cluster.running(receiver) as running,
        asyncio.TaskGroup() as group,
    ):
        this = _Run(running, clients, group)
        await this.begin(receiver)
        with suppress(_Stuck):
            await this.inject_faults(seconds)
            await this.settle()
        for task in this.tasks:
            task.cancel()
        return clients.history, await read_state(this.busy)


class _Stuck(Exception):
    """Something never caught up. The run ends there, and the checker says what."""


class _Run:
    """In the busy workspace, the next change would make up for a lost notification.

    So there is a quiet one too, whose only change falls in the middle of each fault.
    """

    def __init__(self, cluster, clients, group):
        self.cluster, self.clients, self.history = cluster, clients, clients.history
        self.tasks = []
        self._group = group
        self._agents = []
        self._watchers = {}

    async def begin(self, receiver):
        clients, hub = self.clients, self.cluster.hub
        self.busy, self.quiet = await hub.team(), await hub.team()
        agents = [self._anywhere(await self.busy.agent()) for _ in range(3)]
        people = [self._anywhere(person) for person in await self.busy.people(3)]
        self._asker = self._anywhere(await self.quiet.agent())
        self._answerer = self._anywhere(await self.quiet.person())
        await self.busy.manage("createWebhook", url=receiver)

        reader = people[0]
        cursor = (await reader[0].call("events", "pageInfo { endCursor }"))["pageInfo"]["endCursor"]
        self._start(clients.poll_feed(reader, clients.rng("reader"), cursor))
        for number, protocol in enumerate(PROTOCOLS):
            self._start(clients.follow_feed(reader[number:] + reader[:number], protocol, cursor))
            for team, person in (self.busy, reader), (self.quiet, self._answerer):
                name = f"{'the busy' if team is self.busy else 'the quiet'} person on server {number + 1}"
                self._watchers.setdefault(team, []).append(name)
                self._start(clients.watch_badge([person[number]], name, protocol))

        for number, agent in enumerate(agents):
            for copy, job in enumerate([clients.agent] * 3 + [clients.parker]):
                self._agents.append(self._start(job(agent, clients.rng(f"agent {number} {copy}"))))
            for copy in range(2):
                self._start(clients.worker(agent, clients.rng(f"worker {number} {copy}")))
        # People come late, so that even the shortest run presses on a cap.
        await _until(lambda: any("rate_limited" in refusal for refusal in self.history.refusals))
        for number, person in enumerate(people):
            self._start(clients.person(person, clients.rng(f"person {number}")))

    async def inject_faults(self, seconds):
        rng, deadline, remaining = self.clients.rng("faults"), time.monotonic() + seconds, []
        while len(self.history.faults) < len(FAULTS) or time.monotonic() < deadline:
            remaining = remaining or rng.sample(list(FAULTS), len(FAULTS))
            await self._inject(remaining.pop(), rng)

    async def settle(self):
        self.clients.asking = False
        await _until(lambda: all(task.done() for task in self._agents))

        async def all_done():
            state = await read_state(self.busy)
            readers = [*self.history.feeds.values(), self.history.delivered]
            return (
                all(row["ended"] for row in [*state.items.values(), *state.turns.values()])
                and all(set(read) >= set(followed(state)) for read in readers)
                and not self.clients.writing
            )

        with suppress(TimeoutError):
            await eventually(all_done, CATCH_UP_SECONDS)
        await self._compare_badges(self.busy, "the last answer")

    async def _inject(self, fault, rng):
        item = await self.clients.ask(self._asker)
        waiters = [
            self._start(self.clients.wait([client], item, f"the waiter on server {number} ({fault})"))
            for number, client in enumerate(self._asker, 1)
        ]
        await self._compare_badges(self.quiet, "a new item")
        await asyncio.sleep(rng.uniform(0.3, 1))
        async with FAULTS[fault](self):
            self.history.faults[fault] += 1
            await self.clients.answer(self._answerer, item, "APPROVE")
            await asyncio.sleep(rng.uniform(0, 0.5))
        await self._compare_badges(self.quiet, fault)
        await _until(lambda: all(waiter.done() for waiter in waiters))
        await self.cluster.end_webhook_leases()

    async def _compare_badges(self, team, after):
        async with self.cluster.hub.sql() as sql:
            stored = await sql.fetchval(_OPEN, team.slug)
        names, shown = self._watchers[team], self.clients.badges
        try:
            await _until(lambda: all(shown.get(name) == stored for name in names))
        finally:
            self.history.badges += [(after, name, shown.get(name), stored) for name in names]

    def _anywhere(self, client):
        return [client.on(server) for server in self.cluster.servers]

    def _start(self, work):
        self.tasks.append(task := self._group.create_task(work))
        return task


async def _until(condition):
    async def holds():
        return condition()

    try:
        await eventually(holds, CATCH_UP_SECONDS)
    except TimeoutError:
        raise _Stuck from None


@asynccontextmanager
async def _receiving(handler):
    runner = web.ServerRunner(web.Server(handler, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
