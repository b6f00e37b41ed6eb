"""No condition, shell line or document can stall the hub."""

import asyncio

import pytest

from tests.api.policy.calls import ask, outcome, rules, run

LONG_TEXTS = {"texts": ["a" * 2000] * 90}
# Few iterations, so CEL's own budget does not stop it, and each runs for long in native code.
SLOW = "args.texts.all(a, args.texts.all(b, (a + b).replace('a', a).size() > 0))"


async def test_a_slow_ask_denies_and_a_slow_allow_does_not_match_while_others_are_served(hub, team, agent):
    await team.policy(
        rules(
            f'name: slow allow, tool: a, when: "{SLOW}", then: allow',
            f'name: slow ask, tool: b, when: "{SLOW}", then: ask',
            "name: quick, tool: c, then: allow",
        )
    )
    neighbour = await team.agent()
    slow = asyncio.gather(*(ask(agent, tool, LONG_TEXTS) for tool in "abab"))

    assert (await run(neighbour, "c"))["redeemedAt"]
    assert (await hub.client().http.get("/healthz")).is_success
    assert not slow.done()
    allow, asked, *_ = await slow
    assert (outcome(allow), outcome(asked)) == (None, "DENIED")
    assert "take too long to check" in asked["answer"]["text"]
    assert (await run(agent, "c"))["redeemedAt"]


@pytest.mark.parametrize(
    "condition",
    [
        "args.list.all(a, args.list.all(b, args.list.all(c, a + b + c >= 0)))",
        "args.text.replace('a', args.text).replace('a', args.text).size() > 0",
    ],
)
async def test_a_condition_that_runs_away_denies(team, agent, condition):
    await team.policy(rules(f'name: it, when: "{condition}", then: ask'))

    item = await ask(agent, arguments={"list": list(range(2000)), "text": "a" * 100_000})

    assert outcome(item) == "DENIED"


@pytest.mark.parametrize(
    "line", ["$(" * 60_000, "ls;" * 60_000 + "rm x", "ls " + "{a,b}" * 30_000, "'" * 99_999], ids=len
)
async def test_a_huge_shell_line_is_answered_and_never_allowed(team, agent, line):
    await team.policy(
        rules('name: look, commands: "ls *", then: allow', 'name: rm, commands: "rm *", then: deny')
    )

    assert outcome(await ask(agent, arguments={"command": line})) != "APPROVED"
