"""Two servers and two senders on a Postgres of their own, and the faults that can befall them."""

import asyncio
import os
import signal
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass

import asyncpg

from tests.harness import Hub, Postgres, Proxy, Sender, Server, eventually, serving
from tests.system.faults.records import AGENT_CAP, CATCH_UP_SECONDS, TURN_CAP, WORKSPACE_CAP


class ListenersProxy(Proxy):
    """Carries every process's listening connection, and none of its queries."""

    def silence(self):
        """Today's connections stay open and carry nothing more, as when a firewall forgets them."""
        for writer in self._writers:
            writer.transport.pause_reading()

    async def __aexit__(self, *_):
        await super().__aexit__()

        async def all_closed():  # A silenced relay ends only now, and must do so before the event loop does.
            return not self._writers

        await eventually(all_closed)

    async def _relay(self, from_hub, to_hub):
        try:
            await super()._relay(from_hub, to_hub)
        except OSError:  # Postgres is away.
            to_hub.close()


@dataclass
class Cluster:
    """Each fault is a context manager, whose block runs while its harm lasts."""

    postgres: Postgres
    proxy: ListenersProxy
    hub: Hub
    servers: list
    senders: list

    @asynccontextmanager
    async def killed(self, number):
        killed = self.servers[number], self.senders[number]
        await asyncio.gather(*(process.kill() for process in killed))
        yield
        await _together(*(process.start() for process in killed))

    @asynccontextmanager
    async def postgres_restarted(self):
        await self.postgres.restart()
        yield

    @asynccontextmanager
    async def postgres_crashed(self):
        """When one backend is killed, Postgres drops every connection and recovers from its log."""
        async with self.hub.sql() as victim, self.hub.sql() as witness:
            dropped = asyncio.Event()
            witness.add_termination_listener(lambda _: dropped.set())
            os.kill(victim.get_server_pid(), signal.SIGKILL)
            await dropped.wait()
        await eventually(self._postgres_answers, CATCH_UP_SECONDS)
        yield

    @asynccontextmanager
    async def listeners_cut(self):
        self.proxy.cut()
        yield
        await self.proxy.restore()

    @asynccontextmanager
    async def listeners_silenced(self):
        """Nothing undoes this: each process has to notice."""
        self.proxy.silence()
        yield

    async def end_webhook_leases(self):
        """A lease that a fault has orphaned would hold the webhook back for most of a short run."""
        async with self.hub.sql() as sql:
            await sql.execute("UPDATE webhooks SET held_until = now() WHERE held_until > now()")

    async def _postgres_answers(self):
        with suppress(OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
            async with self.hub.sql():
                return True
        return False


@asynccontextmanager
async def running(receiver):
    """Leaving it fails if any process logged a bug."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        postgres = await enter(Postgres.running())
        proxy = await enter(ListenersProxy(postgres.url))
        settings = {
            "HUB_DATABASE_URL": postgres.url,
            "HUB_DIRECT_DATABASE_URL": proxy.url,
            "HUB_OUTBOUND_ALLOW": receiver,
            "HUB_INBOX_ACTION_PER_AGENT": AGENT_CAP,
            "HUB_INBOX_ACTION_PER_PROJECT": WORKSPACE_CAP,
            "HUB_TURNS_PER_AGENT": TURN_CAP,
        }
        timings = {"listener_heartbeat": 0.5}
        twin = Server(timings=timings, **settings)
        processes = serving(postgres.url, timings=timings, **settings), twin, Sender(twin), Sender(twin)
        hub, _, *senders = await _together(*map(enter, processes))
        yield Cluster(postgres, proxy, hub, [hub, twin], senders)


async def _together(*starts):
    """Unlike `gather`, it leaves no start under way when another fails."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(start) for start in starts]
    return [task.result() for task in tasks]
