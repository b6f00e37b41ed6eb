"""The hub with PgBouncer between it and Postgres."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from tests.harness import (
    Proxy,
    Server,
    race,
    refused,
    serving,
)
from tests.harness.proxies import pgbouncer


async def test_the_whole_loop_works_through_pgbouncer_across_starts(database):
    async def finish(item, waiting):
        _, late = await race([approver.answer(item), approver.answer(item)])
        assert (await waiting, late) == ("APPROVED", [])
        spent, again = await race(agent.redeem(item, tool="refund", arguments={"order": 17}) for _ in "ab")
        assert (len(spent), [refusal.code for refusal in again]) == (1, ["already_redeemed"])

    async with pgbouncer(database) as pooled, serving(pooled, HUB_DIRECT_DATABASE_URL=database) as hub:
        team = await hub.team()
        agent, approver = await team.agent(), await team.person()
        kept = await agent.ask()
        await hub.stop()
        await hub.start()
        async with approver.badges() as badges:
            await badges.until(count=1)
            # More at once than the pooler has connections, so that each is passed around.
            items = await asyncio.gather(
                *(agent.ask(tool="refund", arguments={"order": 17}) for _ in range(12))
            )
            waits = [asyncio.create_task(agent.outcome(item, wait=60)) for item in items]
            await asyncio.gather(await hub.waiting(*waits), *map(finish, items, waits))
            await approver.answer(kept)
            await badges.until(count=0)


@pytest.mark.parametrize("through_pooler", [False, True])
async def test_text_that_travels_with_a_commit_stays_text(database, through_pooler):
    titles = [
        "'); DROP TABLE events; --",
        "\\'; COMMIT; --\\",
        "$1 $events \\1 \\u0000 %s",
        '"\\"" 東京 ¿\\\'',
    ]
    async with (
        pgbouncer(database) as pooled,
        serving(pooled if through_pooler else database, HUB_DIRECT_DATABASE_URL=database) as hub,
    ):
        agent = await (await hub.team()).agent()

        posted = [await agent.call("postNotice", "summary body", title=title, body=title) for title in titles]

    assert posted == [{"summary": title, "body": title} for title in titles]


@pytest.mark.parametrize("through_pooler", [False, True])
async def test_a_stop_holds_whatever_its_session_is_called(database, through_pooler):
    async with (
        pgbouncer(database) as pooled,
        serving(pooled if through_pooler else database, HUB_DIRECT_DATABASE_URL=database) as hub,
    ):
        agent = await (await hub.team()).agent()
        for session in ["NULL", 'a","b', "a,b", "{a}", "a\\", '\\"', "'); --", "$1 東京"]:
            await agent.ask(session=session)
            hold = {"scope": "SESSION", "strength": "STOPPED", "agentId": agent.id, "session": session}
            await hub.operator.call("takeHold", "id", input=hold | {"reason": "Test"})

            with refused("stopped"):
                await agent.ask(session=session)
        assert await agent.ask(session="a")


@asynccontextmanager
async def behind_a_proxied_pooler(database):
    settings = {"HUB_DIRECT_DATABASE_URL": database, "timings": {"watchdog_interval": 0.5}}
    async with (
        pgbouncer(database) as pooled,
        Proxy(pooled) as proxy,
        serving(database, HUB_DATABASE_URL=proxy.url, **settings) as hub,
    ):
        yield proxy, hub


async def test_connections_to_the_pooler_that_died_silently_are_replaced_while_postgres_is_busy(database):
    async def another_server():
        async with hub.sql() as sql:
            await sql.execute("SET application_name = holdhub")
            while True:
                await sql.execute("SELECT pg_sleep(0.02)")

    async with behind_a_proxied_pooler(database) as (proxy, hub):
        agent = await (await hub.team()).agent()
        busy = asyncio.create_task(another_server())

        proxy.silence()

        await race([agent.ask()])
        assert "stopped answering" in hub.log
        assert await agent.ask()
        busy.cancel()
        await asyncio.wait([busy])


async def test_a_connection_that_died_between_a_statement_and_its_values_loses_its_locks(database):
    async with behind_a_proxied_pooler(database) as (proxy, hub):
        team = await hub.team()
        item, person = await (await team.agent()).ask(), await team.person()

        proxy.withhold = b"These words never arrive"
        with refused("unavailable"):
            await person.answer(item, "APPROVE", text=proxy.withhold.decode())
        proxy.withhold = None

        assert (await person.answer(item, "DENY"))["outcome"] == "DENIED"


class Unready(Server):
    async def _answers(self):
        return "is serving" in self.log


async def test_through_pgbouncer_alone_the_hub_is_not_ready_and_says_why(database):
    async with (
        pgbouncer(database) as pooled,
        Unready(timings={"listener_timeout": 0.5}, HUB_DATABASE_URL=pooled) as server,
    ):
        probe = server.client().http
        assert (await probe.get("/healthz")).status_code == 200
        response = await probe.get("/readyz")
        assert response.status_code == 503
        assert "set HUB_DIRECT_DATABASE_URL" in response.json()["reason"]
        assert "set HUB_DIRECT_DATABASE_URL" in server.log
