"""Parking, claiming and finishing turns, one step at a time. The races are in `test_workers.py`."""

from uuid import uuid4

import pytest

from holdhub.db.core import locks
from holdhub.db.core.actors import PLATFORM
from tests.harness import eventually, own_hub, pending, race, refused, serving, sessions_blocked_by
from tests.harness.turns import LISTED, claim, drain, finish, held, ids, listed, park

SCOPES = ["PLATFORM", "WORKSPACE", "AGENT", "SESSION"]
STATE_LIMIT = 8 * 1024 * 1024
MAX_TURNS, MAX_ITEMS = 4, 3

hub, twin = own_hub.hub, own_hub.twin


@pytest.fixture(scope="module")
async def small(postgres):
    caps = {"HUB_TURNS_PER_AGENT": MAX_TURNS, "HUB_INBOX_ACTION_PER_AGENT": MAX_ITEMS}
    async with serving(await postgres.create_database(), **caps) as hub:
        yield hub


async def kinds(reader):
    page = await reader.call("events", "nodes { kind }", newestFirst=True)
    return [event["kind"] for event in page["nodes"]]


async def assert_dead(agent, lease):
    with refused("conflict"):
        await agent.call("renewClaim", lease=lease)
    with refused("conflict"):
        await agent.call("finishTurn", lease=lease)
    with refused("conflict"):
        await park(agent, "chat", "Too late?", lease=lease)


async def test_a_turn_with_no_items_is_simply_queued(agent, manager):
    assert await claim(agent) is None
    turn = await park(agent)
    assert (turn["attempt"], turn["items"]) == (0, [])

    claimed = await claim(agent)

    assert claimed["turn"] == turn | {"attempt": 1}
    assert await claim(agent) is None
    assert await finish(agent, claimed) == {"id": turn["id"]}
    assert await claim(agent) is None
    assert await listed(manager, agent) == []


async def test_turns_come_back_oldest_first_and_queues_keep_apart(agent):
    mail = await park(agent, "mail", queue="mail")
    turns = [await park(agent, session) for session in "cabba"]

    assert await drain(agent) == ids(turns)
    assert await drain(agent, queue="mail") == [mail["id"]]


@pytest.mark.parametrize("state", ["", ' {"b": 1.0,\r\n"a": 1e400} ', "nul \0 \\x00 日本語 🙂 e\u0301"])
async def test_state_comes_back_exactly(agent, state):
    assert (await park(agent, state=state))["state"] == state
    assert (await claim(agent))["turn"]["state"] == state


async def test_state_may_fill_its_limit_and_no_more(agent):
    with refused("too_large", "state"):
        await park(agent, state="x" * (STATE_LIMIT + 1))
    await agent.call("parkTurn", input={"session": "chat", "state": "x" * 8_000_000})

    assert len((await claim(agent))["turn"]["state"]) == 8_000_000


async def test_a_turns_items_take_its_session_and_keep_their_order(agent, approver):
    items = [{"title": "Low", "priority": "LOW"}, {"title": "Urgent", "priority": "URGENT"}]
    items.append({"title": "Mid", "session": "another"})

    turn = await park(agent, "order-17", items=items)

    assert [item["title"] for item in turn["items"]] == ["Low", "Urgent", "Mid"]
    assert {item["session"] for item in turn["items"]} == {"order-17"}
    assert set(await approver.queue()) == set(ids(turn["items"]))


@pytest.mark.parametrize(
    ("fields", "code", "saying"),
    [
        ({"items": [{"title": "Fine"}, {"title": "Lost", "roles": ["nobody"]}]}, "invalid_input", "approver"),
        ({"items": [{"title": "Fine"}, {"title": " "}]}, "invalid_input", "title"),
        ({"items": [{"title": "Fine"}] * 101}, "too_large", "100"),
        ({"session": " "}, "invalid_input", "session"),
        ({"serialKey": "a\0b"}, "invalid_input", "serialKey"),
        ({"queue": "a\0b"}, "invalid_input", "queue"),
    ],
    ids=["role", "title", "101 items", "session", "serialKey", "queue"],
)
async def test_a_refused_park_leaves_nothing(agent, manager, fields, code, saying):
    with refused(code, saying):
        await park(agent, **fields)

    assert await listed(manager, agent) == []
    assert await agent.raised(open=None) == []
    assert "item.raised" not in await kinds(agent)


async def test_the_item_cap_counts_the_whole_batch(small):
    team = await small.team()
    agent = await team.agent()
    await agent.ask()
    before = await small.rows()

    with refused("rate_limited", str(MAX_ITEMS)):
        await park(agent, "chat", *["May I?"] * MAX_ITEMS)

    assert await small.rows() == before
    await park(agent, "chat", *["May I?"] * (MAX_ITEMS - 1))
    assert await park(agent, "needs no slot")


