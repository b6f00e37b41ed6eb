"""How long it takes to find something in a long history, beside another workspace's."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from bench import history
from bench.copies import renumbered
from bench.results import Goal, Result
from bench.stage import Stage
from bench.teams import AGENTS, HubTeam
from holdhub.db.core import database
from holdhub.db.core.statements import Statement

_SETTLED, _NOTICES, _RARE_ITEMS, _PAGE = 200_000, 20_000, 3, 50
_COPIES = _SETTLED // AGENTS  # Five minutes apart.
_RETIRED_UNTIL = _COPIES // 5  # A quarter of the items up to this copy have a tool that is not used since.

_NODE = "id title tool detailedOutcome raisedBy { name } answer { at by { name } }"
_LISTS = {
    "Settled": f"""query($filter: ActionItemFilter) {{
        actionItems(filter: $filter) {{ nodes {{ {_NODE} }} }}
    }}""",
    "Audit": f"""query($slug: String!, $filter: AuditFilter) {{ workspace(slug: $slug) {{
        auditTrail(filter: $filter, newestFirst: true) {{ nodes {{ id summary item {{ {_NODE} }} }} }}
    }} }}""",
}
_CHOICES = "{ agents { name } tools people { name } }"
_DENY = "mutation($id: ID!) { answer(input: {itemId: $id, decision: DENY}) { id } }"
_COPY_NOTICE = Statement(f"""
    INSERT INTO events (workspace_id, id, kind, actor_id, summary, audience, subject_id)
    SELECT workspace_id, gen_random_uuid(), kind, actor_id, summary || n, 'AUDIT_ONLY', subject_id
    FROM events, generate_series(1, {_NOTICES}) AS n WHERE kind = 'notice.posted'
""")
_DATE_BACK = Statement(
    f"UPDATE events SET at = at - {_COPIES} * interval '5 minutes' WHERE position <= $last"
)


async def _raise_models(team: HubTeam) -> list[str]:
    """An item for each agent: half are refunds that ran, and half deployments that were denied."""
    items = []
    for agent in range(AGENTS):
        if agent % 2:
            tool = "legacy" if agent % 4 == 1 else "deploy"
            items.append(await team.raise_item(agent, title="Deploy build 77?", tool=tool))
            await team.as_person(_DENY, id=items[-1])
        else:
            items.append(await team.raise_item(agent))
            await team.approve(items[-1])
            await team.redeem(agent, items[-1])
    return items


@asynccontextmanager
async def _team(stage: Stage) -> AsyncIterator[HubTeam]:
    async with stage.another_hub() as (url, hub), database.connect(url) as db:
        team, neighbour = HubTeam(hub.port, "bench"), HubTeam(hub.port, "neighbour")
        with closing(team.http), closing(neighbour.http):
            for each in (neighbour, team):
                await each.set_up(url, people=2)
                await each.as_agent('mutation { postNotice(title: "Nightly sync done ") { id } }')
                models = await _raise_models(each)
            await db.run(_COPY_NOTICE)
            await db.run(_DATE_BACK, last=await db.horizon())
            retired, deploy = (
                f"n > {_RETIRED_UNTIL} AND {{}} = ANY('{{{{{','.join(models[1::4])}}}}}')",
                models[3],
            )
            as_deploy = f"(SELECT terms FROM search_terms WHERE item_id = '{deploy}')"
            more = {
                "grants": renumbered("item_id"),
                "events": {"at": "at + n * interval '5 minutes'"},
                "items": {"tool": f"CASE WHEN {retired.format('id')} THEN 'deploy' ELSE tool END"},
                "search_terms": {
                    "terms": f"CASE WHEN {retired.format('item_id')} THEN {as_deploy} ELSE terms END"
                },
            }
            await history.multiply(url, _COPIES, more)
            for _ in range(_RARE_ITEMS):
                item = await team.raise_item(0, title="Wire to Zanzibar?", tool="wire")
                await team.as_person(_DENY.replace("DENY", "APPROVE"), 1, id=item)
            yield team


async def _filters(team: HubTeam) -> dict[str, list[tuple[dict[str, object], bool]]]:
    """By what they have in common. Each comes with whether it fills a page."""
    choices = await team.as_person(f"{{ itemFilterChoices {_CHOICES.replace('name', 'id name')} }}")
    agents = {agent["name"]: agent["id"] for agent in choices["agents"]}
    often, seldom = [(await team.as_person("{ viewer { id } }", number))["id"] for number in (0, 1)]
    month_ago = datetime.now(UTC) - timedelta(days=30)
    one_day = {"since": month_ago.isoformat(), "until": (month_ago + timedelta(days=1)).isoformat()}
    return {
        "common values": [
            (wanted, True)
            for wanted in (
                {"search": "refund"},
                {"tool": "refund"},
                {"outcome": "DENIED"},
                {"agentId": agents["agent-0"]},
                {"personId": often},
                {"until": one_day["until"]},
                one_day,
                one_day | {"tool": "deploy"},
            )
        ],
        "rare values": [
            (wanted, False)
            for wanted in (
                {"search": "zanzibar"},
                {"tool": "wire"},
                {"outcome": "NEVER_RUN"},
                {"outcome": "FAILED"},
                {"personId": seldom},
                {"personId": seldom, "tool": "refund"},
                one_day | {"tool": "wire"},
            )
        ],
        "common values that never meet": [
            ({"tool": "refund", "outcome": "DENIED"}, False),
            ({"tool": "refund", "agentId": agents["agent-1"]}, False),
        ],
        "a tool with 10,000 items, all old": [({"tool": "legacy"}, True)],
    }


async def _page(team: HubTeam, listing: str, wanted: dict[str, object], full: bool) -> None:
    page: Any
    if listing == "Audit":
        page = (await team.manage(_LISTS[listing], filter=wanted))["auditTrail"]
    else:
        page = await team.as_person(_LISTS[listing], filter={"open": False, **wanted})
    if (len(page["nodes"]) == _PAGE) != full:
        raise RuntimeError(f"{listing} has {len(page['nodes'])} entries for {wanted}.")


async def _slowest(stage: Stage, title: str, reads: list[Callable[[], Awaitable[object]]]) -> Result:
    """The rounds of the read with the highest median."""
    results = []
    for read in reads:
        await read()
        figures = []
        for _ in range(stage.rounds):
            started = time.perf_counter()
            await read()
            figures.append(round(1000 * (time.perf_counter() - started), 3))
        results.append(Result(Goal(f"{title}, of {_SETTLED:,} items, slowest", " ms", "under", 500), figures))
    return max(results, key=lambda result: result.score)


async def run(stage: Stage) -> list[Result]:
    async with _team(stage) as team:
        groups = await _filters(team)
        results = [
            await _slowest(
                stage, f"{listing} by {name}", [partial(_page, team, listing, *each) for each in group]
            )
            for listing in _LISTS
            for name, group in groups.items()
        ]
        of_trail = f"query($slug: String!) {{ workspace(slug: $slug) {{ auditFilterChoices {_CHOICES} }} }}"
        reads = [
            partial(team.as_person, f"{{ itemFilterChoices {_CHOICES} }}"),
            partial(team.manage, of_trail),
        ]
        return [*results, await _slowest(stage, "Choices to filter by", [*reads])]
