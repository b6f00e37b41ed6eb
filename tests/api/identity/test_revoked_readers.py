"""Nothing that happens after a revocation is acknowledged reaches that credential."""

import asyncio

import pytest
from websockets.exceptions import ConnectionClosed

from holdhub.db.core import locks
from holdhub.db.core.credential_checks import TRUST_SECONDS
from tests.harness import PROTOCOLS, pending, refused, sessions_blocked_by, timed_out, turns


async def revoke_unannounced(hub, caller):
    """As if the notification were lost, so that only the check of each result stands in the way."""
    async with hub.sql() as sql:
        await sql.execute("DELETE FROM credentials WHERE actor_id = $1", caller.id)
    await asyncio.sleep(TRUST_SECONDS)  # A revocation is acknowledged after this long.


async def waiting(hub, *calls):
    waiters = await hub.waiting(*calls)
    await asyncio.sleep(0.3)  # A new wait has one more check of its own, which would hide a missing one.
    return waiters


@pytest.mark.parametrize("server", ["same", "other"])
async def test_a_rotated_token_does_not_get_the_answer(hub, twin, agent, approver, server):
    item = await agent.ask()
    waiter = await hub.waiting((agent.on(twin) if server == "other" else agent).outcome(item, wait=60))

    await timed_out(hub.operator.call("rotateAgentToken", "token", agentId=agent.id), TRUST_SECONDS)
    await approver.answer(item)

    with refused("unauthenticated"):
        await waiter


@pytest.mark.parametrize("wait", ["item", "verdict", "events", "turn", "mcp"])
async def test_no_wait_of_an_agent_outlives_its_token(hub, agent, approver, wait):
    turn = await turns.park(agent, "chat", "May I?")
    item, cursor = turn["items"][0]["id"], await agent.newest_cursor()
    calls = {
        "item": lambda: agent.outcome(item, wait=60),
        "verdict": lambda: agent.verdict("chat", wait=60),
        "events": lambda: agent.call("events", "nodes { summary }", after=cursor, waitSeconds=60),
        "turn": lambda: turns.claim(agent, waitSeconds=60),
        "mcp": lambda: wait_over_mcp(agent, item),
    }
    waiter = await waiting(hub, calls[wait]())

    await revoke_unannounced(hub, agent)
    await approver.answer(item)

    if wait == "mcp":
        assert (await waiter)["code"] == "unauthenticated"
    else:
        with refused("unauthenticated"):
            await waiter
    [listed] = await turns.listed(hub.operator, agent)
    assert (listed["running"], listed["attempt"]) == (False, 0)


async def wait_over_mcp(agent, item):
    call = {"name": "wait_for_answer", "arguments": {"item_id": item, "wait_seconds": 30}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    reply = await agent.http.post(
        "/mcp", json=message, headers={"accept": "application/json, text/event-stream"}
    )
    return reply.json()["result"]["structuredContent"]


@pytest.mark.parametrize("path", ["/v1/action-items", "/v1/action-items/count"])
async def test_a_plain_long_poll_does_not_outlive_its_token(hub, agent, approver, path):
    revision = (await approver.http.get(path)).json()["revision"]
    waiter = await waiting(hub, approver.http.get(path, params={"since": revision, "wait": 60}))

    await revoke_unannounced(hub, approver)
    await agent.ask()

    assert (await waiter).status_code == 401


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("field", ["badgeChanged", "itemChanged", "holdsChanged", "eventAdded"])
async def test_a_subscription_closes_without_another_message(hub, agent, approver, manager, field, protocol):
    item = await agent.ask(roles=["approver", "admin"])
    select, arguments = {
        "badgeChanged": ("count", {}),
        "itemChanged": ("open", {"id": item}),
        "holdsChanged": ("id", {}),
        "eventAdded": ("kind", {"after": await approver.newest_cursor()}),
    }[field]
    await agent.ask()
    async with approver.subscribe(field, select, protocol=protocol, **arguments) as socket:
        await socket.next()
        await asyncio.sleep(0.3)  # Past the check of a new socket.

        await revoke_unannounced(hub, approver)
        await manager.answer(item)
        await manager.pause(agent)

        with pytest.raises(ConnectionClosed) as closed:
            await socket.receive()
    assert closed.value.rcvd.code == 4403


async def test_a_request_that_was_held_up_writes_nothing(hub, team, agent, approver):
    item = await agent.ask()
    async with hub.sql() as sql, sql.transaction():
        await sql.execute("SELECT FROM holds WHERE id = $1 FOR UPDATE", await agent.hold_of(item))
        answering = await pending(approver.answer(item), until=lambda: sessions_blocked_by(sql))

        await revoke_unannounced(hub, approver)

    with refused("unauthenticated"):
        await answering
    assert await agent.outcome(item) is None


async def test_a_raise_that_was_held_up_writes_nothing(hub, team, agent, approver):
    async with hub.sql() as sql, sql.transaction():
        key = await sql.fetchval("SELECT workspace_id FROM agents WHERE id = $1", agent.id)
        await sql.execute("SELECT pg_advisory_xact_lock($1)", locks.cap(key).key)
        raising = await pending(agent.ask(), until=lambda: sessions_blocked_by(sql))

        await revoke_unannounced(hub, agent)

    with refused("unauthenticated"):
        await raising
    assert await approver.queue() == []


async def test_a_later_mutation_of_the_same_request_does_not_redeem(hub, agent, approver):
    item = await agent.ask()
    both = "mutation($id: ID!) { claimTurn(waitSeconds: 60) { lease } redeemApproval(itemId: $id) { id } }"
    await approver.answer(item)
    request = await hub.waiting(agent.post(both, id=item))

    rotated = await hub.operator.call("rotateAgentToken", "token", agentId=agent.id)

    assert (await request).status_code == 401
    assert await hub.client(rotated["token"]).redeem(item)
