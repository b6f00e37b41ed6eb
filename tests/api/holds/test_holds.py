"""Pauses, stops, and the verdicts that they add up to."""

import asyncio
import random
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import product
from uuid import uuid4

import pytest

from tests.harness import PROTOCOLS, eventually, own_hub, race, refused, unique

SCOPES = ("PLATFORM", "WORKSPACE", "AGENT", "SESSION")
STRENGTHS = ("STOPPED", "SUSPENDED")
AUTHORITIES = ("APPROVALS_ANSWER", "AGENTS_INHIBIT", "WORKSPACES_INHIBIT", "WORKSPACES_MANAGE")
SECRET = "Pay the ransom?"

hub, twin = own_hub.hub, own_hub.twin


@pytest.fixture(autouse=True)
async def free_platform(hub):
    yield
    for hold in await hub.operator.call("holds", "id scope"):
        if hold["scope"] == "PLATFORM":
            await hub.operator.release(hold["id"])


def over(scope, team, agent, session="run"):
    """The fields that aim a hold of this scope at a session."""
    fields = {
        "PLATFORM": {},
        "WORKSPACE": {"workspace": team.slug},
        "AGENT": {"agentId": agent.id},
        "SESSION": {"agentId": agent.id, "session": session},
    }
    return {"scope": scope, **fields[scope]}


async def approved(agent, approver, **fields):
    item = await agent.ask(**fields)
    await approver.answer(item)
    return item


# Taking and releasing


@pytest.mark.parametrize("scope", SCOPES)
async def test_a_hold_reads_as_it_was_taken(hub, team, agent, scope):
    given = {**over(scope, team, agent), "strength": "STOPPED", "reason": "Возвраты идут по кругу"}
    select = """scope strength reason workspace { slug } agent { id } session heldBy { id }
                forItem expiresAt releasedAt releasedBy { id } releaseText"""

    hold = await hub.operator.call("takeHold", select, input=given)

    assert hold == {
        "scope": scope,
        "strength": "STOPPED",
        "reason": "Возвраты идут по кругу",
        "workspace": None if scope == "PLATFORM" else {"slug": team.slug},
        "agent": {"id": agent.id} if "agentId" in given else None,
        "session": given.get("session"),
        "heldBy": {"id": hub.operator.id},
        "forItem": False,
        **dict.fromkeys(["expiresAt", "releasedAt", "releasedBy", "releaseText"]),
    }
    assert await agent.call("verdict", f"holds {{ {select} }}", session="run") == {"holds": [hold]}


async def test_a_release_is_recorded_once(hub, agent, manager):
    hold, select = await hub.operator.pause(agent), "releasedAt releasedBy { id } releaseText"

    released = await manager.release(hold, select, text="Mended")

    assert released["releasedAt"]
    assert (released["releasedBy"], released["releaseText"]) == ({"id": manager.id}, "Mended")
    assert await hub.operator.release(hold, select, text="Me too") == released


async def test_a_session_stays_held_until_its_last_hold_is_released(agent, manager):
    first, second = await manager.pause(agent), await manager.pause(agent)
    assert first != second

    await manager.release(first)
    assert await agent.verdict("run") == "SUSPENDED"

    await manager.release(second)
    assert await agent.verdict("run") == "PROCEED"


async def test_an_answer_does_not_lift_a_pause_nor_a_release_settle_an_item(team, agent, approver, manager):
    item = await agent.ask(session="run")
    await manager.release(await manager.hold(**over("SESSION", team, agent)))
    assert (await agent.outcome(item), await agent.verdict("run")) == (None, "SUSPENDED")

    hold = await manager.hold(**over("SESSION", team, agent))
    await approver.answer(item)

    assert await agent.item(item, "verdict { kind holds { id } }") == {
        "verdict": {"kind": "SUSPENDED", "holds": [{"id": hold}]}
    }


