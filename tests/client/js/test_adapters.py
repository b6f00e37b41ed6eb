"""The adapters of client-js, in the real SDKs with their offline models."""

import json

import pytest

from scripts import client_js
from scripts.node import node
from tests.client.faulty_proxy import STALL, times_raised
from tests.client.policies import REFUNDS
from tests.client.programs import interrupted, result_of
from tests.harness import refused

SDKS = {
    "ai-7": ["ai-sdk.mjs"],
    "ai-6": ["--import", "./use-ai-6.mjs", "ai-sdk.mjs"],
    "openai-agents": ["openai-agents.mjs"],
}
CALL = {"order": "1042", "cents": 9000, "card": "4242"}
SHOWN = CALL | {"card": "(hidden)"}
STARTED_BEFORE = "This call was started before, and was not run again. Check its effect before repeating it."

each_sdk = pytest.mark.parametrize("sdk", SDKS)
each_adapter = pytest.mark.parametrize("sdk", ["ai-7", "openai-agents"])


@pytest.fixture(scope="session", autouse=True)
def _installed():
    client_js.install_beside_sdks()


@pytest.fixture
def start(programs, hub, agent):
    def start(sdk, *steps, via=hub, **scenario):
        command = node(*SDKS[sdk], json.dumps({"steps": steps, **scenario}))
        return programs.start(command, via.url, agent.token, cwd=client_js.SDKS)

    return start


@each_sdk
async def test_each_call_runs_only_if_approved_and_a_stop_ends_the_run(
    start, team, agent, approver, manager, sdk
):
    await team.policy(REFUNDS.replace("== 13", "== '13'"))
    allowed, closed, broken = CALL | {"cents": 1}, CALL | {"order": "13"}, CALL | {"order": "broken"}
    program = await start(
        sdk, [CALL | {"order": " 1042 "}, CALL], [allowed, closed], [broken], [CALL], [CALL]
    )

    items = [await program.next("waiting") for _ in range(2)]
    for item in items:  # As the tool will get them: its schema trims the order.
        asked = {"title": "Refund 1042?", "tool": "refund", "arguments": SHOWN}
        assert await approver.item(item, "title tool arguments") == asked
    await approver.answer(items[0], "DENY", text="Twice")
    await approver.answer(items[1])
    assert await program.next("ran") == CALL
    told = await program.next("told")
    told.remove({"refunded": 9000})
    assert told[0].endswith(
        f"The tool did not run. {approver.name} denied the request: Twice. "
        "Do not repeat the call unless a person asks for it."
    )
    assert await result_of(agent, items[1]) == {"succeeded": True, "text": None}

    assert await program.next("ran") == allowed
    by_rule = (await program.next("told"))[1]
    assert 'denied by the rule "closed accounts": That account is closed. If that names a mistake' in by_rule

    await approver.answer(item := await program.next("waiting"))
    assert await program.next("ran") == broken
    [failure] = await program.next("told")
    assert ("An error occurred" if sdk == "openai-agents" else "secret") in failure
    assert await result_of(agent, item) == {"succeeded": False, "text": "It threw RangeError."}

    await program.next("waiting")
    await manager.stop(agent, reason="Runaway")
    assert await program.rest() == [{"error": ["Stopped", f"{manager.name} stopped this work: Runaway"]}]


@each_sdk
async def test_an_edit_must_pass_the_tools_schema_and_the_model_is_told_of_it(start, approver, sdk):
    program = await start(sdk, *[[CALL]] * 4, gate={"editable": True}, stream=True)
    item = await program.next("waiting")
    for mistake in ({"cents": -1}, {"card": "1111"}, {"pin": "1"}, {"more": 1}):
        with refused("invalid_input"):
            await approver.answer(item, arguments=SHOWN | mistake)
    await approver.answer(item, arguments=SHOWN | {"cents": 40}, text="Less")
    assert await program.next("ran") == CALL | {"cents": 40}
    note = (
        f"{approver.name} edited the arguments before approving, and the tool ran with the edit: "
        "cents changed from 9000 to 40. They said: Less"
    )
    assert await program.next("told") == [{"note": note, "result": {"refunded": 40}}]

    for edit, why in [({"cents": 666}, "fails the tool's validation"), ({"order": " 7"}, "would change it")]:
        await approver.answer(item := await program.next("waiting"), arguments=SHOWN | edit)
        assert why in (await program.next("told"))[0]
        assert (await result_of(approver, item))["succeeded"] is False

    await approver.answer(await program.next("waiting"))
    assert await program.rest() == [{"ran": CALL}, {"told": [{"refunded": 9000}]}]


