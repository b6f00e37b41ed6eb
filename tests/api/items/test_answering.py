"""Answering and dismissing."""

import asyncio

import pytest

from tests.harness import race, refused, timed_out
from tests.harness.waiting import TIMEOUT


@pytest.mark.parametrize(
    ("decision", "outcome", "arguments"), [("APPROVE", "APPROVED", {"amount": 40}), ("DENY", "DENIED", None)]
)
async def test_an_answer_reaches_the_waiting_agent(hub, agent, approver, twin, decision, outcome, arguments):
    item = await agent.ask(arguments={"amount": 40})
    waiter = await hub.waiting(
        agent.on(twin).item(item, "answer { outcome by { id } text arguments }", wait=60)
    )

    await approver.answer(item, decision, text="Checked")

    answer = {"outcome": outcome, "by": {"id": approver.id}, "text": "Checked", "arguments": arguments}
    assert await waiter == {"answer": answer}
    assert await approver.badge() == 0


async def test_a_wait_that_runs_out_returns_the_open_item(agent):
    assert await timed_out(agent.item(await agent.ask(), "open", wait=1), 1) == {"open": True}


async def test_a_settled_item_is_not_waited_for(agent, approver):
    item = await agent.ask()
    await approver.answer(item)
    assert await asyncio.wait_for(agent.outcome(item, wait=100_000), 20) == "APPROVED"


async def test_an_answer_that_races_the_start_of_a_wait_is_not_missed(agent, approver, twin):
    async def round_trip():
        item = await agent.ask()
        outcome, _ = await asyncio.gather(agent.on(twin).outcome(item, wait=60), approver.answer(item))
        return outcome

    outcomes = await asyncio.wait_for(asyncio.gather(*(round_trip() for _ in range(30))), 20)
    assert outcomes == ["APPROVED"] * 30