@pytest.mark.parametrize("seed", range(2))
async def test_verdicts_agree_with_a_model(hub, seed):
    chance, operator = random.Random(seed), hub.operator
    first, second = await hub.team(), await hub.team()
    agents = [(team, await team.agent()) for team in (first, first, second)]
    # The model: each hold has a strength and a path, and covers the sessions whose paths begin with it.
    model = {}

    async def take(team, agent, session):
        [depth], [strength] = chance.choices(range(4), [1, 2, 3, 4]), chance.choices(STRENGTHS, [1, 2])
        hold = await operator.hold(**over(SCOPES[depth], team, agent, session), strength=strength)
        model[hold] = strength, (team, agent, session)[:depth]

    async def ask(team, agent, session):
        if strengths((team, agent, session)).count("STOPPED"):
            with refused("stopped"):
                await agent.ask(session=session)
        else:
            item = await agent.ask(session=session, roles=["admin"])
            model[await agent.hold_of(item)] = "SUSPENDED", (team, agent, session)

    async def release(*_):
        if model:
            hold = chance.choice(list(model))
            await operator.release(hold)
            del model[hold]

    def covering(path):
        return {hold for hold, (_, start) in model.items() if path[: len(start)] == start}

    def strengths(path):
        return sorted((model[hold][0] for hold in covering(path)), key=STRENGTHS.index)

    async def check(team, agent, session):
        verdict = await agent.call("verdict", "kind holds { id strength }", session=session)
        path = team, agent, session
        assert verdict["kind"] == [*strengths(path), "PROCEED"][0]
        assert [hold["strength"] for hold in verdict["holds"]] == strengths(path)
        assert {hold["id"] for hold in verdict["holds"]} == covering(path)

    for step in chance.choices([take, ask, release], [4, 2, 5], k=30):
        await step(*chance.choice(agents), chance.choice("ab"))
        await asyncio.gather(*(check(*who, session) for who, session in product(agents, ["a", "b", None])))


async def test_a_hold_on_the_platforms_workspace_is_no_hold_on_the_platform(hub, agent):
    hold = await hub.operator.hold("WORKSPACE", "STOPPED", workspace="platform")

    assert await agent.verdict() == "PROCEED"
    assert await agent.holds() == set()
    await hub.operator.release(hold)


async def test_revoking_an_agent_releases_its_holds(team, agent, manager):
    wider = await manager.hold(**over("WORKSPACE", team, agent))
    await manager.stop(agent)
    await manager.hold(**over("SESSION", team, agent))

    await manager.call("revokeAgent", agentId=agent.id)

    assert await manager.holds() == {wider}


# What a hold refuses


@pytest.mark.parametrize("scope", SCOPES)
async def test_a_stop_refuses_new_work_and_says_why(hub, team, agent, approver, scope):
    granted = await approved(agent, approver, session="run")
    waiting = await agent.ask(session="run", idempotencyKey="key")
    hold = await hub.operator.hold(**over(scope, team, agent), strength="STOPPED", reason="It loops")

    results, refusals = await race(
        [
            agent.ask(session="run"),
            agent.ask(session="run", idempotencyKey="key"),
            agent.redeem(granted),
            agent.call("parkTurn", input={"session": "run", "state": ""}),
        ]
    )

    assert not results
    assert {(no.code, no.extensions["retryable"], "It loops" in no.message) for no in refusals} == {
        ("stopped", False, True)
    }
    assert await approver.queue() == [waiting]
    await hub.operator.release(hold)
    assert await agent.ask(session="run", idempotencyKey="key") == waiting
    assert await agent.redeem(granted)


async def test_a_stop_refuses_notices_and_a_pause_does_not(agent, manager):
    await manager.pause(agent)
    assert await agent.call("postNotice", "summary", title="Paused") == {"summary": "Paused"}

    await manager.stop(agent)
    with refused("stopped"):
        await agent.call("postNotice", title="Stopped")


async def test_a_paused_agent_may_still_ask(agent, approver, manager):
    await manager.pause(agent)
    item = await agent.ask()
    assert await approver.queue() == [item]


