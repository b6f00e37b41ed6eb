"""A pause or a stop with an idempotency key is taken once."""

import pytest

from tests.harness import race, refused


async def test_retries_on_any_server_get_one_hold_and_one_event(twin, agent, manager):
    tries = [
        each.pause(agent, idempotencyKey="k", expiresInSeconds=600)
        for each in [manager, manager.on(twin)] * 5
    ]
    holds, refusals = await race(tries)

    assert not refusals
    assert set(holds) == await manager.holds() == {holds[0]}
    events = await manager.call("events", "nodes { kind }", newestFirst=True)
    assert [event["kind"] for event in events["nodes"]].count("hold.taken") == 1


async def test_a_late_retry_does_not_pause_again_what_was_released(agent, manager):
    hold = await manager.pause(agent, idempotencyKey="k")
    await manager.release(hold)

    given = {"scope": "AGENT", "agentId": agent.id, "strength": "SUSPENDED", "reason": "Looking into it"}
    again = await manager.call("takeHold", "id releasedAt", input=given | {"idempotencyKey": "k"})
    assert again["id"] == hold
    assert again["releasedAt"]
    assert await agent.verdict() == "PROCEED"


async def test_a_key_belongs_to_one_person(team, agent, manager):
    colleague = await team.person("admin")
    holds = {await each.pause(agent, idempotencyKey="k") for each in (manager, colleague)}
    assert len(holds) == 2


@pytest.mark.parametrize(
    ("changed", "fields"),
    [
        ({"strength": "STOPPED"}, ["strength"]),
        ({"reason": "Another"}, ["reason"]),
        ({"expiresInSeconds": 61}, ["expiresInSeconds"]),
        ({"expiresInSeconds": None}, ["expiresInSeconds"]),
        ({"session": "two"}, ["session"]),
        ({"scope": "AGENT", "session": None}, ["scope", "session"]),
    ],
)
async def test_a_key_with_other_content_is_refused_by_name(agent, manager, changed, fields):
    given = {
        "scope": "SESSION",
        "agentId": agent.id,
        "session": "one",
        "expiresInSeconds": 60,
        "idempotencyKey": "k",
    }
    hold = await manager.hold(**given)
    with refused("conflict", fields[0]) as refusal:
        await manager.hold(**given | changed)
    assert refusal.value.extensions["fields"] == fields
    assert await manager.holds() == {hold}


async def test_one_key_that_races_for_several_agents_holds_one(team, manager):
    agents = [await team.agent() for _ in range(6)]
    holds, refusals = await race([manager.pause(agent, idempotencyKey="k") for agent in agents])

    assert {*holds} == await manager.holds()
    assert [refusal.code for refusal in refusals] == ["conflict"] * 5


async def test_a_name_that_means_several_sessions_is_held_once_each(agent, manager):
    for session in ("Run", "RUN"):
        await agent.ask(session=session)
    given = {"agentId": agent.id, "session": "run", "idempotencyKey": "k"}

    assert await manager.hold("SESSION", **given) == await manager.hold("SESSION", **given)
    assert len(await manager.holds()) == 2


async def test_a_retry_needs_the_authority_too(team, agent, manager):
    await team.grant("approver", manager)
    await manager.pause(agent, idempotencyKey="k")
    await team.revoke("admin", manager)
    with refused("forbidden"):
        await manager.pause(agent, idempotencyKey="k")


async def test_a_key_stays_used_after_leaving_its_workspace(hub, team, agent, manager):
    other = await hub.team()
    await other.grant("admin", manager)
    await manager.pause(agent, idempotencyKey="k")
    await team.revoke("admin", manager)
    with refused("conflict", "workspace"):
        await manager.pause(await other.agent(), idempotencyKey="k")
