"""What the hub concludes about a query follows from its structure, and not from words in its text."""

import pytest

from tests.harness import refused

RAISE = 'raiseActionItem(input: {title: "T"}) { id }'


@pytest.mark.parametrize(
    "query",
    ["{ " + "a " * 20_000 + "}", "#\n" * 20_001 + "{ badgeCount }", "{ badgeCount }" + "\n#" * 20_000],
    ids=["names", "comments before", "comments after"],
)
async def test_a_query_may_have_only_so_many_tokens(approver, query):
    with refused("too_large", "20000 tokens"):
        await approver.graphql(query)


async def test_a_query_may_have_exactly_that_many(approver):
    assert await approver.graphql("#\n" * 19_997 + "{ badgeCount }") == {"badgeCount": 0}


@pytest.mark.parametrize("query", ['{ "too deep" }', '{ "20000 tokens" }', '{ a(b: "unterminated) }'])
async def test_a_syntax_error_is_not_taken_for_a_limit(approver, query):
    with refused("invalid_input", "Syntax Error"):
        await approver.graphql(query)


@pytest.mark.parametrize(
    ("query", "status"),
    [
        (f"mutation {{ __typename {RAISE} }}", 429),
        (f"mutation {{ ...F {RAISE} }} fragment F on Mutation {{ name: __typename }}", 429),
        (f'mutation {{ ...F {RAISE} }} fragment F on Mutation {{ postNotice(title: "T") {{ id }} }}', 200),
    ],
    ids=["__typename", "__typename under an alias", "a write"],
)
async def test_only_a_write_beside_a_refusal_makes_the_status_200(hub, agent, query, status):
    await hub.operator.call("setAgentCap", agentId=agent.id, cap=1)
    await agent.ask()

    assert (await agent.post(query)).status_code == status


async def test_equal_badges_are_each_shaped_by_their_own_variables(approver):
    query = "subscription ($all: Boolean!) { badgeChanged { count revision @include(if: $all) } }"
    for wanted, keys in [(True, {"count", "revision"}), (False, {"count"})]:
        async with approver.socket() as socket:
            await socket.send(
                type="subscribe", id="1", payload={"query": query, "variables": {"all": wanted}}
            )
            assert (await socket.receive())["payload"]["data"]["badgeChanged"].keys() == keys