async def test_a_stopped_agents_items_can_still_be_answered(agent, approver, manager):
    item = await agent.ask()
    await manager.stop(agent)

    await approver.answer(item, "DENY")

    assert await agent.outcome(item) == "DENIED"


async def test_a_stopped_session_leaves_the_agents_other_work_alone(team, agent, manager):
    await manager.hold(**over("SESSION", team, agent), strength="STOPPED")

    made = [await agent.ask(session="other"), await agent.ask()]

    assert await agent.raised() == made
    assert await (await team.agent()).ask(session="run")


@pytest.mark.parametrize("scope", SCOPES)
async def test_nothing_of_16_writers_commits_after_a_stop(hub, twin, team, agent, approver, scope):
    busy, acknowledged = asyncio.Event(), asyncio.Event()
    raised, redeemed = set(), set()

    async def succeeds(call, record):
        late = acknowledged.is_set()
        result = await call
        assert not late, "A call that began after the stop succeeded."
        record(result)
        return result

    async def write(agent):
        while True:
            item = await succeeds(agent.ask(session="run"), raised.add)
            await approver.answer(item)
            await succeeds(agent.redeem(item), lambda _, item=item: redeemed.add(item))
            if len(redeemed) >= 16:
                busy.set()

    async def stored():
        page = await agent.call("raisedItems", "nodes { id redeemedAt }", filter={"open": None}, first=200)
        items = page["nodes"]
        return {item["id"] for item in items}, {item["id"] for item in items if item["redeemedAt"]}

    async def stop():
        await busy.wait()
        await hub.operator.hold(**over(scope, team, agent), strength="STOPPED")
        acknowledged.set()
        return await stored()

    writers = [write(agent.on(server)) for server in (hub, twin) * 8]
    [at_the_stop], refusals = await asyncio.wait_for(race([stop(), *writers]), 60)

    assert [refusal.code for refusal in refusals] == ["stopped"] * 16
    assert at_the_stop == await stored() == (raised, redeemed)


@asynccontextmanager
async def writes_held_up(hub):
    """Stall whoever writes an item or an approval. Yields a wait for so many stalled transactions."""

    async def stalled(count):
        waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = $1 AND wait_event_type = 'Lock'"
        async with hub.sql() as sql:
            database = await sql.fetchval("SELECT current_database()")
            await eventually(lambda: sql.fetchval(f"SELECT ({waiting}) >= $2", database, count))

    async with hub.sql() as sql, sql.transaction():
        await sql.execute("LOCK items, grants IN SHARE MODE")
        yield stalled


@pytest.mark.parametrize(("scope", "work"), list(product(SCOPES, ["raise", "redeem"])))
async def test_a_stop_is_not_acknowledged_while_work_is_under_way(hub, team, agent, approver, scope, work):
    item = await approved(agent, approver, session="run")

    async with writes_held_up(hub) as stalled:
        writer = asyncio.create_task(agent.ask(session="run") if work == "raise" else agent.redeem(item))
        await stalled(1)
        stop = asyncio.create_task(hub.operator.hold(**over(scope, team, agent), strength="STOPPED"))
        await stalled(2)
        assert not stop.done()

    assert all(await asyncio.gather(writer, stop))


# Waiting and following


@pytest.mark.parametrize("scope", SCOPES)
async def test_a_release_wakes_a_waiting_verdict(hub, twin, team, agent, scope):
    hold = await hub.operator.hold(**over(scope, team, agent))
    waiter = await hub.waiting(agent.on(twin).verdict("run", wait=60))

    await hub.operator.release(hold)

    assert await waiter == "PROCEED"


async def test_a_verdict_waits_for_every_hold(hub, agent, approver, manager):
    item, hold = await agent.ask(session="run"), await manager.pause(agent)
    waiter = await hub.waiting(agent.verdict("run", wait=60))

    await manager.release(hold)
    waiter = await hub.waiting(waiter)
    await approver.answer(item, "DENY")

    assert await waiter == "PROCEED"