async def test_writers_race_for_the_last_turns(small):
    team = await small.team()
    agent = await team.agent()

    turns, refusals = await race(park(agent, f"chat-{n}", idempotencyKey=f"chat-{n}") for n in range(16))

    assert len(turns) == MAX_TURNS
    for refusal in refusals:
        assert (refusal.code, refusal.extensions["retryable"]) == ("rate_limited", False)
        assert refusal.response.status_code == 429
        assert "retry-after" not in refusal.response.headers
    assert await park(agent, turns[0]["session"], idempotencyKey=turns[0]["session"]) == turns[0]
    assert await park(await team.agent())


async def test_a_turn_keeps_its_slot_until_it_is_finished(small):
    agent = await (await small.team()).agent()
    for _ in range(MAX_TURNS):
        await park(agent)
    await park(agent, lease=(await claim(agent))["lease"])
    claimed = await claim(agent)

    with refused("rate_limited", str(MAX_TURNS)):
        await park(agent)

    await finish(agent, claimed)
    assert await park(agent)


async def test_an_idempotency_key_parks_one_turn(team, agent, approver):
    turns, refusals = await race(park(agent, "chat", "May I?", idempotencyKey="k") for _ in range(8))

    assert (refusals, len(set(ids(turns)))) == ([], 1)
    [item] = await approver.queue()
    with refused("conflict"):
        await park(agent, "chat", "May I?", idempotencyKey="k", state="other")
    with refused("conflict"):
        await park(agent, "chat", "May we?", idempotencyKey="k")
    assert (await park(await team.agent(), idempotencyKey="k"))["id"] != turns[0]["id"]

    await approver.answer(item)
    assert await drain(agent) == [turns[0]["id"]]
    assert (await park(agent, "chat", "May I?", idempotencyKey="k"))["id"] == turns[0]["id"]
    assert await claim(agent) is None
    assert await approver.badge() == 0


async def test_parking_again_is_safe_to_retry_under_a_key(agent, approver):
    await park(agent, idempotencyKey="first")
    again = {"lease": (await claim(agent))["lease"], "idempotencyKey": "second", "state": "later"}

    turn = await park(agent, "chat", "May I?", **again)

    assert await park(agent, "chat", "May I?", **again) == turn
    assert await approver.badge() == 1


async def test_a_late_retry_of_the_first_park_makes_no_second_turn(agent):
    turn = await park(agent, idempotencyKey="first")
    await park(agent, lease=(await claim(agent))["lease"], idempotencyKey="second", state="later")

    assert (await park(agent, idempotencyKey="first"))["id"] == turn["id"]
    assert await drain(agent) == [turn["id"]]


@pytest.mark.parametrize("outcome", ["APPROVED", "DENIED", "DISMISSED", "EXPIRED"])
async def test_any_end_of_its_item_wakes_a_waiting_worker(hub, agent, approver, twin, outcome):
    expiry = {"expiresInSeconds": 1} if outcome == "EXPIRED" else {}
    waiting = await hub.waiting(claim(agent.on(twin), waitSeconds=60))
    [item] = ids((await park(agent, items=[{"title": "May I?", **expiry}]))["items"])

    if outcome == "DISMISSED":
        await approver.dismiss(item)
    elif outcome != "EXPIRED":
        await approver.answer(item, "APPROVE" if outcome == "APPROVED" else "DENY")

    assert [item["answer"]["outcome"] for item in (await waiting)["turn"]["items"]] == [outcome]


async def test_a_new_turn_wakes_a_waiting_worker(hub, agent, twin):
    assert await claim(agent, waitSeconds=1) is None
    waiting = await hub.waiting(claim(agent.on(twin), waitSeconds=60))

    turn = await park(agent)

    assert (await waiting)["turn"]["id"] == turn["id"]


async def test_any_open_item_of_its_session_keeps_a_turn_back(agent, approver):
    turn = await park(agent)
    item = await agent.ask(session="chat")
    assert await claim(agent) is None

    await approver.answer(item)

    assert await drain(agent) == [turn["id"]]


@pytest.mark.parametrize("scope", SCOPES)
async def test_a_pause_at_any_scope_parks_turns_until_it_is_released(hub, team, agent, scope):
    early = await park(agent)
    async with held(team, scope, agent=agent):
        late = await park(agent)
        assert await claim(agent) is None
        waiting = await hub.waiting(claim(agent, waitSeconds=60))

    assert [(await finish(agent, await waiting))["id"], *await drain(agent)] == ids([early, late])


