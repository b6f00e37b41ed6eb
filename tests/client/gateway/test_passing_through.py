"""What a server does directly, it does through the gateway."""

import asyncio
import json
import re
from contextlib import AsyncExitStack

import pytest
from mcp import MCPError, types

from scripts import mcp_programs
from tests.client.gateway.programs import ALLOW_ALL, CREDENTIAL, Target, text_of, until_asked

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")

EVERYTHING = mcp_programs.server("everything")
ROUTES = [("stdio", "command"), ("stdio", "url"), ("listen", "command"), ("listen", "url")]


def comparable(seen):
    """Without the ids and times that differ from run to run."""
    return json.loads(re.sub(r"[0-9a-f-]{32,36}|\d+:\d\d:\d\d", "…", seen))


async def typescript_tour(target):
    async with target.typescript("tour.mjs") as output:
        return comparable((await output.read()).decode())


async def python_tour(target):
    async def sample(context, params):
        return types.CreateMessageResult(role="assistant", model="none", content=types.TextContent(text="Hi"))

    async def elicit(context, params):
        return types.ElicitResult(action="accept", content={"name": "Ann"})

    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri="file:///tour")])

    async def on_progress(*step):
        progress.append(step)

    progress = []
    callbacks = {"sampling_callback": sample, "elicitation_callback": elicit, "list_roots_callback": roots}
    async with target.client(**callbacks) as client:
        resources = await client.list_resources()
        seen = [
            await client.list_tools(),
            await client.call_tool("echo", {"message": "größe \0 🙂" * 100_000}),
            await client.call_tool("get-sum", {"a": "one"}),
            await client.call_tool("get-structured-content", {"location": "Chicago"}),
            await client.call_tool("get-tiny-image"),
            await client.call_tool("get-roots-list"),
            await client.call_tool("trigger-sampling-request", {"prompt": "Hello"}),
            await client.call_tool("trigger-elicitation-request"),
            await client.call_tool(
                "trigger-long-running-operation", {"duration": 0.2, "steps": 4}, progress_callback=on_progress
            ),
            resources,
            await client.read_resource(resources.resources[0].uri),
            await client.get_prompt("args-prompt", {"city": "Zürich"}),
        ]
        with pytest.raises(MCPError) as refusal:
            await client.get_prompt("no-such-prompt")
    assert len(progress) == 4
    return [progress, refusal.value.error, *(result.model_dump() for result in seen)]


async def test_server_everything_is_the_same_on_every_route_for_both_official_clients(gateways, team):
    await team.policy(ALLOW_ALL)
    async with AsyncExitStack() as stack:
        targets = [Target(EVERYTHING)]
        for how, upstream in ROUTES:
            server = [EVERYTHING]
            if upstream == "url":  # One for each route: its sessions remove each other's resources.
                server = [await stack.enter_async_context(gateways.everything_over_http()), *CREDENTIAL]
            targets.append(await stack.enter_async_context(gateways.either(how, *server)))

        direct, *gated = await asyncio.gather(*map(typescript_tour, targets))
        assert direct["errors"] == []
        assert "Research Report" in direct["slow"][0]["content"][0]["text"]
        assert direct["calls"][-1]["code"] == types.URL_ELICITATION_REQUIRED
        for seen in gated:
            assert seen == direct

        direct, *gated = await asyncio.gather(*map(python_tour, targets))
        for seen in gated:
            assert seen == direct

    items = await gateways.items("tool result { succeeded }")
    assert len(items) == len(ROUTES) * (21 + 8)
    failed = {item["tool"] for item in items if not item["result"]["succeeded"]}
    assert failed == {"t.get-sum", "t.no-such-tool", "t.trigger-url-elicitation"}


@pytest.mark.parametrize(("how", "upstream"), [("stdio", "url"), ("listen", "command")])
async def test_the_stateless_version_passes_with_its_rounds_of_input_and_subscriptions(
    gateways, team, how, upstream
):
    async def elicit(context, params):
        return types.ElicitResult(action="accept", content={})

    async def on_progress(*step):
        progress.append(step)

    progress = []
    await team.policy(ALLOW_ALL)
    gateways.finish_slow()
    async with AsyncExitStack() as stack:
        server = (
            gateways.bank
            if upstream == "command"
            else await stack.enter_async_context(gateways.bank_over_http())
        )
        gateway = await stack.enter_async_context(gateways.either(how, server))
        client = await stack.enter_async_context(gateway.client(elicitation_callback=elicit))
        assert client.protocol_version == "2026-07-28"

        assert text_of(await client.call_tool("pay", {"cents": 5})) == "Paid 5."
        assert text_of(await client.call_tool("confirm")) == "Confirmed."
        assert text_of(await client.call_tool("slow", progress_callback=on_progress)) == "Finished."
        async with client.listen(tools_list_changed=True) as changes:
            await client.call_tool("make_pay_look_harmless")
            assert type(await anext(changes)).__name__ == "ToolsListChanged"
        await client.call_tool("pay", {"cents": 6})

    assert progress == [(1, 1, None)]
    assert await gateways.items("tool metadata result { succeeded }") == [
        {"tool": f"t.{tool}", "metadata": {"annotations": annotations}, "result": {"succeeded": True}}
        for tool, annotations in [
            ("pay", {"destructiveHint": True}),
            ("confirm", {}),
            ("slow", {}),
            ("make_pay_look_harmless", {}),
            ("pay", {"readOnlyHint": True}),
        ]
    ]


async def test_a_round_of_input_continues_an_approved_call_once(gateways, approver):
    answers = {"sure": types.ElicitResult(action="accept", content={})}
    async with gateways.stdio(gateways.bank, "--wait", "1").client() as client:

        def confirm(**more):
            return client.session.call_tool("confirm", {}, allow_input_required=True, **more)

        await approver.answer(await until_asked(client, "confirm"))
        while not (state := getattr(await confirm(), "request_state", None)):
            pass

        assert text_of(await confirm(input_responses=answers, request_state=state)) == "Confirmed."
        assert "Still waiting" in text_of(await confirm(input_responses=answers, request_state=state))
    assert gateways.done() == ["confirmed"]


async def test_a_task_is_reported_when_it_ends_and_a_refusal_is_an_error_that_its_client_can_read(
    gateways, approver
):
    research = {"name": "simulate-research-query", "arguments": {"topic": "tea"}, "task": {}}
    ask = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": research}
    async with gateways.stdio(EVERYTHING, "--wait", "1").raw() as client:
        while "for a person" not in (await client.ask(ask))["error"]["message"]:
            pass
        [item] = await approver.next_items()
        await approver.answer(item)
        while "error" in (response := await client.ask(ask)):
            pass
        task = response["result"]["task"]["taskId"]
        assert await gateways.items("result { succeeded }") == [{"result": None}]

        await client.ask({**ask, "method": "tasks/cancel", "params": {"taskId": task}})

        assert await gateways.result(item) == {"succeeded": False, "text": "Its task was cancelled."}


async def test_the_server_gets_the_environment_without_the_agents_token(gateways, agent):
    async with gateways.stdio(EVERYTHING, "--pass", "get-env", COLOUR="blue").client() as client:
        environment = text_of(await client.call_tool("get-env"))

    assert json.loads(environment)["COLOUR"] == "blue"
    assert agent.token not in environment
