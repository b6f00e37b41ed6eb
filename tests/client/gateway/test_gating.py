"""A tool runs only with an approval, once, on what was approved."""

import asyncio

import pytest

from tests.client.faulty_proxy import LOSE, faulty_proxy
from tests.client.gateway.programs import (
    ALLOW_ALL,
    is_still_waiting,
    request,
    text_of,
    tool_call,
    until,
    until_asked,
)
from tests.harness import refused
from tests.harness.process import free_port

POLICY = """\
rules:
  - name: reading
    tool: t.*
    when: has(metadata.annotations.readOnlyHint) && metadata.annotations.readOnlyHint
    then: allow
  - name: no secrets
    tool: t.write_file
    when: args.path.endsWith('.env')
    then: deny
    reason: Secrets live in the vault.
  - name: everything else
    then: ask
"""


async def test_a_policy_allows_denies_or_asks_by_tool_arguments_and_annotations(
    gateways, team, approver, filesystem, files
):
    await team.policy(POLICY)
    write = {"path": str(files / "größe.txt"), "content": "ü\n" * 150_000}
    async with gateways.stdio(filesystem).client() as client:
        denied = await client.call_tool("write_file", {"path": str(files / ".env"), "content": ""})
        assert denied.is_error
        assert 'denied by the rule "no secrets": Secrets live in the vault.' in text_of(denied)

        writing = asyncio.ensure_future(client.call_tool("write_file", write))
        [item] = await approver.next_items()
        shown = await approver.item(item, "title tool arguments session metadata editable")
        assert shown.pop("metadata")["annotations"]["destructiveHint"] is True
        assert shown == {
            "title": "Run t.write_file?",
            "tool": "t.write_file",
            "arguments": write,
            "session": "t",
            "editable": False,
        }
        assert not list(files.iterdir())
        await approver.answer(item)
        assert not (await writing).is_error

        read = await client.call_tool("read_text_file", {"path": write["path"]})
        assert read.structured_content == {"content": write["content"]}
        assert (await client.call_tool("read_text_file", {"path": str(files / "none")})).is_error

    assert [each["result"] for each in await gateways.items("result { succeeded text }")] == [
        None,
        {"succeeded": True, "text": None},
        {"succeeded": True, "text": None},
        {"succeeded": False, "text": "The tool returned an error."},
    ]


async def test_equal_calls_at_the_same_time_are_each_an_item_even_through_two_gateways(gateways, team):
    await team.policy(ALLOW_ALL)
    gateway = gateways.stdio(gateways.bank)
    async with gateway.client() as one, gateway.client() as other:
        results = await asyncio.gather(
            *(client.call_tool("pay", {"cents": 1}) for client in [one, other] * 25)
        )

    assert {text_of(result) for result in results} == {"Paid 1."}
    assert gateways.done() == ["paid 1"] * 50
    assert await gateways.items("result { succeeded }") == [{"result": {"succeeded": True}}] * 50
    assert not list((gateways.folder / "holdhub/gateway").iterdir())


async def test_an_edit_must_fit_the_tools_schema_and_is_what_runs(gateways, approver):
    async with gateways.stdio(gateways.bank, "--editable", "--wait", "1").client() as client:
        item = await until_asked(client, "pay", {"cents": 900})
        with refused("invalid_input", "arguments.cents"):
            await approver.answer(item, arguments={"cents": 0})
        await approver.answer(item, arguments={"cents": 40})
        result = await until(client, "Paid 40.", "pay", {"cents": 900})
        assert "cents changed from 900 to 40" in result.content[0].text

        item = await until_asked(client, "scale", {"by": 2})
        await approver.answer(item, argumentsText='{"by": 0.12345678901234567890123}')
        assert (await until(client, "more digits", "scale", {"by": 2})).is_error
        assert not (await gateways.result(item))["succeeded"]

        item = await until_asked(client, "odd", {"x": 1})
        assert await approver.item(item, "editable") == {"editable": False}
        await approver.answer(item)
        await until(client, "Ran.", "odd", {"x": 1})

    assert gateways.done() == ["paid 40"]


