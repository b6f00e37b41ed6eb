"""Commits run side by side, yet no cursor skips an event and no notification is lost."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from tests.harness import (
    Postgres,
    Proxy,
    Sender,
    eventually,
    pending,
    refused,
    serving,
    sessions_blocked_by,
    turns,
)
from tests.harness.webhooks import Receiver

# A commit that has this event stalls, after the event has its position, for as long as lock 1 is held.
STALLS = "Slow to commit"
STALLING = f"""
    CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1, 1); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON events DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW WHEN (NEW.summary = '{STALLS}') EXECUTE FUNCTION stall()
"""


@pytest.fixture(scope="module")
async def receiver():
    async with Receiver().listening() as receiver:
        yield receiver


@pytest.fixture(scope="module")
async def hub(postgres, receiver):
    async with serving(await postgres.create_database(), HUB_OUTBOUND_ALLOW=receiver.origin) as hub:
        async with hub.sql() as sql:
            await sql.execute(STALLING)
            # As after a restore, so that both halves of a writer's key are used in full.
            await sql.execute(f"ALTER TABLE events ALTER position RESTART WITH {2**50 + 2**31}")
        yield hub


@asynccontextmanager
async def stalled_commit(hub, agent):
    async with hub.sql() as sql, sql.transaction():
        await sql.execute("SELECT pg_advisory_xact_lock(1, 1)")
        posting = await pending(notice(agent, STALLS), until=lambda: sessions_blocked_by(sql))
        yield
    await posting


def notice(agent, title):
    return agent.call("postNotice", "id", title=title)


async def read(person, **arguments):
    page = await person.call("events", "nodes { summary } pageInfo { endCursor }", **arguments)
    return [event["summary"] for event in page["nodes"]], page["pageInfo"]["endCursor"]


async def test_commits_wait_for_the_disk_together():
    """A standby that is not there keeps each commit waiting, as a slow disk would."""
    async with Postgres.running() as postgres, serving(postgres.url) as hub, hub.sql() as sql:
        agents = [await (await hub.team()).agent() for _ in range(8)]

        async def standby(name):
            await sql.execute(f"ALTER SYSTEM SET synchronous_standby_names = '{name}'")
            await sql.execute("SELECT pg_reload_conf()")

        async def commits_waiting():
            return await sql.fetchval("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")

        await standby("absent")
        raises = []
        while not await commits_waiting():  # The setting takes a moment to apply.
            raises.append(asyncio.ensure_future(agents[0].ask()))
            await asyncio.wait(raises[-1:], timeout=0.05)

        async def all_wait():
            return await commits_waiting() == len(agents)

        others = await pending(*(agent.ask() for agent in agents[1:]), until=all_wait)
        await standby("")
        await asyncio.gather(others, *raises)


async def test_no_reader_passes_a_commit_that_is_on_its_way(hub, team, receiver, approver):
    slow, quick = await team.agent(), await team.agent()
    hook = await receiver.hook(team, kinds=["notice.posted"])
    _, start = await read(approver)
    async with Sender(hub), approver.subscribe("eventAdded", "summary", after=start) as socket:
        async with stalled_commit(hub, slow):
            await notice(quick, "Quick")
            # These give up after two seconds, in which the subscription and the sender have had their turn.
            results = await asyncio.gather(
                read(approver, after=start),
                read(approver, newestFirst=True),
                team.read("auditTrail { nodes { summary } }"),
                return_exceptions=True,
            )
            for result in results:
                with refused("unavailable", "stalled"):
                    raise result
            assert hook.requests == []

        assert (await read(approver, after=start))[0] == [STALLS, "Quick"]
        assert [(await socket.next())["summary"] for _ in range(2)] == [STALLS, "Quick"]
        assert [event["summary"] for event in await hook.events(2)] == [STALLS, "Quick"]


async def test_a_stalled_commit_and_its_readers_hold_up_no_writer(hub, team, agent, approver):
    item = await agent.ask()
    async with stalled_commit(hub, await team.agent()):
        await agent.ask()
        reading = asyncio.ensure_future(read(approver, waitSeconds=60))

        await approver.answer(item)
        await agent.redeem(item)

        assert not reading.done()
    assert (await reading)[0]


async def test_callers_read_their_own_events_at_once_and_a_follower_misses_none(hub):
    teams = [await hub.team() for _ in range(6)]
    follower = await hub.person()
    for team in teams:
        await team.grant("approver", follower)
    _, cursor = await read(follower)

    async def write(number, team):
        agent, own = await team.agent(), None
        for count in range(25):
            await notice(agent, title := f"Notice {number} {count}")
            summaries, own = await read(agent, after=own)
            assert title in summaries

    writing, seen = asyncio.gather(*(write(*each) for each in enumerate(teams))), []
    while True:
        done = writing.done()
        summaries, cursor = await read(follower, after=cursor, first=200)
        seen += [summary for summary in summaries if summary.startswith("Notice")]
        if done and not summaries:
            break
    await writing
    assert len(seen) == len(set(seen)) == 6 * 25


async def test_a_process_killed_between_its_commit_and_its_notify_loses_no_wake_up(database):
    async with serving(database) as hub, Proxy(database) as proxy, hub.sql() as sql:
        team = await hub.team()
        agent, person = await team.agent(), await team.person()
        item = await agent.ask()
        # Its own poll never comes, and what it would send is known by its prefix.
        options = {"HUB_DATABASE_URL": proxy.url, "timings": {"notification_poll": 600}}
        async with serving(database, **options) as doomed, person.badges() as badges:
            await badges.until(count=1)
            waiters = await hub.waiting(agent.outcome(item, wait=60), turns.claim(agent, waitSeconds=60))
            proxy.withhold = b"from-"

            await person.on(doomed).answer(item)
            turn = await turns.park(agent.on(doomed), "other")  # This makes no event.
            await eventually(lambda: asyncio.sleep(0, proxy.silent))
            await doomed.kill()

            outcome, claim = await waiters
            assert (outcome, claim["turn"]["id"]) == ("APPROVED", turn["id"])
            await badges.until(count=0)
            await eventually(lambda: sql.fetchval("SELECT count(*) = 0 FROM pending_notifications"))
            await doomed.start()
