"""What claiming, parking and finishing cost, however many turns wait."""

import asyncio
from contextlib import asynccontextmanager
from uuid import UUID, uuid4

import pytest

from holdhub.db.core import locks
from holdhub.db.core.statements import Statement
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.turns import leases
from tests.harness import Proxy, pending, serving, sessions_blocked_by
from tests.harness.plans import stop_autovacuum
from tests.harness.turns import claim, finish, park

WAITING, FEW = 1000, 40
READ = Statement("""
    SELECT sum(pg_stat_get_xact_tuples_returned(oid))::int FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relname LIKE 'turns%'
""")
AS_BEHIND_A_POOLER = Statement("""
    SELECT set_config('enable_seqscan', 'on', true), set_config('plan_cache_mode', 'force_custom_plan', true)
""")
# With no marks, as an earlier release left them.
INSERT = """
    INSERT INTO turns (workspace_id, id, agent_id, session, queue, serial_key, state, item_ids, attempt)
    SELECT workspace_id, gen_random_uuid(), id, format($2, n), $3, format($4, n), '', '{}', 0
    FROM agents, generate_series(1, $5) AS n WHERE id = $1
"""
MARKED = "SELECT count(behind_in_key) FROM turns WHERE agent_id = $1 AND session LIKE $2"
KEY_LOCK = "20, hashtext($1)"  # Of an agent's id, followed by a serial key.


class Counting:
    """Stands in for an operation's `db`, and counts the rows that it reads of `turns` and its indexes."""

    def __init__(self, db, pooled):
        self._db, self._pooled, self.rows = db, pooled, 0

    @asynccontextmanager
    async def transaction(self):
        async with self._db.transaction() as tx:
            if self._pooled:
                await tx.run(AS_BEHIND_A_POOLER)
            before = await tx.value(READ)
            yield tx
            self.rows += await tx.value(READ) - before


async def scope_of(sql, agent):
    return AgentScope(
        await sql.fetchval("SELECT workspace_id FROM agents WHERE id = $1", agent.id), UUID(agent.id)
    )


async def lock_caps(sql, agent):
    cap = locks.cap((await scope_of(sql, agent)).workspace_id)
    await sql.execute("SELECT pg_advisory_xact_lock($1)", cap.key)


@pytest.mark.parametrize("analyzed", ["when empty", "when all had finished", "just now"])
async def test_a_claim_reads_a_few_rows_however_many_turns_wait(database, analyzed):
    async with serving(database) as hub, hub.sql() as sql:
        team = await hub.team()
        agent = await team.agent()
        await stop_autovacuum(sql)
        if analyzed == "when all had finished":
            await sql.execute(INSERT, agent.id, "chat", "default", "busy", WAITING)
            await sql.execute("UPDATE turns SET finished_at = now()")
        await sql.execute("VACUUM ANALYZE")
        await park(agent, serialKey="busy")
        await claim(agent)
        await sql.execute(INSERT, agent.id, "own-%s", "default", "busy", WAITING)
        await sql.execute(INSERT, agent.id, "paused", "default", "own-%s", WAITING)
        await sql.execute(INSERT, agent.id, "asking", "default", "asking", WAITING)
        await sql.execute(INSERT, agent.id, "mail-%s", "mail", "mail-%s", WAITING)
        await hub.operator.hold("SESSION", agentId=agent.id, session="paused")
        await agent.ask(session="asking")
        assert await claim(agent) is None  # This one marks them.
        for n in range(10):  # One at a time: a park that finds its key locked leaves the mark to a claim.
            await park(agent, f"later-{n}", serialKey="busy")
        assert await sql.fetchval(MARKED, agent.id, "later-%") == 10
        assert await claim(agent) is None  # And this one drops their dead entries from the index.
        if analyzed == "just now":
            await sql.execute("ANALYZE")
        scope = await scope_of(sql, agent)

        for pooled in (False, True):
            ready = await park(agent, f"ready-{pooled}")
            db = Counting(hub.db, pooled)

            assert str((await leases._claim_now(db, scope, "default", 60)).turn.id) == ready["id"]
            assert await leases._claim_now(db, scope, "default", 60) is None
            assert db.rows < FEW


