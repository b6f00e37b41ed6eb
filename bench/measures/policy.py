"""What a call costs that the last of 100 rules allows, and whether that grows as its limit fills."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial

from bench import history, teams
from bench.copies import renumbered
from bench.measures import raises
from bench.measures.history import timed
from bench.results import Goal, Result
from bench.rounds import compare
from bench.stage import Stage
from bench.teams import AGENTS, HubTeam, Team

_MANY, _FEW = 1_000_000, 10_000
_CENTS = 4900
_APART = "interval '10 seconds'"
# Every rule is for the call's tool, so each call evaluates 100 conditions and a sum.
_POLICY = "\n".join(
    [
        "rules:",
        *(
            f"- {{ name: r{n}, tool: refund, when: args.order == {n} && args.cents > 0, then: deny }}"
            for n in range(99)
        ),
        "- { name: small, tool: refund, when: args.cents < 5000, then: allow,",
        "    limit: { per: 30d, calls: 9000000, sum: args.cents, total: 90000000000 } }",
    ]
)
_SAVE = (
    "mutation($slug: String!, $source: String!) { setPolicy(workspace: $slug, source: $source) { version } }"
)
_USED = "query($slug: String!) { workspace(slug: $slug) { policyLimits { callsUsed } } }"
_MANAGERS_READS = {
    "Insights page": "insights { calls } insightsOverall { calls } insightsByDay { calls }",
    "Replay of 10,000 calls under 100 rules": f'testPolicy(source: """{_POLICY}""") {{ calls }}',
}


async def _run(team: HubTeam, agent: int) -> None:
    if not await team.raise_and_redeem(agent, secrets.token_hex(16)):
        raise RuntimeError("The policy should have allowed the call.")


async def _burst(team: HubTeam) -> float:
    async def run_all(agent: int) -> None:
        for _ in range(raises.EACH):
            await _run(team, agent)

    started = time.perf_counter()
    await asyncio.gather(*map(run_all, range(AGENTS)))
    seconds = time.perf_counter() - started
    await asyncio.sleep(raises.INDEXING_SECONDS)
    return AGENTS * raises.EACH / seconds


async def _one_call(team: HubTeam) -> float:
    return (await timed(partial(_run, team, 0)))[0]


async def _one_raise(team: Team) -> float:
    figure, item_ids = await timed(partial(team.raise_item, 0))
    await team.dismiss(item_ids)
    return figure


@asynccontextmanager
async def _team_with(stage: Stage, allowed: int) -> AsyncIterator[HubTeam]:
    """The copies are older than the originals, so their running totals count down from there."""
    calls = f"n * CASE WHEN holder_id = workspace_id THEN {AGENTS} ELSE 1 END"
    earlier = {column: f"{column} - {calls}" for column in ("calls_before", "calls_after")}
    earlier |= {
        column: f"{column} - {_CENTS}::numeric * {calls}" for column in ("amount_before", "amount_after")
    }
    more = {
        "rule_uses": earlier | {"at": f"at - n * {_APART}"},
        "items": {"idempotency_key": "idempotency_key || n", "automatic_at": f"automatic_at - n * {_APART}"},
        "grants": renumbered("item_id"),
    }
    async with stage.another_hub() as (url, hub):
        team = HubTeam(hub.port, "bench")
        with closing(team.http):
            await team.set_up(url, people=1)
            await team.manage(_SAVE, source=_POLICY)
            await asyncio.gather(*(_run(team, agent) for agent in range(AGENTS)))
            await history.multiply(url, allowed // AGENTS, more, _APART)
            if (used := (await team.manage(_USED))["policyLimits"]) != [{"callsUsed": allowed}]:
                raise RuntimeError(f"The limit should have counted {allowed:,} calls, but has {used}.")
            yield team


async def _seconds_to_read(team: HubTeam, fields: str) -> float:
    started = time.perf_counter()
    await team.manage(f"query($slug: String!) {{ workspace(slug: $slug) {{ {fields} }} }}")
    return time.perf_counter() - started


async def against_floor(stage: Stage) -> list[Result]:
    rate = Goal(f"Allowed calls a second, 100 rules, {AGENTS} agents", "/s", "at least", 0.3)
    one = Goal("One allowed call, 100 rules, median", " ms", "at most", 4)
    async with teams.pair(stage) as (hub, floor):
        assert isinstance(hub, HubTeam)
        await hub.manage(_SAVE, source=_POLICY)
        return [
            await compare(stage, rate, partial(_burst, hub), partial(raises.burst, floor)),
            await compare(stage, one, partial(_one_call, hub), partial(_one_raise, floor)),
        ]


async def against_short_history(stage: Stage) -> list[Result]:
    sizes = f"{_MANY:,} in the limit's span against {_FEW:,}"
    rate = Goal(f"Allowed calls a second, {sizes}", "/s", "at least", 0.77)
    one = Goal(f"One allowed call, {sizes}, median", " ms", "at most", 1.3)
    async with _team_with(stage, _MANY) as many, _team_with(stage, _FEW) as few:
        results = [
            await compare(stage, rate, partial(_burst, many), partial(_burst, few)),
            await compare(stage, one, partial(_one_call, many), partial(_one_call, few)),
        ]
        for name, fields in _MANAGERS_READS.items():
            seconds = [round(await _seconds_to_read(many, fields), 3) for _ in range(stage.rounds)]
            results.append(Result(Goal(f"{name}, of {_MANY:,} calls", " s", "under", 20), seconds))
        return results


MEASURES = {"policy": against_floor, "policy-history": against_short_history}