async def test_a_hidden_arguments_default_is_not_sent_in_the_schema(start, approver):
    call = {"order": "1042", "cents": 9000}
    program = await start("ai-7", [call], parameters="union", gate={"editable": True})
    item = await program.next("waiting")
    assert "4242" not in (await approver.item(item, "schemaText"))["schemaText"]
    await approver.answer(item, arguments=SHOWN | {"cents": 40})
    assert await program.next("ran") == CALL | {"cents": 40}


async def test_a_schema_that_the_hub_refuses_or_that_has_changed_keeps_no_call_from_its_item(start, approver):
    killed = await start("ai-7", [CALL], parameters="pattern", keyed=True, gate={"editable": True})
    item = await killed.next("waiting")
    await killed.kill()
    with refused("invalid_input"):
        await approver.answer(item, arguments=SHOWN | {"cents": "40"})
    await approver.answer(item, arguments=SHOWN | {"cents": 40})
    upgraded = await start("ai-7", [CALL], keyed=True, gate={"editable": True})
    assert await upgraded.next("ran") == CALL | {"cents": 40}


@each_adapter
async def test_an_aborted_run_abandons_its_item(start, proxy, agent, sdk):
    proxy.faults["actionItem"] = [STALL]
    program = await start(sdk, [CALL], via=proxy)
    item = await program.next("waiting")
    assert await interrupted(program, proxy) == [{"interrupted": True}]
    assert (await agent.item(item, "abandonedAt"))["abandonedAt"]


@each_adapter
async def test_a_misspelt_hidden_name_sends_nothing(start, agent, sdk):
    program = await start(sdk, [CALL], gate={"hide": ["crad"]})
    said = 'hide names "crad", which is not an argument of refund.'
    assert await program.rest() == [{"error": ["NotConfigured", said]}]
    assert await times_raised(agent) == 0


@pytest.mark.parametrize(("tool", "parts"), [("generator", ["Started."]), ("iterable", [])])
async def test_a_tool_that_streams_starts_after_its_approval_and_is_reported_at_its_end(
    start, approver, tool, parts
):
    broken = CALL | {"order": "broken"}
    program = await start("ai-7", [broken], tool=tool, stream=True)
    await approver.answer(item := await program.next("waiting"))
    printed = await program.rest()
    assert {"ran": broken} in printed
    assert [each["part"] for each in printed if "part" in each] == parts
    assert await result_of(approver, item) == {"succeeded": False, "text": "It threw RangeError."}


@pytest.mark.parametrize(
    ("sdk", "steps", "saved"), [("ai-7", [[CALL], [CALL]], False), ("openai-agents", [[CALL]], True)]
)
async def test_a_call_that_is_replayed_under_its_key_runs_once(start, approver, sdk, steps, saved):
    program = await start(sdk, *steps, keyed=True, saved=saved)
    await approver.answer(await program.next("waiting"))
    ran, first, second = await program.rest()
    assert (ran, first) == ({"ran": CALL}, {"told": [{"refunded": 9000}]})
    assert second["told"][0].endswith(STARTED_BEFORE)


async def test_a_tool_with_an_output_schema_gets_no_text_in_place_of_its_output(start, approver):
    program = await start("openai-agents", [CALL], [CALL], outputSchema=True, gate={"editable": True})
    await approver.answer(await program.next("waiting"), arguments=SHOWN | {"cents": 40})
    await program.next("ran")
    assert await program.next("told") == [{"refunded": 40}]
    await approver.answer(await program.next("waiting"), "DENY")
    [printed] = await program.rest()
    assert printed["error"][0] == "ToolNotRun"
