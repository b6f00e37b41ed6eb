"""One run: set the clients to work, deal out the faults, let everything settle, and read the tables."""

import asyncio
import itertools
import time
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from tests.harness import PROTOCOLS, eventually
from tests.system.faults import cluster
from tests.system.faults.calling import Calls
from tests.system.faults.clients import ASKING_SESSIONS, Clients
from tests.system.faults.faults import FAULTS
from tests.system.faults.records import (
    CATCH_UP_SECONDS,
    LIMIT_CALLS,
    LIMIT_SECONDS,
    LIMIT_TOTAL,
    STRENGTHS,
    History,
    read_state,
)

_BUSY_WORKSPACES = 3
# Little gets done during a fault or on the cold connections after it, so a run that is after a number of
# operations spreads just this many over them.
_SPREAD_FAULTS = 5 * len(FAULTS)

_POLICY = f"""
    rules:
      - name: small
        then: allow
        limit: {{ per: {LIMIT_SECONDS}s, calls: {LIMIT_CALLS}, sum: args.cents, total: {LIMIT_TOTAL} }}
      - name: past the limit
        then: deny
"""
_OPEN = """
    SELECT count(*) FROM holds JOIN workspaces ON workspaces.id = workspace_id
    WHERE slug = ANY($1) AND for_item AND released_at IS NULL
"""
_UNFINISHED = """
    SELECT EXISTS (SELECT FROM holds WHERE released_at IS NULL)
        OR EXISTS (SELECT FROM turns WHERE finished_at IS NULL)
"""
_LAST_EVENT = """
    SELECT events.id::text FROM events JOIN workspaces ON workspaces.id = workspace_id
    WHERE slug = ANY($1) AND item_id IS NOT NULL ORDER BY position DESC LIMIT 1
"""


async def run(seed, seconds=0, operations=0, after_fault=lambda fault, history: None):
    """The history and the final state. Every fault comes at least once, however little is asked for."""
    history, state = History(), None
    try:
        async with (
            Calls.opened(history.retries) as calls,
            _receiving(
                (clients := Clients(calls, history, seed, operations > 0)).receive_webhook
            ) as receiver,
            cluster.running(receiver) as running,
            asyncio.TaskGroup() as group,
        ):
            this = _Run(running, clients, group)
            await this.begin(receiver)
            with suppress(_Stuck):
                deadline = time.monotonic() + seconds
                for fault, strength in this.plan():
                    await this.reach(operations * min(1, (history.faults.total() + 1) / _SPREAD_FAULTS))
                    await this.inject(fault, strength)
                    after_fault(fault, history)
                    long_enough = time.monotonic() >= deadline and history.operations().total() >= operations
                    if long_enough and len(history.faults) == len(FAULTS):
                        break
                await this.settle()
            for task in this.tasks:
                task.cancel()
            state = await read_state(running.hub, this.busy)
    except AssertionError as bug:  # Found as the processes stop. A long run is still worth checking.
        if state is None:
            raise
        history.process_bugs.append(str(bug))
    return history, state


class _Stuck(Exception):
    """Something never caught up. The run ends there, and the checker says what."""