async def test_a_turn_waits_for_the_last_of_its_holds(team, agent, approver):
    turn = await park(agent, "chat", "May I?")
    async with held(team, "SESSION", agent=agent):
        async with held(team, "SESSION", agent=agent), held(team, "AGENT", agent=agent):
            await approver.answer(turn["items"][0]["id"])
            assert await claim(agent) is None
        assert await claim(agent) is None

    assert await drain(agent) == [turn["id"]]


@pytest.mark.parametrize("strength", ["SUSPENDED", "STOPPED"])
async def test_a_sessions_hold_keeps_back_only_its_own_turns(team, agent, strength):
    kept, free = await park(agent, serialKey="shared"), await park(agent, "other", serialKey="shared")

    async with held(team, "SESSION", strength, agent):
        assert await drain(agent) == [free["id"]]

    assert await drain(agent) == [kept["id"]]


@pytest.mark.parametrize("scope", SCOPES)
async def test_a_stop_refuses_parking_and_renewing_but_not_finishing(team, agent, scope):
    await park(agent)
    claimed = await claim(agent)

    async with held(team, scope, "STOPPED", agent) as stop:
        with refused("stopped", stop["reason"]):
            await park(agent)
        with refused("stopped", stop["reason"]):
            await park(agent, lease=claimed["lease"])
        with refused("stopped", stop["reason"]):
            await agent.call("renewClaim", lease=claimed["lease"])
        await finish(agent, claimed)

    assert await claim(agent) is None


@pytest.mark.parametrize("scope", SCOPES[:3])
async def test_a_stop_ends_a_workers_wait(hub, team, agent, scope):
    waiting = await hub.waiting(claim(agent, waitSeconds=60))

    async with held(team, scope, "STOPPED", agent) as stop:
        with refused("stopped", stop["reason"]):
            await waiting


async def test_a_pause_lets_a_running_turn_go_on(team, agent):
    await park(agent)
    claimed = await claim(agent)

    async with held(team, "AGENT", agent=agent):
        renewed = await agent.call("renewClaim", "expiresAt", lease=claimed["lease"], leaseSeconds=600)
        assert renewed["expiresAt"] > claimed["expiresAt"]
        await finish(agent, claimed)


async def test_a_renewed_lease_outlasts_its_first_deadline(agent):
    await park(agent)
    lease = (await claim(agent, leaseSeconds=2))["lease"]
    renewed = await agent.call("renewClaim", "lease turn { attempt }", lease=lease)

    assert renewed == {"lease": lease, "turn": {"attempt": 1}}
    assert await claim(agent, waitSeconds=3) is None
    await finish(agent, renewed)


async def test_a_lapsed_lease_is_dead_even_if_nobody_took_the_turn(agent, manager):
    turn = await park(agent)
    claimed = await claim(agent, leaseSeconds=1)

    async def lapsed():
        return not (await listed(manager, agent))[0]["running"]

    await eventually(lapsed)

    await assert_dead(agent, claimed["lease"])
    assert await drain(agent) == [turn["id"]]


async def test_five_lapses_in_a_row_fail_a_turn_and_free_its_key(agent, manager):
    failing, behind = await park(agent), await park(agent)

    turns = [(await claim(agent, leaseSeconds=1, waitSeconds=15))["turn"] for _ in range(5)]

    assert [(turn["id"], turn["attempt"]) for turn in turns] == [(failing["id"], n) for n in range(1, 6)]
    assert (await claim(agent, waitSeconds=15))["turn"]["id"] == behind["id"]
    assert ids(await listed(manager, agent)) == [behind["id"]]
    assert (await kinds(manager)).count("turn.failed") == 1


async def test_an_error_fails_a_turn_for_good(agent, manager):
    await park(agent)
    claimed = await claim(agent)

    assert await finish(agent, claimed, error="No stock") == await finish(agent, claimed, error="No stock")

    assert await claim(agent) is None
    assert (await kinds(manager)).count("turn.failed") == 1
    await assert_dead(agent, claimed["lease"])


async def test_finishing_may_be_repeated_but_not_changed(agent):
    await park(agent)
    claimed = await claim(agent)

    assert await finish(agent, claimed) == await finish(agent, claimed)

    with refused("conflict"):
        await finish(agent, claimed, error="On second thoughts")
    with refused("conflict"):
        await park(agent, lease=claimed["lease"])


