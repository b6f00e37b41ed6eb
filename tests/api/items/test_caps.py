"""The caps on open items."""

import pytest

from tests.harness import race, refused, serving

PER_AGENT, PER_WORKSPACE = 12, 15


@pytest.fixture(scope="module")
async def hubs(postgres):
    caps = {"HUB_INBOX_ACTION_PER_AGENT": PER_AGENT, "HUB_INBOX_ACTION_PER_PROJECT": PER_WORKSPACE}
    database = await postgres.create_database()
    async with serving(database, **caps) as first, serving(database, **caps) as second:
        yield first, second


@pytest.fixture
async def team(hubs):
    return await hubs[0].team()


async def fill(agent, count):
    return [await agent.ask() for _ in range(count)]


async def row_counts(hub):
    return {table: len(rows) for table, rows in (await hub.rows()).items()}


@pytest.mark.parametrize(("cap", "agent_count"), [(PER_AGENT, 1), (PER_WORKSPACE, 10)], ids=["agent", "all"])
async def test_50_writers_race_for_the_last_10_slots(hubs, team, approver, cap, agent_count):
    agents = [await team.agent() for _ in range(agent_count)]
    writers = [agents[n % agent_count].on(hubs[n // 25]) for n in range(50)]
    await fill(agents[0], cap - 11)
    start = await row_counts(team.hub)
    await agents[0].ask()
    before = await row_counts(team.hub)

    items, refusals = await race(writer.ask() for writer in writers)

    assert len(set(items)) == 10
    assert [refusal.code for refusal in refusals] == ["rate_limited"] * 40
    assert await approver.badge() == cap
    ten_more = {table: count + 10 * (count - start[table]) for table, count in before.items()}
    assert await row_counts(team.hub) == ten_more

    await approver.answer(items[0])
    items, _ = await race(writer.ask() for writer in writers[::5])
    assert len(items) == 1


async def test_a_refusal_names_no_time_and_changes_nothing(team, agent):
    await fill(agent, PER_AGENT)
    before = await team.hub.rows()

    with refused("rate_limited", str(PER_AGENT)) as error:
        await agent.ask(kind="QUESTION", session="new", idempotencyKey="new")

    assert error.value.response.status_code == 429
    assert error.value.extensions["retryable"] is False
    assert "retry-after" not in error.value.response.headers
    assert await team.hub.rows() == before


async def test_a_full_agent_leaves_room_for_others(team, agent):
    await fill(agent, PER_AGENT)
    other = await team.agent()
    await fill(other, PER_WORKSPACE - PER_AGENT)

    with refused("rate_limited", str(PER_WORKSPACE)):
        await other.ask()
    assert await (await (await team.hub.team()).agent()).ask()


async def test_questions_count_and_dismissed_items_do_not(agent, approver):
    questions = [await agent.ask(kind="QUESTION") for _ in range(PER_AGENT)]
    with refused("rate_limited"):
        await agent.ask()

    await approver.dismiss(*questions[:2])
    await fill(agent, 2)
    with refused("rate_limited"):
        await agent.ask()


async def test_retries_of_the_last_slots_item_all_get_it(hubs, agent):
    await fill(agent, PER_AGENT - 1)

    items, refusals = await race(agent.on(hubs[n % 2]).ask(idempotencyKey="last") for n in range(20))

    assert not refusals
    assert set(items) == {await agent.ask(idempotencyKey="last")}


async def test_a_request_that_wrote_something_is_not_a_429(agent):
    await fill(agent, PER_AGENT - 1)

    response = await agent.post("""mutation {
        fits: raiseActionItem(input: {title: "One"}) { title }
        over: raiseActionItem(input: {title: "Two"}) { title }
    }""")

    assert response.status_code == 200
    assert response.json()["data"] == {"fits": {"title": "One"}, "over": None}
    assert [error["extensions"]["code"] for error in response.json()["errors"]] == ["rate_limited"]


async def test_the_cap_holds_over_a_websocket(agent):
    await fill(agent, PER_AGENT)
    async with agent.subscribe("raiseActionItem", input={"title": "One more"}) as socket:
        with refused("rate_limited"):
            await socket.next()


async def test_the_default_is_100_an_agent_and_zero_turns_it_off(hub):
    agent = await (await hub.team()).agent()
    await fill(agent, 100)
    with refused("rate_limited"):
        await agent.ask()

    async with serving(hub.database, HUB_INBOX_ACTION_PER_AGENT=0, HUB_INBOX_ACTION_PER_PROJECT=0) as free:
        assert await agent.on(free).ask()
