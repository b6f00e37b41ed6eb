"""Changes that reach many rows: no commit does more than a batch, and one that is cut short is finished."""

import asyncio
from contextlib import asynccontextmanager

import httpx
import pytest

from tests.harness import eventually, pending, refused, serving, sessions_blocked_by
from tests.harness.turns import park

MANY, BATCH = 230, 100
NO_CAPS = {"HUB_INBOX_ACTION_PER_AGENT": 0, "HUB_INBOX_ACTION_PER_PROJECT": 0}
APPROVE = """
    WITH released AS (
        UPDATE holds SET released_at = now(), released_by = $2, release_cause = 'ANSWERED'
        WHERE id IN (SELECT hold_id FROM items WHERE id = ANY($1))
    )
    INSERT INTO answers (workspace_id, item_id, outcome)
    SELECT workspace_id, id, 'APPROVED' FROM items WHERE id = ANY($1)
"""
COMMITS = """
    SELECT count(*) FROM events WHERE kind = $1 AND $2 IN (actor_id, subject_id)
    GROUP BY xmin::text ORDER BY min(position)
"""


@pytest.fixture(scope="module")
async def hub(postgres):
    async with serving(await postgres.create_database(), **NO_CAPS) as hub:
        yield hub


async def raise_many(agent, **fields):
    """With turns, which is the quickest way. Batches take the items in about this order."""
    turns = [
        await agent.call(
            "parkTurn",
            "items { id }",
            input={"session": f"chat-{n}", "state": "", "items": [{"title": "May I?", **fields}] * count},
        )
        for n, count in enumerate([BATCH, BATCH, MANY - 2 * BATCH])
    ]
    return [item["id"] for turn in turns for item in turn["items"]]


async def approve_many(hub, agent, approver):
    items = await raise_many(agent)
    async with hub.sql() as sql:
        await sql.execute(APPROVE, items, approver.id)
    return items


async def assert_in_batches(hub, kind, actor, total=MANY, most=BATCH):
    """So many events of this kind are by or about the actor, and no commit wrote over a batch of them."""
    async with hub.sql() as sql:
        commits = [count for [count] in await sql.fetch(COMMITS, kind, actor.id)]
    assert sum(commits) == total
    assert max(commits) <= most


@asynccontextmanager
async def stuck_at(hub, item, call):
    """Starts the call, and keeps it waiting for this item's hold during the block."""
    async with hub.sql() as sql, sql.transaction():
        await sql.execute(
            "SELECT FROM holds WHERE id = (SELECT hold_id FROM items WHERE id = $1) FOR SHARE", item
        )
        yield await pending(call, until=lambda: sessions_blocked_by(sql))


async def test_archiving_dismisses_and_revokes_in_batches(hub, team, agent, approver):
    spent, *unspent = await approve_many(hub, agent, approver)
    await agent.redeem(spent)
    await raise_many(agent)

    await team.manage("archiveWorkspace")

    await assert_in_batches(hub, "item.settled", agent)
    await assert_in_batches(hub, "item.revoked", agent, len(unspent))
    assert await agent.raised() == []


async def test_nothing_is_answered_or_redeemed_from_archivings_first_commit(hub, team, agent, approver):
    await approver.answer(approved := await agent.ask())
    items = await raise_many(agent)

    async with stuck_at(hub, items[BATCH + 50], team.manage("archiveWorkspace")) as archiving:
        with refused("forbidden"):
            await approver.answer(items[-1])
        with refused("stopped"):
            await agent.redeem(approved)

    await archiving
    with refused("already_answered"):
        await approver.answer(items[-1])


@pytest.mark.parametrize("finished_by", ["archiveWorkspace", "restoreWorkspace", "the server"])
async def test_archiving_that_was_killed_midway_is_finished(database, finished_by):
    async with serving(database, **NO_CAPS) as hub, hub.sql() as sql:
        team, first = await hub.team(), await hub.person(operator=True)
        agent, approver = await team.agent(), await team.person()
        last = max(await approve_many(hub, agent, approver))

        async with stuck_at(hub, last, first.call("archiveWorkspace", workspace=team.slug)) as archiving:
            await hub.kill()
            with pytest.raises(httpx.TransportError):
                await archiving
        assert 0 < await sql.fetchval("SELECT count(*) FROM grants") < MANY
        later = "-1 hour" if finished_by == "the server" else "1 hour"
        await sql.execute(f"UPDATE cleanups SET abandoned_at = now() + '{later}'")
        await hub.start()

        if finished_by == "the server":
            await eventually(lambda: sql.fetchval("SELECT count(*) = 0 FROM cleanups"))
        else:
            await team.manage(finished_by)

        await assert_in_batches(hub, "item.revoked", first)
        await team.manage("restoreWorkspace")
        with refused("conflict", "archived"):
            await agent.redeem(last)
        await approver.answer(fresh := await agent.ask())
        assert await agent.redeem(fresh)