async def test_a_wait_that_runs_out_is_still_suspended(agent, manager):
    await manager.pause(agent)
    assert await agent.verdict(wait=1) == "SUSPENDED"


@pytest.mark.parametrize("scope", SCOPES)
async def test_a_stop_wakes_the_agents_waiting_calls(hub, twin, team, agent, scope):
    item, far = await agent.ask(session="run"), agent.on(twin)
    expected = ["STOPPED", {"open": True, "verdict": {"kind": "STOPPED"}}]

    def waits():
        return far.verdict("run", wait=60), far.item(item, "open verdict { kind }", wait=60)

    waiters = await hub.waiting(*waits())
    async with far.subscribe("itemChanged", "open verdict { kind }", id=item) as changes:
        await changes.until(verdict={"kind": "SUSPENDED"})

        await hub.operator.hold(**over(scope, team, agent), strength="STOPPED")

        assert await changes.next() == expected[1]
    assert await waiters == expected
    assert await asyncio.wait_for(asyncio.gather(*waits()), 20) == expected


async def test_a_pause_does_not_end_the_wait_for_an_answer(hub, agent, approver, manager):
    item = await agent.ask()
    waiter = await hub.waiting(agent.outcome(item, wait=60))

    await manager.pause(agent)
    waiter = await hub.waiting(waiter)
    await approver.answer(item)

    assert await waiter == "APPROVED"


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_verdict_is_followed(hub, twin, agent, approver, protocol):
    async with agent.on(twin).subscribe("verdictChanged", "kind", protocol, session="run") as verdicts:
        assert await verdicts.next() == {"kind": "PROCEED"}
        await agent.ask(session="other")
        item = await agent.ask(session="run")
        assert await verdicts.next() == {"kind": "SUSPENDED"}
        hold = await hub.operator.hold("PLATFORM", "STOPPED")
        assert await verdicts.next() == {"kind": "STOPPED"}
        await hub.operator.release(hold)
        assert await verdicts.next() == {"kind": "SUSPENDED"}
        await approver.answer(item)
        assert await verdicts.next() == {"kind": "PROCEED"}


async def test_only_agents_have_verdicts(manager):
    with refused("forbidden"):
        await manager.verdict()
    async with manager.subscribe("verdictChanged", "kind") as verdicts:
        with refused("forbidden"):
            await verdicts.next()


# Who sees a hold


async def test_holds_are_listed_to_the_workspaces_people_and_the_agents_covered(hub, team, agent, approver):
    other_agent, stranger = await team.agent(), await (await hub.team()).person()
    await agent.ask()
    await hub.operator.release(await hub.operator.stop(agent))
    holds = [await hub.operator.hold(**over(scope, team, agent)) for scope in SCOPES]

    for reader, seen in [(approver, holds), (agent, holds), (other_agent, holds[:2])]:
        here = await team.read("holds { id }", by=reader)
        assert await reader.holds() == {hold["id"] for hold in here["holds"]} == set(seen)
    assert await stranger.holds() == {holds[0]}


async def test_the_list_of_holds_is_followed(hub, twin, agent, approver, manager):
    stranger = await (await hub.team()).person()
    async with AsyncExitStack() as stack:
        ours, theirs = [
            await stack.enter_async_context(person.on(twin).subscribe("holdsChanged", "id"))
            for person in (approver, stranger)
        ]
        assert await ours.next() == await theirs.next() == []

        await agent.ask()
        hold = await manager.pause(agent)
        assert await ours.next() == [{"id": hold}]
        await manager.release(hold)
        assert await ours.next() == []

        hold = await hub.operator.hold("PLATFORM")
        assert await ours.next() == await theirs.next() == [{"id": hold}]


async def test_someone_who_leaves_stops_following_the_workspaces_holds(team, agent, approver, manager):
    hold = await manager.pause(agent)
    async with approver.subscribe("holdsChanged", "id") as holds:
        assert await holds.next() == [{"id": hold}]
        await team.revoke("approver", approver)
        assert await holds.next() == []