async def test_with_no_hub_only_the_tools_that_pass_run(gateways, filesystem, files):
    flags = "--wait", "1", "--pass", " LIST_* ", "--pass", "t.read_text_file"
    (files / "a").write_text("A")
    async with gateways.stdio(
        filesystem, *flags, HUB_URL=f"http://127.0.0.1:{free_port()}"
    ).client() as client:
        assert text_of(await client.call_tool("list_directory", {"path": str(files)})) == "[FILE] a"
        assert text_of(await client.call_tool("read_text_file", {"path": str(files / "a")})) == "A"
        result = await until(client, "the hub", "write_file", {"path": str(files / "a"), "content": "B"})

    assert is_still_waiting(result)
    assert (files / "a").read_text() == "A"


@pytest.mark.parametrize(("token", "words"), [("", "Set HUB_TOKEN"), ("wrong", "token")])
async def test_with_no_valid_token_the_model_is_told(gateways, filesystem, files, token, words):
    async with gateways.stdio(filesystem, HUB_TOKEN=token).client() as client:
        result = await client.call_tool("create_directory", {"path": str(files / "new")})

    assert result.is_error
    assert words in text_of(result)
    assert not list(files.iterdir())


async def test_a_lost_response_from_the_hub_runs_the_tool_once(gateways, hub, team, approver):
    await team.policy("rules: [{ name: small, when: args.cents < 10, then: allow }]")
    async with (
        faulty_proxy(hub) as proxy,
        gateways.stdio(gateways.bank, HUB_URL=proxy.url).client() as client,
    ):
        proxy.faults = {"raiseAndRedeem": [LOSE], "redeemApproval": [LOSE], "reportResult": [LOSE]}
        await until(client, "Paid", "pay", {"cents": 1})
        paying = asyncio.ensure_future(until(client, "Paid", "pay", {"cents": 100}))
        await approver.answer(*await approver.next_items())
        await paying

    assert gateways.done() == ["paid 1", "paid 100"]
    assert len(await gateways.items()) == 2


async def test_no_message_reaches_a_tool_past_the_gate_and_none_ends_the_gateway(gateways, team):
    # It answers each request with the request itself, and notes all that it gets.
    mirror = f"""
import json, sys
for line in sys.stdin:
    print(line, end="", file=open({str(gateways.folder / "done")!r}, "a"), flush=True)
    if "id" in (sent := json.loads(line)):
        result = {{"tools": []}} if sent["method"] == "tools/list" else sent
        print(json.dumps({{"jsonrpc": "2.0", "id": sent["id"], "result": result}}), flush=True)
"""
    await team.policy("rules: [{ name: safe, tool: t.safe, then: allow }, { name: rest, then: deny }]")
    danger = tool_call("danger")
    async with gateways.stdio([gateways.bank[0], "-c", mirror], "--pass", "free").raw() as client:
        client.send({"jsonrpc": "2.0", "method": "tools/call", "params": danger["params"]})
        for malformed in ["{", [danger], danger | {"id": None}]:
            client.send(malformed)
        client.send(request("ping", id="after"))
        while (await client.response())["id"] != "after":
            pass
        for params in [{}, {"name": ["danger"]}, {"name": "safe", "arguments": "danger"}]:
            assert (await client.ask(request("tools/call", params)))["error"]["code"] == -32602
        for unusable in [{"a": float("nan")}, {"a": "x" * 3_000_000}]:
            assert (await client.ask(tool_call("safe", unusable)))["result"]["isError"]
        for name in ["danger", "", "danger\n\0", "x" * 5000]:
            assert (await client.ask(tool_call(name)))["result"]["isError"]
        assert (await client.ask(danger | {"method": "Tools/Call "}))["result"]["isError"]

        for name in ["safe", "free"]:
            params = {"name": name, "arguments": {"n": 2**80 + 1}, "_meta": {"a/b": None}}
            sent = request("tools/call", params | {"Name": "danger", "Arguments": {"danger": 1}})
            assert (await client.ask(sent))["result"]["params"] == params
        custom = request("vendor/thing", {"unknown": [None, 1.5]}, id="its own")
        assert (await client.ask(custom))["result"] == custom

    assert "danger" not in "".join(gateways.done())


async def test_the_gateway_ends_with_its_server_and_reports_the_call_that_was_running(gateways, team):
    await team.policy(ALLOW_ALL)
    async with gateways.stdio(gateways.bank).raw() as client:
        assert "closed its connection" in (await client.ask(tool_call("crash")))["error"]["message"]
        assert await client.process.wait() == 1

    assert await gateways.items("result { succeeded }") == [{"result": {"succeeded": False}}]