async def test_a_turn_parked_while_its_key_is_locked_waits_in_line_and_is_marked_by_a_claim(hub, agent):
    await park(agent, serialKey="busy")
    running = await claim(agent)

    async with hub.sql() as sql:
        async with sql.transaction():
            await sql.execute(f"SELECT pg_advisory_xact_lock({KEY_LOCK})", f"{agent.id}busy")
            later = await park(agent, "later", serialKey="busy")
        assert await sql.fetchval(MARKED, agent.id, "later") == 0

        assert await claim(agent) is None
        assert await sql.fetchval(MARKED, agent.id, "later") == 1

    await finish(agent, running)
    assert (await claim(agent))["turn"]["id"] == later["id"]


async def test_a_park_that_waits_for_the_caps_lock_leaves_its_key_free_for_others(hub, agent):
    async with hub.sql() as sql, sql.transaction():
        await lock_caps(sql, agent)
        parked = await pending(park(agent, serialKey="busy"), until=lambda: sessions_blocked_by(sql))

        assert await sql.fetchval(f"SELECT pg_try_advisory_xact_lock({KEY_LOCK})", f"{agent.id}busy")

    await parked


@pytest.mark.parametrize("session", ["chat", "chat-%s"], ids=["one session", "a session each"])
async def test_working_through_one_key_rewrites_only_the_next_turns(hub, agent, approver, session):
    versions = "SELECT id, xmin::text FROM turns WHERE agent_id = $1"
    async with hub.sql() as sql:
        await park(agent, "first", serialKey="one")
        first = await claim(agent)
        await sql.execute(INSERT, agent.id, session, "default", "one", 300)
        assert await claim(agent) is None
        before = set(await sql.fetch(versions, agent.id))

        await finish(agent, first)
        second = await claim(agent)
        asking = await park(agent, second["turn"]["session"], "May I?", lease=second["lease"])
        third = await claim(agent)
        await approver.answer(asking["items"][0]["id"])
        await finish(agent, third or await claim(agent))

        assert len(set(await sql.fetch(versions, agent.id)) - before) <= 5


async def test_idle_workers_do_not_each_run_a_claim(database):
    async with Proxy(database) as proxy, serving(database, HUB_DATABASE_URL=proxy.url) as hub:
        agent = await (await hub.team()).agent()
        workers = [asyncio.create_task(claim(agent, waitSeconds=60)) for _ in range(30)]
        everyone = await hub.waiting(*workers)
        costs = []
        for n in range(4):
            before = proxy.statements
            await park(agent, f"chat-{n}")
            _, workers = await asyncio.wait(workers, return_when=asyncio.FIRST_COMPLETED)
            still_waiting = await hub.waiting(*workers)
            costs.append(proxy.statements - before)
            still_waiting.add_done_callback(lambda future: future.exception())
        await hub.stop()

        assert len(list(filter(None, await everyone))) == 4
        assert min(costs) < 2 * len(workers)  # A claim that finds nothing takes four.


async def test_a_long_state_is_read_only_for_a_query_that_selects_it(database):
    state = "".join(f"{uuid4()} \0 日本語" for _ in range(10_000))
    async with Proxy(database) as proxy, serving(database, HUB_DATABASE_URL=proxy.url) as hub:
        agent = await (await hub.team()).agent()
        given = {"session": "chat", "state": state, "idempotencyKey": "k"}
        before = proxy.bytes_read

        assert await agent.call("parkTurn", "id", input=given) == await agent.call(
            "parkTurn", "id", input=given
        )
        lease = (await agent.call("claimTurn", "lease"))["lease"]
        await agent.call("renewClaim", "turn { id }", lease=lease)
        await agent.call("finishTurn", "id", lease=lease)

        assert proxy.bytes_read - before < len(state) / 4
        assert await agent.call("finishTurn", "state", lease=lease) == {"state": state}


@pytest.mark.parametrize("again", [False, True], ids=["new", "parked again"])
async def test_a_long_state_is_written_before_the_caps_lock_is_taken(hub, agent, again):
    state = "".join(str(uuid4()) for _ in range(10_000))
    await park(agent, "chat")
    lease = (await claim(agent))["lease"] if again else None
    has_written = """
        SELECT count(*) FROM pg_locks JOIN pg_class ON relation = reltoastrelid
        WHERE relname = 'turns' AND mode = 'RowExclusiveLock'
          AND pg_backend_pid() = ANY(pg_blocking_pids(pid))
    """

    async with hub.sql() as sql, sql.transaction():
        await lock_caps(sql, agent)
        parked = await pending(
            park(agent, state=state, queue="long", lease=lease), until=lambda: sessions_blocked_by(sql)
        )
        assert await sql.fetchval(has_written)

    turn = await parked
    assert (await claim(agent, queue="long"))["turn"] == turn | {"attempt": 1, "state": state}