# An item's hold


async def test_releasing_an_items_hold_dismisses_it(hub, agent, approver):
    item = await agent.ask(session="run")
    waiter = await hub.waiting(agent.item(item, "answer { outcome by { id } text arguments }", wait=60))
    async with approver.badges() as badges:
        await badges.until(count=1)

        hold = await approver.release(await agent.hold_of(item), "forItem releasedBy { id }", text="Stale")

        await badges.until(count=0)
    assert hold == {"forItem": True, "releasedBy": {"id": approver.id}}
    assert await waiter == {
        "answer": {"outcome": "DISMISSED", "by": {"id": approver.id}, "text": "Stale", "arguments": None}
    }
    assert await agent.verdict("run") == "PROCEED"
    with refused("conflict"):
        await agent.redeem(item)


async def test_a_release_and_an_approval_never_both_win(team, agent):
    one, other = await team.people(2)
    for _ in range(10):
        item = await agent.ask()
        hold = await agent.hold_of(item)

        [won], [lost] = await race([one.answer(item), other.release(hold)])

        assert lost.code == "already_answered"
        assert await agent.outcome(item) == won.get("outcome", "DISMISSED")


async def test_releasing_an_items_hold_needs_what_dismissing_needs(hub, team, agent):
    watcher = await team.person(await team.role("watcher", ["AGENTS_INHIBIT"]))
    inhibitor = await team.person(await team.role("inhibitor", AUTHORITIES[:3]))
    item = await agent.ask(roles=["watcher"])
    hold = await agent.hold_of(item)

    for caller, code in [
        (watcher, "forbidden"),
        (agent, "forbidden"),
        (inhibitor, "not_found"),
        (await (await hub.team()).person("admin"), "not_found"),
    ]:
        with refused(code):
            await caller.release(hold)

    assert await agent.outcome(item) is None


async def test_an_items_hold_tells_its_title_only_to_those_who_see_the_item(team, agent, approver, manager):
    colleague = await team.person(await team.role("finance"))
    secret = await agent.ask(SECRET, session="run")
    shared = await agent.ask("Shared", session="run", roles=["finance", "approver"])

    async def reasons(reader):
        verdict = (await reader.item(shared, "verdict { holds { reason } }"))["verdict"]
        return {hold["reason"] for hold in verdict["holds"]}

    assert await reasons(approver) == await reasons(agent) == {SECRET, "Shared"}
    assert await reasons(colleague) == {"Waiting for an answer", "Shared"}
    assert await manager.release(await agent.hold_of(secret), "reason") == {"reason": "Waiting for an answer"}


async def test_a_settled_items_hold_does_not_tell_an_outsider_the_answer(agent, approver, manager):
    item = await agent.ask(SECRET)
    await approver.answer(item, text=SECRET)

    results, refusals = await race([manager.release(await agent.hold_of(item), "reason releaseText")])

    assert SECRET not in str([results, [(no.message, no.extensions) for no in refusals]])
    assert await agent.outcome(item) == "APPROVED"


# Who may hold


@pytest.mark.parametrize(
    ("scope", "needed"),
    [("WORKSPACE", "WORKSPACES_INHIBIT"), ("AGENT", "AGENTS_INHIBIT"), ("SESSION", "AGENTS_INHIBIT")],
)
async def test_taking_and_releasing_need_the_scopes_authority(team, agent, scope, needed):
    able = await team.person(await team.role("able", [needed]))
    unable = await team.person(await team.role("unable", [one for one in AUTHORITIES if one != needed]))
    hold = await able.hold(**over(scope, team, agent))

    for caller in (unable, agent):
        with refused("forbidden"):
            await caller.hold(**over(scope, team, agent))
        with refused("forbidden"):
            await caller.release(hold)

    assert await able.holds() == {hold}
    await able.release(hold)
    assert await agent.verdict("run") == "PROCEED"


