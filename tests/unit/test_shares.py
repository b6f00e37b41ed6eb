"""The fair semaphore that divides connections and memory between workspaces."""

import asyncio
import random
from collections import Counter

import pytest

from holdhub.db.core.shares import Shares


async def settled():
    for _ in range(3):
        await asyncio.sleep(0)


async def test_what_is_released_goes_to_the_key_that_holds_least():
    shares, served = Shares(total=3, each=3), []

    async def take(key):
        await shares.acquire(key)
        served.append(key)

    tasks = [asyncio.create_task(take(key)) for key in ["busy"] * 5 + ["quiet"]]
    await settled()
    shares.release("busy")
    await settled()

    assert served == ["busy", "busy", "busy", "quiet"]
    for task in tasks:
        task.cancel()


async def test_a_cancelled_waiter_lets_those_behind_it_through():
    shares = Shares(total=10, each=10)
    await shares.acquire("key", 5)
    large, small = (asyncio.create_task(shares.acquire("key", amount)) for amount in (10, 1))
    await settled()
    assert not small.done()

    large.cancel()
    await settled()

    assert small.done()


async def test_more_than_a_share_is_refused_rather_than_awaited_for_ever():
    with pytest.raises(ValueError, match="more than"):
        await Shares(total=10, each=4).acquire("key", 5)


@pytest.mark.parametrize("seed", range(5))
async def test_the_limits_hold_and_nothing_leaks_under_random_cancellation(seed):
    choose, shares, held = random.Random(seed), Shares(total=7, each=3), Counter()

    async def use(key, amount):
        async with shares.holding(key, amount):
            held[key] += amount
            try:
                assert held[key] <= 3
                assert held.total() <= 7
                await settled()
            finally:
                held[key] -= amount

    tasks = []
    for _ in range(400):
        tasks.append(asyncio.create_task(use(choose.randrange(4), choose.randint(1, 3))))
        if choose.random() < 0.4:
            choose.choice(tasks[-30:]).cancel()
        await asyncio.sleep(0)
    results = await asyncio.gather(*tasks, return_exceptions=True)

    assert {type(result) for result in results} == {type(None), asyncio.CancelledError}
    assert [shares.try_acquire(key, amount) for key, amount in enumerate([3, 3, 1, 1])] == [True] * 3 + [
        False
    ]