async def test_of_20_answers_one_wins_and_19_are_told_who_did(team, agent, twin):
    people = await team.people(20)
    item = await agent.ask()

    [won], lost = await race(
        person.on([team.hub, twin][n % 2]).answer(item, ["APPROVE", "DENY"][n // 10])
        for n, person in enumerate(people)
    )

    [winner] = [person for person in people if person.id == won["by"]["id"]]
    assert won["outcome"] == ["APPROVED", "DENIED"][people.index(winner) // 10] == await agent.outcome(item)
    told = {"code": "already_answered", "outcome": won["outcome"], "answeredBy": winner.name}
    assert [{name: refusal.extensions[name] for name in told} for refusal in lost] == [told] * 19
    assert all(winner.name in refusal.message for refusal in lost)


async def test_items_answered_in_reverse_each_reach_their_own_waiter(hub, agent, approver):
    items = [await agent.ask(kind="QUESTION", session="one-run") for _ in range(3)]
    waiters = [asyncio.create_task(agent.item(item, "id answer { text }", wait=60)) for item in items]

    for n in (2, 1, 0):
        await hub.waiting(*waiters[: n + 1])
        assert not any(waiter.done() for waiter in waiters[: n + 1])
        await approver.answer(items[n], "REPLY", text=f"Reply {n}")
        assert await asyncio.wait_for(waiters[n], TIMEOUT) == {
            "id": items[n],
            "answer": {"text": f"Reply {n}"},
        }


async def test_the_winner_may_repeat_an_answer_but_not_change_it(team, agent, approver):
    item = await agent.ask()
    first = await approver.answer(item, "DENY", text="No")
    before = await team.rows()

    assert await approver.answer(item, "DENY", text="No") == first
    with refused("already_answered"):
        await approver.answer(item, "APPROVE", text="No")
    with refused("already_answered"):
        await approver.answer(item, "DENY", text="Never")
    assert await team.rows() == before


async def test_a_question_with_options_takes_one_of_them(agent, approver):
    item = await agent.ask(kind="QUESTION", options=["eu-west", "us-east"])

    with refused("invalid_input", "eu-west"):
        await approver.answer(item, "REPLY", option="moon")
    with refused("invalid_input"):
        await approver.answer(item, "REPLY", text="Anywhere")

    answer = await approver.answer(item, "REPLY", option="us-east")
    assert (answer["outcome"], answer["option"]) == ("REPLIED", "us-east")


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("QUESTION", {"decision": "APPROVE"}),
        ("QUESTION", {"decision": "REPLY"}),
        ("APPROVAL", {"decision": "REPLY", "text": "Yes"}),
        ("APPROVAL", {"decision": "APPROVE", "option": "Yes"}),
    ],
)
async def test_an_answer_must_fit_its_item(agent, approver, kind, answer):
    item = await agent.ask(kind=kind)
    with refused("invalid_input"):
        await approver.answer(item, **answer)
    assert await agent.outcome(item) is None


async def test_a_role_without_the_authority_sees_but_cannot_settle(team, agent):
    watcher = await team.person(await team.role("watchers", []))
    item = await agent.ask(roles=["watchers"])

    assert await watcher.item(item, "canAnswer") == {"canAnswer": False}
    with refused("forbidden"):
        await watcher.answer(item)
    with refused("forbidden"):
        await watcher.dismiss(item)
    with refused("forbidden"):
        await watcher.call("addTarget", itemId=item, role="approver")

    await (await team.hub.team()).grant("approver", watcher)
    with refused("forbidden"):
        await watcher.answer(item)

    await team.grant("approver", watcher)
    assert (await watcher.answer(item))["outcome"] == "APPROVED"


async def test_dismissing_settles_without_approving(hub, agent, approver):
    answered, *items = [await agent.ask(arguments={"amount": 40}) for _ in range(3)]
    await approver.answer(answered)
    waiter = await hub.waiting(agent.item(items[0], "answer { outcome by { id } text arguments }", wait=60))

    assert await approver.dismiss(answered, *items, items[0], text="Stale") == 2

    answer = {"outcome": "DISMISSED", "by": {"id": approver.id}, "text": "Stale", "arguments": None}
    assert await waiter == {"answer": answer}
    assert await agent.outcome(answered) == "APPROVED"
    with refused("already_answered") as error:
        await approver.answer(items[1])
    assert error.value.extensions["outcome"] == "DISMISSED"


async def test_a_dismissal_and_an_approval_never_both_win(team, agent, twin):
    first, second = await team.people(2)
    for _ in range(10):
        item = await agent.ask()
        results, refusals = await race([first.dismiss(item), second.on(twin).answer(item)])
        assert (results[0], len(refusals), await agent.outcome(item)) in [
            (1, 1, "DISMISSED"),
            (0, 0, "APPROVED"),
        ]


async def test_overlapping_dismissals_count_each_item_once(team, agent, manager, twin):
    first, second = await team.people(2)
    items = [await agent.ask() for _ in range(20)]

    *counts, swept = await asyncio.gather(
        first.dismiss(*items),
        second.on(twin).dismiss(*reversed(items)),
        manager.call("dismissAllFrom", "count", agentId=agent.id),
    )

    assert sum(counts) + swept["count"] == 20


async def test_a_manager_may_dismiss_what_is_not_addressed_to_them(agent, manager):
    item = await agent.ask()
    assert await manager.dismiss(item) == 1
    assert await agent.outcome(item) == "DISMISSED"


async def test_one_agents_items_are_dismissed_together(team, agent, approver):
    warden = await team.person(await team.role("wardens", ["AGENTS_INHIBIT"]))
    items = [await agent.ask() for _ in range(3)]
    spared = await (await team.agent()).ask()

    for caller in (approver, agent):
        with refused("forbidden"):
            await caller.call("dismissAllFrom", agentId=agent.id)
    assert await warden.call("dismissAllFrom", "count", agentId=agent.id) == {"count": 3}

    assert [await agent.outcome(item) for item in items] == ["DISMISSED"] * 3
    assert await approver.queue() == [spared]
