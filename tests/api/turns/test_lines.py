"""Turns that wait behind other turns: none is lost, overtaken or forgotten, whatever happens ahead."""

import asyncio
import random
from collections import defaultdict
from uuid import uuid4

import pytest

from holdhub.db.holds.scopes import AgentScope
from holdhub.db.turns import idle_workers
from tests.harness import eventually, race
from tests.harness.turns import claim, drain, finish, held, ids, listed, park


async def test_a_paused_session_lets_the_rest_of_its_key_pass_and_keeps_its_own_order(team, agent):
    turns = [await park(agent, session, serialKey="one") for session in "aabcab"]

    async with held(team, "SESSION", agent=agent, session="a"):
        assert await drain(agent) == ids(turns[n] for n in (2, 3, 5))

    assert await drain(agent) == ids(turns[n] for n in (0, 1, 4))


@pytest.mark.parametrize("sessions", ["aaaa", "abcd", "abab"])
@pytest.mark.parametrize("discarded", range(3))
async def test_discarding_any_turn_of_a_key_leaves_the_others_in_order(agent, manager, sessions, discarded):
    turns = [await park(agent, session, serialKey="one") for session in sessions]

    await manager.call("discardTurn", id=turns.pop(discarded)["id"])

    assert await drain(agent) == ids(turns)


async def test_a_lapsed_lease_frees_its_key_for_another_queue(agent):
    await park(agent, serialKey="one")
    await claim(agent, leaseSeconds=1)
    behind = await park(agent, "other", serialKey="one", queue="mail")

    assert (await claim(agent, queue="mail", waitSeconds=15))["turn"]["id"] == behind["id"]


async def test_a_turn_that_is_parked_again_under_another_key_frees_the_first(agent):
    moved, behind = await park(agent, serialKey="one"), await park(agent, serialKey="one")

    await park(agent, serialKey="two", lease=(await claim(agent))["lease"])

    assert [(await claim(agent))["turn"]["id"] for _ in range(2)] == ids([behind, moved])


async def test_the_longest_names_fit_together(agent):
    def name():
        return "".join(chr(random.randrange(0x20000, 0x2A000)) for _ in range(500))

    session, fields = name(), {"serialKey": name(), "queue": name()}
    turns = [await park(agent, session, **fields) for _ in range(2)]

    assert await drain(agent, queue=fields["queue"]) == ids(turns)


async def test_a_turn_that_is_parked_as_the_one_ahead_finishes_is_not_stranded(agent, twin):
    await park(agent, "first", serialKey="one")
    running = await claim(agent)
    for n in range(30):
        turn, _ = await asyncio.gather(
            park(agent, f"chat-{n // 2}", serialKey="one"), finish(agent.on(twin), running)
        )

        running = await claim(agent)
        assert running["turn"]["id"] == turn["id"]


async def test_when_the_worker_that_was_to_claim_leaves_the_others_claim(hub):
    scope, started = AgentScope(uuid4(), uuid4()), asyncio.Event()

    async def never():
        started.set()
        await asyncio.Future()

    async def at_once():
        return "a turn"

    chosen, other = (
        asyncio.create_task(idle_workers.claim_if_needed(hub.db, scope, "default", attempt))
        for attempt in (never, at_once)
    )
    await started.wait()
    assert not other.done()

    chosen.cancel()

    assert await other == "a turn"


async def test_every_turn_runs_in_order_amid_answers_pauses_and_discards(
    team, agent, approver, manager, twin
):
    """Workers wait for longer than the test may take, so a missed wake-up fails it."""
    chance, servers = random.Random(), [agent, agent.on(twin)]
    parked, ran, running, discarded = defaultdict(list), defaultdict(list), {}, set()

    async def supply(key):
        for _ in range(25):
            line = key, chance.choice(["default", "mail"]), chance.choice("abc")
            titles = ["May I?"] * (chance.random() < 0.2)
            turn = await park(
                chance.choice(servers), line[2], *titles, serialKey=key, queue=line[1], state=" ".join(line)
            )
            parked[line].append(turn["id"])

    async def work(worker, queue):
        while claimed := await claim(worker, queue=queue, waitSeconds=60):
            turn = claimed["turn"]
            key, _, session = line = tuple(turn["state"].split())
            if turn["id"] not in discarded:
                assert key not in running or running[key] in discarded
                running[key] = turn["id"]
            first_time = turn["id"] not in ran[line]
            ran[line] += [turn["id"]] * first_time
            await asyncio.sleep(0.005)
            if running.get(key) == turn["id"]:
                del running[key]
            if first_time and chance.random() < 0.3:
                ending = park(
                    worker, session, "And?", lease=claimed["lease"], queue=queue, state=turn["state"]
                )
            else:
                ending = finish(worker, claimed)
            _, refusals = await race([ending])
            assert [refusal.code for refusal in refusals] in ([], ["conflict"] * (turn["id"] in discarded))

    async def interfere():
        while not supplied.done():
            async with held(team, "SESSION", agent=agent, session=chance.choice("abc")):
                if waiting := await listed(manager, agent):
                    discarded.add(turn := chance.choice(waiting)["id"])
                    _, refusals = await race([manager.call("discardTurn", id=turn)])
                    assert {refusal.code for refusal in refusals} <= {"conflict"}
            await answer_all()

    async def answer_all():
        await asyncio.gather(*map(approver.answer, await approver.queue()))

    async def all_done():
        await answer_all()
        assert not [worker.result() for worker in workers if worker.done()]
        return not await listed(manager, agent)

    workers = [asyncio.create_task(work(by, queue)) for by in servers * 2 for queue in ("default", "mail")]
    try:
        supplied = asyncio.gather(*map(supply, ["red", "green", "blue"]))
        await asyncio.gather(supplied, interfere())
        await eventually(all_done, timeout=45)
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)

    for line, turns in parked.items():
        assert [turn for turn in ran[line] if turn not in discarded] == [
            turn for turn in turns if turn not in discarded
        ]