async def test_holding_the_platform_needs_the_authority_in_the_platform(hub, agent, manager):
    able, unable = await hub.people(2)
    for person, authority in [(able, "WORKSPACES_INHIBIT"), (unable, "AGENTS_INHIBIT")]:
        role = unique("role")
        await hub.operator.call("createRole", workspace="platform", name=role, authorities=[authority])
        await hub.operator.call("grantRole", workspace="platform", role=role, personId=person.id)
    hold = await able.hold("PLATFORM")

    for caller in (unable, manager, agent):
        with refused("forbidden"):
            await caller.hold("PLATFORM")
        with refused("forbidden"):
            await caller.release(hold)

    assert await agent.holds() == {hold}
    await able.release(hold)
    assert await agent.verdict() == "PROCEED"


@pytest.mark.parametrize("scope", SCOPES[1:])
async def test_another_workspaces_manager_finds_nothing_to_hold_or_release(hub, team, agent, manager, scope):
    outsider = await (await hub.team()).person("admin")
    hold = await manager.hold(**over(scope, team, agent))

    with refused("not_found"):
        await outsider.hold(**over(scope, team, agent))
    with refused("not_found"):
        await outsider.release(hold)

    assert await manager.holds() == {hold}


# Bad input


@pytest.mark.parametrize("scope", SCOPES)
async def test_a_scope_takes_exactly_its_own_fields(hub, team, agent, scope):
    right = over(scope, team, agent)
    for field, value in {"workspace": team.slug, "agentId": agent.id, "session": "run"}.items():
        if field == "workspace" and "agentId" in right:
            value = (await hub.team()).slug  # Naming the agent's own workspace is harmless.
        with refused("invalid_input", field):
            await hub.operator.hold(**right | {field: None if field in right else value})

    assert await agent.holds() == set()


async def test_naming_the_agents_workspace_does_not_widen_its_hold(team, agent, manager):
    await manager.pause(agent, workspace=team.slug)
    assert (await agent.verdict(), await (await team.agent()).verdict()) == ("SUSPENDED", "PROCEED")


async def test_a_bad_field_of_a_hold_is_named(team, agent, manager):
    for field, value, code in [
        ("reason", " \n", "invalid_input"),
        ("reason", "a\x00b", "invalid_input"),
        ("reason", "a\ud800b", "invalid_input"),
        ("reason", "x" * 200_000, "too_large"),
        ("session", "", "invalid_input"),
        ("session", "a\x00b", "invalid_input"),
        ("session", "".join(map(str, range(5000))), "too_large"),
    ]:
        with refused(code, field):
            await manager.hold(**over("SESSION", team, agent) | {field: value})
    assert await manager.holds() == set()

    hold = await manager.pause(agent)
    with refused("invalid_input", "text"):
        await manager.release(hold, text="a\x00b")
    assert await manager.holds() == {hold}


@pytest.mark.parametrize("session", ["a\x00b", "a\ud800b"], ids=["nul", "surrogate"])
async def test_a_verdict_on_an_impossible_session_is_refused(agent, session):
    with refused("invalid_input", "session"):
        await agent.verdict(session)


async def test_only_what_exists_is_held_or_released(manager):
    for unknown in (str(uuid4()), manager.id):
        with refused("not_found"):
            await manager.hold("AGENT", agentId=unknown)
        with refused("not_found"):
            await manager.release(unknown)


async def test_a_hold_finds_its_target_as_people_type_it(team, agent, manager):
    await manager.hold("WORKSPACE", workspace=f" {team.slug.upper()} ")
    assert await agent.verdict() == "SUSPENDED"

    item = await agent.ask(session=" Заказ 17 ")
    await manager.hold("SESSION", "STOPPED", agentId=f" {agent.id.upper()} ", session=" Заказ 17 ")

    assert await agent.verdict(" Заказ 17 ") == "STOPPED"
    assert await agent.item(item, "verdict { kind }") == {"verdict": {"kind": "STOPPED"}}