class _Run:
    def __init__(self, cluster, clients, group):
        self.cluster, self.clients, self.history = cluster, clients, clients.history
        self.tasks = []
        self._group = group
        self._askers = []  # The tasks that end by themselves, once no new work is wanted.

    async def begin(self, receiver):
        clients, hub = self.clients, self.cluster.hub
        teams = [await hub.team() for _ in range(_BUSY_WORKSPACES)]
        self.busy = [team.slug for team in teams]
        clients.hooked = teams[0].slug
        await teams[0].manage("createWebhook", url=receiver)
        self._operator = self.anywhere(hub.operator)
        quiet = await hub.team()
        self._quiet = _Quiet(self, quiet, await quiet.agent(), await quiet.person())

        reader = self.anywhere(await hub.person())
        for team in teams:
            await team.grant("approver", reader[0])
        cursor = (await reader[0].call("events", "pageInfo { endCursor }"))["pageInfo"]["endCursor"]
        self.start(clients.poll_feed(reader, clients.rng("reader"), cursor))
        for number, protocol in enumerate(PROTOCOLS):
            self.start(clients.follow_feed(reader[number:] + reader[:number], protocol, cursor))
        self._badges = self.watch_badges(reader, "the busy person")

        agents = {team.slug: [await team.agent() for _ in range(3)] for team in teams}
        people = [self.anywhere(person) for team in teams for person in await team.people(2)]
        for number, (workspace, own) in enumerate(agents.items()):
            self._set_to_work([self.anywhere(agent, workspace) for agent in own], number)
            rng, ids = clients.rng(f"holder {number}"), [agent.id for agent in own]
            self._askers.append(self.start(clients.holder(self._operator, rng, workspace, ids)))
        await self._set_spenders_to_work(await hub.team())
        # People come late, so that even the shortest run presses on a cap.
        with suppress(_Stuck):
            await _until(lambda: any("rate_limited" in refusal for refusal in self.history.refusals))
        for number, person in enumerate(people):
            self.start(clients.person(person, clients.rng(f"person {number}")))

    def _set_to_work(self, agents, workspace):
        """Only one agent has turns, since waking its idle workers is the costliest part of a run."""
        clients = self.clients
        for (number, agent), session in itertools.product(enumerate(agents), ASKING_SESSIONS):
            rng = clients.rng(f"agent {workspace} {number} {session}")
            self._askers.append(self.start(clients.agent(agent, rng, session)))
        self._askers.append(self.start(clients.parker(agents[0], clients.rng(f"parker {workspace}"))))
        for copy in range(2):
            self.start(clients.worker(agents[0], clients.rng(f"worker {workspace} {copy}")))

    async def _set_spenders_to_work(self, team):
        await team.policy(_POLICY)
        for number in range(3):
            agent, rng = self.anywhere(await team.agent(), team.slug), self.clients.rng(f"spender {number}")
            self._askers.append(self.start(self.clients.spender(agent, rng)))

    def plan(self):
        """Without end: the next fault, and the strength of the platform's hold before it."""
        rng = self.clients.rng("order")
        rounds = (rng.sample(list(FAULTS), len(FAULTS)) for _ in itertools.count())
        return zip(itertools.chain.from_iterable(rounds), itertools.cycle(STRENGTHS))

    async def reach(self, operations):
        with suppress(_Stuck):  # On a slow machine, the next fault comes sooner.
            await _until(lambda: self.history.operations().total() >= operations)

    async def inject(self, fault, strength):
        rng = self.clients.rng(f"fault {self.history.faults.total()}")
        # A hold on the platform makes every process read everything again, so within a fault it would
        # hide a lost notification.
        await self.clients.hold(self._operator, rng, (), strength)
        await self._quiet.ask(fault)
        await asyncio.sleep(rng.uniform(0.2, 0.6))
        self.history.faults[fault] += 1
        await FAULTS[fault](self, self._quiet, rng)
        await self._quiet.catch_up()
        await self.cluster.end_webhook_leases()

    async def settle(self):
        self.clients.asking = False
        await _until(lambda: all(task.done() for task in self._askers))
        async with self.cluster.hub.sql() as sql:

            async def all_done():
                if await sql.fetchval(_UNFINISHED) or self.clients.writing:
                    return False
                last = await sql.fetchval(_LAST_EVENT, self.busy)
                return (
                    all(last in read[-1:] for read in self.history.feeds.values())
                    and await sql.fetchval(_LAST_EVENT, self.busy[:1]) in self.history.delivered[-1:]
                    and not self.clients.writing
                )

            # A socket loads each event's item on its own, so at full speed it falls far behind. It has time
            # for as long as it advances.
            read_before = None
            while read_before != (read := sum(map(len, self.history.feeds.values()))):
                read_before = read
                with suppress(TimeoutError):
                    await eventually(all_done, CATCH_UP_SECONDS)
                    break
        await self.compare_badges(self._badges, self.busy, "the last answer")

    def watch_badges(self, person, whose):
        """The names of the person's badges, one on each server."""
        names = [f"{whose} on server {number}" for number in (1, 2)]
        for client, name, protocol in zip(person, names, PROTOCOLS, strict=True):
            self.start(self.clients.watch_badge([client], name, protocol))
        return names

    async def compare_badges(self, names, workspaces, after):
        async with self.cluster.hub.sql() as sql:
            stored = await sql.fetchval(_OPEN, workspaces)
        shown = self.clients.badges
        try:
            await _until(lambda: all(shown.get(name) == stored for name in names))
        finally:
            self.history.badges += [(after, name, shown.get(name), stored) for name in names]

    def anywhere(self, client, workspace=None):
        caller = [client.on(server) for server in self.cluster.servers]
        for each in caller:
            each.workspace = workspace
        return caller

    def start(self, work):
        self.tasks.append(task := self._group.create_task(work))
        return task


class _Quiet:
    """In a busy workspace, the next change would make up for a lost notification.

    So there is a quiet one too, whose only change falls in the middle of each fault.
    """

    def __init__(self, run, team, agent, person):
        self.team = team
        self.person = run.anywhere(person)
        self._run = run
        self._agent = run.anywhere(agent, team.slug)
        self._badges = run.watch_badges(self.person, "the quiet person")

    async def ask(self, fault):
        run, self._fault = self._run, fault
        self.item = await run.clients.ask(self._agent, "quiet")
        self._waiters = [
            run.start(run.clients.wait([client], self.item, f"the waiter on server {number} ({fault})"))
            for number, client in enumerate(self._agent, 1)
        ]
        await run.compare_badges(self._badges, [self.team.slug], "a new item")

    async def answer(self, on=None):
        await self._run.clients.answer(_on(on, self.person), self.item, "APPROVE")

    async def catch_up(self, on=None):
        await self._run.compare_badges(_on(on, self._badges), [self.team.slug], self._fault)
        await _until(lambda: all(waiter.done() for waiter in _on(on, self._waiters)))


def _on(server, one_for_each):
    return one_for_each if server is None else [one_for_each[server]]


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