async def test_parking_again_keeps_the_turn_and_sends_it_to_the_back(agent, approver):
    turn = await park(agent, "chat", "First?")
    await approver.answer(turn["items"][0]["id"])
    lease = (await claim(agent))["lease"]
    other = await park(agent, "other")
    with refused("invalid_input", "session"):
        await park(agent, "another", lease=lease)

    again = await park(agent, "chat", "Second?", state="later", lease=lease)

    assert (again["id"], again["attempt"]) == (turn["id"], 0)
    await assert_dead(agent, lease)
    await approver.answer(again["items"][0]["id"])
    assert (await claim(agent))["turn"]["id"] == other["id"]
    back = (await claim(agent))["turn"]
    assert (back["id"], back["state"], back["attempt"]) == (turn["id"], "later", 1)
    assert [item["title"] for item in back["items"]] == ["Second?"]


async def test_a_refused_park_leaves_the_lease_alive(agent):
    await park(agent)
    lease = (await claim(agent))["lease"]

    with refused("invalid_input"):
        await park(agent, lease=lease, state="later", items=[{"title": "Lost", "roles": ["nobody"]}])

    assert await agent.call("renewClaim", "turn { state }", lease=lease) == {"turn": {"state": "saved"}}


@pytest.mark.parametrize(
    "lease", ["", "nonsense", str(uuid4()), "a\0b"], ids=["empty", "word", "uuid", "nul"]
)
async def test_an_unknown_lease_is_a_conflict(agent, lease):
    await assert_dead(agent, lease)


@pytest.mark.parametrize("seconds", [-1, 0, 86_401])
async def test_a_lease_lasts_from_a_second_to_a_day(agent, seconds):
    await park(agent)
    with refused("invalid_input", "leaseSeconds"):
        await claim(agent, leaseSeconds=seconds)
    claimed = await claim(agent, leaseSeconds=86_400)
    with refused("invalid_input", "leaseSeconds"):
        await agent.call("renewClaim", lease=claimed["lease"], leaseSeconds=seconds)


async def test_turns_leases_and_keys_belong_to_one_agent(team, agent):
    other = await team.agent()
    await park(agent)
    assert await claim(other) is None
    claimed = await claim(agent)

    await assert_dead(other, claimed["lease"])

    own = await park(other)
    assert await drain(other) == [own["id"]]
    await finish(agent, claimed)


async def test_people_do_not_work_turns(agent, manager):
    await park(agent)
    claimed = await claim(agent)
    renew = manager.call("renewClaim", lease=claimed["lease"])

    _, refusals = await race([park(manager), claim(manager), renew, finish(manager, claimed)])

    assert [refusal.code for refusal in refusals] == ["forbidden"] * 4


async def test_a_running_turn_holds_its_key_in_every_queue(hub, agent):
    await park(agent, "a", serialKey="customer-7")
    behind = await park(agent, "b", serialKey="customer-7", queue="mail")
    running = await claim(agent)
    waiting = await hub.waiting(claim(agent, queue="mail", waitSeconds=60))

    await finish(agent, running)

    assert (await waiting)["turn"]["id"] == behind["id"]


async def test_a_parked_turn_never_blocks_its_key(hub, agent, approver):
    oldest = await park(agent, "a", "May I?", serialKey="customer-7")
    second, third = [await park(agent, session, serialKey="customer-7") for session in "bc"]
    running = await claim(agent)
    assert running["turn"]["id"] == second["id"]
    waiting = await hub.waiting(claim(agent, waitSeconds=60))

    await park(agent, "b", "And may I?", serialKey="customer-7", lease=running["lease"])

    running = await waiting
    assert running["turn"]["id"] == third["id"]
    await approver.answer(oldest["items"][0]["id"])
    assert await claim(agent) is None
    await finish(agent, running)
    assert await drain(agent) == [oldest["id"]]


async def test_a_manager_sees_what_holds_each_turn(team, agent, manager):
    turns = [await park(agent), await park(agent), await park(agent, "asking", "Secret title")]
    turns.append(await park(agent, "paused", queue="mail", serialKey="customer-7"))
    await claim(agent)

    async with held(team, "SESSION", agent=agent, session="paused") as pause:
        running, behind, asking, paused = seen = await listed(manager, agent)

    assert ids(seen) == ids(turns)
    assert (running["running"], running["attempt"], running["serialKey"]) == (True, 1, "chat")
    assert (behind["running"], behind["keyBusy"], behind["verdict"]["kind"]) == (False, True, "PROCEED")
    assert [hold["reason"] for hold in asking["verdict"]["holds"]] == ["Waiting for an answer"]
    assert (paused["queue"], paused["serialKey"], paused["keyBusy"]) == ("mail", "customer-7", False)
    assert paused["verdict"] == {"kind": "SUSPENDED", "holds": [pause]}


