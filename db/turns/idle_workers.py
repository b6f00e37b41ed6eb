"""One change wakes all of a queue's idle workers. In each process, only as many claim as can get a turn."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeAlias, TypeVar

from sqlalchemy import func, select

from holdhub.db import tables
from holdhub.db.core.database import Database
from holdhub.db.core.statements import Statement
from holdhub.db.holds import verdicts
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.turns import marks

T = TypeVar("T")

# Whether a worker's claim ran to its end, with a turn or without.
_Completed: TypeAlias = asyncio.Future[bool]

_COUNT_READY = Statement(
    select(func.count()).select_from(marks.oldest_ready(tables.turns.c.id).limit(marks.FIRST_ROWS).subquery())
)


async def claim_if_needed(
    db: Database, agent: AgentScope, queue: str, claim: Callable[[], Awaitable[T | None]]
) -> T | None:
    """Run `claim`, unless other workers' claims, which start after this call, take all that is ready.

    If one of those is refused or its worker leaves, this worker claims after all.
    """
    completed: _Completed = asyncio.get_running_loop().create_future()
    try:
        choose = partial(_choose, db, agent, queue)
        if chosen := await db.batched(("claim", agent, queue), choose, completed, share=agent.workspace_id):
            await asyncio.wait(chosen)
            if all(other.result() for other in chosen):
                return None
        claimed = await claim()
        completed.set_result(True)
        return claimed
    finally:
        if not completed.done():
            completed.set_result(False)


async def _choose(
    db: Database, agent: AgentScope, queue: str, workers: list[_Completed]
) -> list[list[_Completed]]:
    """For each worker, those that claim in its place. One always claims, so they learn of a stop."""
    count = 1
    if len(workers) > 1:
        ready = await db.value(_COUNT_READY, agent=agent.agent_id, queue=queue, limit=len(workers))
        if ready > 1 and not (await verdicts.from_pauses_and_stops(db, [agent]))[0].holds:
            count = ready
    chosen = workers[:count]
    return [[] if number < count else chosen for number in range(len(workers))]
