"""Whether everyday calls slow down as settled items pile up."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from statistics import median
from typing import TypeVar

from bench.history import team_with
from bench.results import Goal, Result
from bench.rounds import compare
from bench.stage import Stage
from bench.teams import BACKLOG, HubTeam

T = TypeVar("T")

_MANY, _FEW = 1_000_000, 10_000
_SAMPLES = 60
_PAGE_SIZE = 50
_IN_SMALL_ROLE, _SMALL_ROLES_ITEMS = 1, 15  # The number of the person, and how many items they get.
_PAGE = """
    query($first: Int!) {
        actionItems(first: $first) { totalCount nodes { id title tool arguments raisedAt raisedBy { name } } }
    }
"""


async def timed(call: Callable[[], Awaitable[T]]) -> tuple[float, list[T]]:
    """The median in milliseconds, and what the calls returned."""
    seconds, replies = [], []
    for _ in range(_SAMPLES):
        started = time.perf_counter()
        replies.append(await call())
        seconds.append(time.perf_counter() - started)
    return 1000 * median(seconds), replies


async def badge(team: HubTeam) -> float:
    figure, counts = await timed(partial(team.badge_count, 0))
    if set(counts) != {BACKLOG}:
        raise RuntimeError(f"The badge should show {BACKLOG}, but shows {set(counts)}.")
    return figure


async def first_page(team: HubTeam) -> float:
    figure, pages = await timed(partial(team.as_person, _PAGE, first=_PAGE_SIZE))
    if (sizes := {(len(page["nodes"]), page["totalCount"]) for page in pages}) != {(_PAGE_SIZE, BACKLOG)}:
        raise RuntimeError(f"A page should have {_PAGE_SIZE} items of {BACKLOG}, but has {sizes}.")
    return figure


async def raise_item(team: HubTeam) -> float:
    figure, item_ids = await timed(partial(team.raise_item, 0))
    await team.dismiss(item_ids)
    return figure


async def add_small_role(team: HubTeam) -> None:
    await team.move_to_own_role(_IN_SMALL_ROLE, "legal")
    item_ids = [await team.raise_item(0, roles=["legal"]) for _ in range(_SMALL_ROLES_ITEMS)]
    await team.as_person(
        "mutation($ids: [ID!]!) { dismiss(itemIds: $ids) { count } }", _IN_SMALL_ROLE, ids=item_ids
    )


async def small_roles_read(query: str, least: int, most: int, team: HubTeam) -> float:
    figure, replies = await timed(partial(team.as_person, query, _IN_SMALL_ROLE))
    for reply in replies:
        if not least <= (found := reply if isinstance(reply, int) else len(reply["nodes"])) <= most:
            raise RuntimeError(f"{query} should find {least} to {most}, but finds {found}.")
    return figure


# Each with the least and the most that it may find. The role has less than a page, so no read can stop early.
_EVENTS = 2 * _SMALL_ROLES_ITEMS, _PAGE_SIZE - 1
_SMALL_ROLES_READS = {
    "feed": ("{ events(newestFirst: true) { nodes { id summary } } }", *_EVENTS),
    "unread count": ("{ unreadCount }", *_EVENTS),
    "settled page": (
        "{ actionItems(filter: {open: false}) { totalCount nodes { id title } } }",
        _SMALL_ROLES_ITEMS,
        _SMALL_ROLES_ITEMS,
    ),
    "search with no match": (
        '{ actionItems(filter: {open: false, search: "zebra"}) { totalCount nodes { id } } }',
        0,
        0,
    ),
}


async def run(stage: Stage) -> list[Result]:
    results = []
    async with team_with(stage, _MANY) as (*_, many), team_with(stage, _FEW) as (*_, few):

        async def add(name: str, calls: Callable[[HubTeam], Awaitable[float]], target: float) -> None:
            goal = Goal(f"{name}, {_MANY:,} settled items against {_FEW:,}, median", " ms", "at most", target)
            results.append(await compare(stage, goal, partial(calls, many), partial(calls, few)))

        for name, calls in {"Badge": badge, "First page": first_page, "Raise": raise_item}.items():
            await add(name, calls, 1.3)
        for team in (many, few):
            await add_small_role(team)
        for name, (query, least, most) in _SMALL_ROLES_READS.items():
            await add(f"Small role's {name}", partial(small_roles_read, query, least, most), 2)
    return results
