"""Turns under real concurrency: many workers, killed workers, and a hub that restarts."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager

import pytest

from tests.harness import ROOT, eventually, race, refused, serving
from tests.harness.turns import claim, drain, finish, held, ids, listed, park
from tests.harness.waiting import TIMEOUT


class Workers:
    """Processes that run `worker.py`, and the journal they share."""

    def __init__(self, journal):
        self.journal = journal
        journal.touch()

    @asynccontextmanager
    async def process(self, agent, threads, *mode):
        arguments = [
            ROOT / "tests/api/turns/worker.py",
            agent.server.url,
            agent.token,
            self.journal,
            str(threads),
        ]
        process = await asyncio.create_subprocess_exec(sys.executable, "-I", *arguments, *mode)
        try:
            yield process
        finally:
            assert process.returncode is None, "The worker met an error."
            process.kill()
            await process.wait()

    def entries(self, *steps):
        whole_lines = self.journal.read_text().split("\n")[:-1]
        return [entry for entry in map(json.loads, whole_lines) if entry["step"] in steps]

    async def reach(self, step, count):
        async def reached():
            return len(self.entries(step)) >= count

        await eventually(reached, timeout=60)
        return self.entries(step)


@pytest.fixture
def workers(tmp_path):
    return Workers(tmp_path / "journal")


async def test_a_turn_on_three_items_comes_back_once_after_the_third_answer_across_a_restart(database):
    async with serving(database) as hub:
        team = await hub.team()
        agent, approver = await team.agent(), await team.person()
        question = {"title": "Where?", "kind": "QUESTION", "options": ["eu", "us"]}
        turn = await park(
            agent, items=[{"title": "Refund?"}, question, {"title": "Delete?"}], state="step\0 3"
        )
        refund, where, delete = ids(turn["items"])
        await park(agent, "running")
        running = await claim(agent, leaseSeconds=600)
        await approver.answer(delete, "DENY", text="Keep it")
        assert await claim(agent) is None

        await hub.kill()
        await hub.start()

        await finish(agent, running)
        assert await claim(agent) is None
        await approver.answer(refund)
        assert await claim(agent) is None
        claims = [asyncio.create_task(claim(agent, waitSeconds=60)) for _ in range(4)]
        waiting = await hub.waiting(*claims)
        await approver.answer(where, "REPLY", option="eu")

        [first], others = await asyncio.wait(claims, timeout=TIMEOUT, return_when=asyncio.FIRST_COMPLETED)
        still_waiting = await hub.waiting(*others)
        claimed = first.result()
        back = claimed["turn"]
        assert (back["id"], back["state"], back["attempt"]) == (turn["id"], "step\0 3", 1)
        assert [(item["id"], item["answer"]) for item in back["items"]] == [
            (refund, {"outcome": "APPROVED", "text": None, "option": None}),
            (where, {"outcome": "REPLIED", "text": None, "option": "eu"}),
            (delete, {"outcome": "DENIED", "text": "Keep it", "option": None}),
        ]
        await finish(agent, claimed)
        assert await claim(agent) is None
        await hub.stop()  # That ends the other waits.
        assert await still_waiting == [None] * 3
        assert list(filter(None, await waiting)) == [claimed]


async def test_a_worker_killed_mid_turn_loses_it_to_another(agent, twin, workers):
    turn = await park(agent)
    async with workers.process(agent, 1, "hang"):
        [lost] = await workers.reach("start", 1)

    claimed = await claim(agent.on(twin), waitSeconds=20)

    assert claimed["turn"] == turn | {"attempt": 2}
    for late in (
        lambda: finish(agent, lost),
        lambda: agent.call("renewClaim", lease=lost["lease"]),
        lambda: park(agent, lease=lost["lease"]),
    ):
        with refused("conflict"):
            await late()
    await finish(agent, claimed)
    assert await claim(agent) is None


async def test_a_killed_worker_that_was_waiting_takes_no_turn_with_it(agent, workers):
    async with workers.process(agent, 2):
        await workers.reach("ready", 2)
        assert await claim(agent, waitSeconds=1) is None

    assert await claim(agent, waitSeconds=1) is None
    turn = await park(agent)

    assert (await claim(agent, waitSeconds=5))["turn"] == turn | {"attempt": 1}


async def test_eight_workers_in_two_processes_never_run_one_key_twice_at_once(agent, manager, twin, workers):
    keys = ["red", "green", "blue"]
    # The oldest turn of each key waits for a person throughout, and must not keep the others back.
    parked = [await park(agent, f"asking-{key}", "May I?", serialKey=key) for key in keys]

    async def supply(key, numbers):
        return [await park(agent, f"{key}-{n}", serialKey=key, state=key) for n in numbers]

    async def only_the_parked_are_left():
        return ids(await listed(manager, agent)) == ids(parked)

    backlog = {key: await supply(key, range(10)) for key in keys}
    async with workers.process(agent, 4), workers.process(agent.on(twin), 4):
        await workers.reach("ready", 8)
        later = await asyncio.gather(*(supply(key, range(10, 20)) for key in keys))
        await workers.reach("end", 60)
        await eventually(only_the_parked_are_left)

    entries = workers.entries("start", "end")
    assert len({entry["pid"] for entry in entries}) == 2
    for key, more in zip(keys, later, strict=True):
        ran = [(entry["step"], entry["turn"]["id"]) for entry in entries if entry["turn"]["state"] == key]
        assert ran == [(step, turn) for turn in ids(backlog[key] + more) for step in ("start", "end")]


async def test_racing_claims_take_one_turn_of_a_key_and_the_oldest(agent, twin):
    turns = [await park(agent, f"chat-{n}", serialKey="one") for n in range(8)]
    claimers = [agent, agent.on(twin)] * 6

    for turn in turns:
        [claimed] = filter(None, await asyncio.gather(*map(claim, claimers)))
        assert claimed["turn"]["id"] == turn["id"]
        await finish(agent, claimed)


async def test_racing_claims_from_two_queues_take_one_turn_of_a_key(agent, twin):
    for _ in range(6):
        await park(agent, queue="a")
        await park(agent, queue="b")

    for _ in range(6):
        claims = await asyncio.gather(*(claim(by, queue=q) for by in (agent, agent.on(twin)) for q in "ab"))
        [claimed] = filter(None, claims)
        await finish(agent, claimed)


async def test_one_release_gives_every_waiting_worker_a_turn_of_its_own(hub, team, agent, twin):
    async with held(team, "AGENT", agent=agent):
        turns = [await park(agent, f"chat-{n}") for n in range(12)]
        waiting = await hub.waiting(*(claim(by, waitSeconds=60) for by in [agent, agent.on(twin)] * 6))

    assert sorted(claimed["turn"]["id"] for claimed in await waiting) == sorted(ids(turns))


async def test_answers_that_land_together_leave_no_turn_parked(agent, approver, twin):
    turns = [await park(agent, f"chat-{n}", "One?", "Two?") for n in range(12)]

    for turn in turns:
        one, two = ids(turn["items"])
        await asyncio.gather(approver.answer(one), approver.on(twin).answer(two), claim(agent, queue="idle"))

    assert await drain(agent) == ids(turns)


async def test_a_park_that_races_with_an_answer_in_its_session_is_not_stranded(agent, approver, twin):
    for n in range(20):
        item = await agent.ask(session=f"chat-{n}")

        turn, _, early = await asyncio.gather(
            park(agent, f"chat-{n}"), approver.on(twin).answer(item), claim(agent.on(twin))
        )

        assert (early or await claim(agent))["turn"]["id"] == turn["id"]


async def test_one_lease_is_spent_once(agent, approver, twin):
    await park(agent)
    claimed = await claim(agent)
    parks = [park(by, "chat", "Again?", lease=claimed["lease"]) for by in [agent, agent.on(twin)] * 4]

    winners, refusals = await race([*parks, finish(agent, claimed)])

    assert [refusal.code for refusal in refusals] == ["conflict"] * 8
    assert await approver.queue() == ids(winners[0].get("items", []))


async def test_a_discard_that_races_with_parking_again_leaves_no_item_open(agent, approver, manager, twin):
    for _ in range(12):
        turn = await park(agent)
        lease = (await claim(agent))["lease"]

        _, refusals = await race(
            [park(agent, "chat", "Again?", lease=lease), manager.on(twin).call("discardTurn", id=turn["id"])]
        )

        assert [refusal.code for refusal in refusals] in ([], ["conflict"])
        assert await listed(manager, agent) == []
        assert await approver.badge() == 0


async def test_no_turn_is_claimed_after_a_stop_is_acknowledged(team, agent, manager, twin):
    for n in range(40):
        await park(agent, f"chat-{n}")
    claims = asyncio.ensure_future(race(claim(by) for by in [agent, agent.on(twin)] * 16))

    async with held(team, "AGENT", "STOPPED", agent):
        running = {turn["id"] for turn in await listed(manager, agent) if turn["running"]}
        claimed, refusals = await claims

    assert {refusal.code for refusal in refusals} <= {"stopped"}
    assert {each["turn"]["id"] for each in claimed if each} == running