async def test_archiving_that_races_with_restoring_revokes_nothing_newer(hub, team, agent, approver):
    last = max(await approve_many(hub, agent, approver))

    async with stuck_at(hub, last, team.manage("archiveWorkspace")) as archiving:
        restoring = asyncio.create_task(team.manage("restoreWorkspace"))
    await restoring
    await approver.answer(fresh := await agent.ask())
    await archiving

    await assert_in_batches(hub, "item.revoked", agent)
    assert await agent.redeem(fresh)


async def test_revoking_an_agent_ends_its_items_and_turns_in_batches(hub, agent, manager):
    await raise_many(agent)
    await asyncio.gather(*(park(agent) for _ in range(BATCH)))
    await manager.pause(agent)

    await manager.call("revokeAgent", agentId=agent.id)

    await assert_in_batches(hub, "item.settled", agent)
    await assert_in_batches(hub, "hold.released", agent, 1)
    async with hub.sql() as sql:
        commits = await sql.fetch(
            "SELECT count(finished_at) FROM turns WHERE agent_id = $1 GROUP BY xmin::text", agent.id
        )
    assert sorted(count for [count] in commits) == [3, BATCH]


async def test_a_revoked_agent_is_refused_at_once_and_a_repeated_call_returns_when_all_is_done(
    hub, agent, approver, manager
):
    items = await raise_many(agent)

    async with stuck_at(hub, items[-1], manager.call("revokeAgent", agentId=agent.id)) as revoking:
        with refused("unauthenticated"):
            await agent.verdict()
        revoking.cancel()

    with refused("not_found"):
        await manager.call("revokeAgent", agentId=agent.id)
    assert await approver.badge() == 0


async def test_all_of_an_agents_items_are_dismissed_in_batches(hub, agent, manager):
    items = await raise_many(agent)

    async with stuck_at(
        hub, items[0], manager.call("dismissAllFrom", "count", agentId=agent.id)
    ) as dismissing:
        later = await agent.ask()

    assert await dismissing == {"count": MANY}
    await assert_in_batches(hub, "item.settled", agent)
    assert await agent.raised() == [later]


async def test_items_that_fall_due_together_expire_in_batches(hub, agent, approver):
    await raise_many(agent)
    async with hub.sql() as sql:
        await sql.execute("UPDATE holds SET expires_at = now() WHERE agent_id = $1", agent.id)

    await agent.outcome(await agent.ask(expiresInSeconds=1), wait=20)

    async def all_expired():
        return not await approver.badge()

    await eventually(all_expired)
    await assert_in_batches(hub, "item.settled", agent, MANY + 1)


async def test_disabling_a_person_withdraws_votes_and_roles_in_batches(hub, team, agent, approver):
    items = await raise_many(agent, approvalsRequired=2)
    for _ in range(11):
        await (await hub.team()).grant("approver", approver)
    async with hub.sql() as sql:
        await sql.execute(
            "INSERT INTO votes SELECT workspace_id, id, $2 FROM items WHERE id = ANY($1)", items, approver.id
        )

    async with stuck_at(hub, items[0], hub.operator.call("disablePerson", personId=approver.id)) as disabling:
        with refused("unauthenticated"):
            await approver.badge()
    await disabling

    await assert_in_batches(hub, "item.voted", agent)
    await assert_in_batches(hub, "role.revoked", approver, 12, most=10)
    await assert_in_batches(hub, "person.disabled", approver, 1)
    assert await (await team.person()).answer(items[0]) is None


@pytest.mark.parametrize("how", ["disablePerson", "removeMember"])
async def test_what_an_operator_issued_ends_in_batches(hub, team, approver, how):
    leaver, remover = await hub.people(2, operator=True)
    token = (await leaver.call("issueToken", "token", personId=remover.id))["token"]
    await leaver.call("createInvitation", workspace=team.slug, roles=["approver"])
    async with hub.sql() as sql:
        await sql.execute(
            """
            INSERT INTO credentials
                (id, actor_id, kind, secret_hash, label, created_by, expires_at, delegated)
            SELECT gen_random_uuid(), $2, kind, uuid_send(gen_random_uuid()), label, $1, expires_at, true
            FROM credentials, generate_series(1, 1100) WHERE created_by = $1 AND delegated
        """,
            leaver.id,
            approver.id,
        )
        await sql.execute(
            """
            INSERT INTO invitations (workspace_id, id, code_hash, created_by, expires_at)
            SELECT workspace_id, gen_random_uuid(), uuid_send(gen_random_uuid()), $1, expires_at
            FROM invitations, generate_series(2, $2) WHERE created_by = $1
        """,
            leaver.id,
            MANY,
        )
    acting, where = hub.client(token), {} if how == "disablePerson" else {"workspace": "platform"}

    await acting.call(how, personId=leaver.id, **where)

    await assert_in_batches(hub, "token.revoked", remover, 1101, most=501)
    await assert_in_batches(hub, "invitation.revoked", remover, most=BATCH + 1)
    with refused("unauthenticated"):
        await acting.badge()