async def test_a_manager_never_sees_state(agent, manager):
    await park(agent, state="private notes")

    response = await manager.post("query ($id: ID!) { turns(agentId: $id) { nodes { state } } }", id=agent.id)

    assert "Cannot query field 'state'" in response.json()["errors"][0]["message"]
    assert "private notes" not in str(await manager.call("turns", f"nodes {{ {LISTED} }}", agentId=agent.id))


async def test_the_list_of_turns_has_pages(agent, manager):
    turns = [await park(agent) for _ in range(3)]
    select = "nodes { id } totalCount pageInfo { hasNextPage endCursor }"

    first = await manager.call("turns", select, agentId=agent.id, first=2)
    last = await manager.call("turns", select, agentId=agent.id, after=first["pageInfo"]["endCursor"])

    assert ids(first["nodes"] + last["nodes"]) == ids(turns)
    assert [(p["totalCount"], p["pageInfo"]["hasNextPage"]) for p in (first, last)] == [(3, True), (3, False)]


async def test_only_its_managers_list_or_discard_a_turn(hub, agent, approver):
    turn = await park(agent)
    stranger = await (await hub.team()).person("admin")

    for caller, code in [(approver, "forbidden"), (agent, "forbidden"), (stranger, "not_found")]:
        with refused(code):
            await listed(caller, agent)
        with refused(code):
            await caller.call("discardTurn", id=turn["id"])

    assert await drain(agent) == [turn["id"]]


async def test_discarding_a_turn_dismisses_only_its_open_items(agent, approver, manager):
    turn = await park(agent, "chat", "Answered", "Open")
    answered, still_open = ids(turn["items"])
    beside = await agent.ask(session="chat")
    await approver.answer(answered, "DENY")

    assert await manager.call("discardTurn", id=turn["id"]) is True

    assert [await agent.outcome(item) for item in (answered, still_open)] == ["DENIED", "DISMISSED"]
    assert await approver.queue() == [beside]
    await approver.answer(beside)
    assert await claim(agent) is None


async def test_discarding_a_running_turn_ends_its_lease_and_frees_its_key(hub, agent, manager):
    running, behind = await park(agent), await park(agent)
    claimed = await claim(agent)
    waiting = await hub.waiting(claim(agent, waitSeconds=60))

    await manager.call("discardTurn", id=running["id"])

    await assert_dead(agent, claimed["lease"])
    assert (await waiting)["turn"]["id"] == behind["id"]


async def test_revoking_an_agent_ends_its_turns_and_its_workers_wait(hub, agent, approver, manager):
    await park(agent, "chat", "May I?")
    waiting = await hub.waiting(claim(agent, waitSeconds=60))

    await manager.call("revokeAgent", agentId=agent.id)

    with refused("unauthenticated"):
        await waiting
    assert await approver.badge() == 0


async def test_discarding_a_running_turn_revokes_its_unspent_approvals(agent, approver, manager):
    turn = await park(agent, "chat", "Refund?")
    [item] = ids(turn["items"])
    await approver.answer(item)
    assert await claim(agent)

    await manager.call("discardTurn", id=turn["id"])

    with refused("conflict", "discarded"):
        await agent.redeem(item)


async def test_a_claim_waits_out_a_session_lock_whose_holder_announces_nothing(hub, team, agent):
    turn = await park(agent, "chat")
    *_, session = locks.scope(PLATFORM, agent.id, "chat")

    async with hub.sql() as sql, sql.transaction():
        await sql.execute("SELECT pg_advisory_xact_lock($1)", session.key)
        claimed = await pending(claim(agent, waitSeconds=60), until=lambda: sessions_blocked_by(sql))

    assert (await claimed)["turn"]["id"] == turn["id"]


async def test_revoking_a_paused_agent_never_tells_it_to_proceed(hub, team, agent, manager):
    await manager.pause(agent)
    waiting = await hub.waiting(race([agent.verdict(wait=60)]))

    await manager.call("revokeAgent", agentId=agent.id)

    verdicts, refusals = await waiting
    assert verdicts + [refusal.code for refusal in refusals] in (["STOPPED"], ["unauthenticated"])
    assert await team.read("holds { id }") == {"holds": []}


async def test_a_turn_that_is_parked_again_keeps_its_serial_key(agent, manager):
    await park(agent, "chat", serialKey="account-7")
    await park(agent, "chat", lease=(await claim(agent))["lease"])

    assert [turn["serialKey"] for turn in await listed(manager, agent)] == ["account-7"]
