"""Running things at once, and waiting for them."""

import asyncio

from tests.harness.api import Refused

PATIENCE = 20  # Seconds. Only a failing test waits this long.


async def race(calls):
    """Run the calls at once. Returns the results of those that succeeded, and the refusals."""
    results = await asyncio.gather(*calls, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException) and not isinstance(result, Refused):
            raise result
    refusals = [result for result in results if isinstance(result, Refused)]
    return [result for result in results if not isinstance(result, Refused)], refusals


async def pending(*calls):
    """Start calls that ought to block, check that they do, and return a future of their results.

    One call gives its result, and several give a list. The future fails well before a 60-second wait
    runs out, so a waiter that was never woken cannot pass for one that was.
    """
    tasks = [asyncio.ensure_future(call) for call in calls]
    done, _ = await asyncio.wait(tasks, timeout=0.2)
    assert not done, f"Returned without waiting: {[task.result() for task in done]}"
    results = tasks[0] if len(tasks) == 1 else asyncio.gather(*tasks)
    return asyncio.ensure_future(asyncio.wait_for(results, PATIENCE))


async def eventually(check, patience=PATIENCE):
    """The first true result of `await check()`, for changes that send no signal."""
    async with asyncio.timeout(patience):
        while not (result := await check()):
            await asyncio.sleep(0.03)
    return result
