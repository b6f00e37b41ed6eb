"""MCP, through the official client, and through bare HTTP for what that client cannot send."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.harness.examples import run
from tests.harness.mcp import RUN, call, post, raised


@asynccontextmanager
async def connected(agent, mode="auto"):
    headers = {"authorization": f"Bearer {agent.token}", "host": "hub.example.com"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=70) as http,
        Client(streamable_http_client(f"{agent.server.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_completes_the_loop_under_a_public_name(hub, agent, approver, mode):
    async with connected(agent, mode) as client:
        item = await raised(client, idempotency_key="one", priority=" high")
        assert await raised(client, idempotency_key="one", priority="HIGH") == item
        assert (await call(client, "wait_for_answer", item_id=item, wait_seconds=0))["status"] == "WAITING"
        assert (await call(client, "redeem_approval", item_id=item, **RUN))["code"] == "conflict"

        waiting = await hub.waiting(call(client, "wait_for_answer", item_id=item, wait_seconds=60))
        await approver.answer(item)
        answer = await waiting
        assert (answer["status"], json.loads(answer["arguments_text"])) == ("APPROVED", RUN["arguments"])

        other = {"tool": "refund", "arguments": RUN["arguments"] | {"order": 2**80}}
        assert (await call(client, "redeem_approval", item_id=item, **other))["code"] == "conflict"
        for _ in range(2):
            spent = await call(client, "redeem_approval", item_id=item, attempt="a", **RUN)
            assert spent["status"] == "REDEEMED"
        assert (await call(client, "redeem_approval", item_id=item, **RUN))["code"] == "already_redeemed"
        assert (await call(client, "wait_for_answer", item_id=item))["status"] == "SPENT"
        await call(client, "report_result", item_id=item, succeeded=True, text="Done")
    assert await approver.item(item, "priority result { text }") == {
        "priority": "HIGH",
        "result": {"text": "Done"},
    }


async def test_the_model_is_told_of_an_edit_and_can_redeem_only_that(agent, approver):
    async with connected(agent) as client:
        item = await raised(client, editable=True, schema={"required": ["order"]})
        await approver.answer(item, arguments={"order": 7})

        answer = await call(client, "wait_for_answer", item_id=item)
        assert (answer["status"], answer["edited"]) == ("APPROVED", True)
        assert "changed the arguments" in answer["next"]
        assert (await call(client, "redeem_approval", item_id=item, **RUN))["code"] == "conflict"
        edited = {"tool": "refund", "arguments": json.loads(answer["arguments_text"])}
        assert (await call(client, "redeem_approval", item_id=item, **edited))["status"] == "REDEEMED"


async def test_the_model_is_given_the_filled_form(agent, approver):
    async with connected(agent) as client:
        item = (await call(client, "ask_question", title="How many?", schema={"required": ["n"]}))["item_id"]
        await approver.answer(item, "REPLY", data={"n": 2**80})
        answer = await call(client, "wait_for_answer", item_id=item)

    assert (answer["status"], json.loads(answer["data_text"])) == ("REPLIED", {"n": 2**80})
    assert "data_text" in answer["next"]


async def test_a_request_names_its_approvals_requester_and_escalation(team, agent, approver, manager):
    requester = await team.person()
    steps = [{"after_seconds": 1, "roles": ["admin"]}, {"after_seconds": 3600}]
    async with connected(agent) as client:
        item = await raised(client, approvals_required=2, requested_by=requester.id, escalation=steps)
        await approver.answer(item)
        answer = await call(client, "wait_for_answer", item_id=item, wait_seconds=0)

    assert (answer["status"], answer["approvals"], answer["approvals_required"]) == ("WAITING", 1, 2)
    assert await requester.queue() == []
    assert await manager.next_items() == [item]


async def test_no_tool_answers_and_waits_suit_impatient_clients(agent):
    async with connected(agent) as client:
        tools = {tool.name: tool.input_schema["properties"] for tool in (await client.list_tools()).tools}
    waits = {"wait_for_answer", "check_verdict"}
    writes = {"request_approval", "ask_question", "redeem_approval", "report_result", "post_notice"}
    assert tools.keys() == waits | writes | {"abandon_item"}
    assert all(0 < tools[name]["wait_seconds"]["default"] < 5 for name in waits)


async def test_a_question_and_a_notice_reach_people(agent, approver):
    async with connected(agent) as client:
        item = (await call(client, "ask_question", title="Where?", options=["eu", "us"]))["item_id"]
        await approver.answer(item, "REPLY", option="eu")
        reply = await call(client, "wait_for_answer", item_id=item)
        await call(client, "post_notice", title="Moved to eu")
    assert (reply["status"], reply["option"]) == ("REPLIED", "eu")
    assert "Moved to eu" in str(await approver.call("events", "nodes { summary }"))


async def test_a_denial_a_revocation_and_a_stop_come_with_their_reasons(agent, approver, manager):
    async with connected(agent) as client:
        denied, revoked, stopped = [await raised(client) for _ in range(3)]
        await approver.answer(denied, "DENY", text="Too much")
        await approver.answer(revoked)
        await approver.call("revokeApproval", itemId=revoked, text="Wrong order")
        for item, expected in {denied: ("DENIED", "Too much"), revoked: ("REVOKED", "Wrong order")}.items():
            answer = await call(client, "wait_for_answer", item_id=item)
            assert (answer["status"], answer["text"]) == expected
            assert answer["next"].startswith("Do not run")

        assert (await call(client, "check_verdict"))["status"] == "PROCEED"
        await manager.stop(agent, reason="Runaway")
        for reply in (
            await call(client, "wait_for_answer", item_id=stopped),
            await call(client, "check_verdict"),
        ):
            assert reply["status"] == "STOPPED"
            assert "Runaway" in reply["reasons"][0]


async def test_a_wait_for_an_abandoned_item_ends_and_never_says_to_go_on(hub, agent, approver):
    async with connected(agent) as client:
        item = await raised(client, idempotency_key="one")
        waiting = await hub.waiting(call(client, "wait_for_answer", item_id=item, wait_seconds=60))
        abandoned = await call(client, "abandon_item", item_id=item)

        assert abandoned["status"] == "ABANDONED"
        assert "Stop waiting" in abandoned["next"]
        assert await waiting == abandoned
        again = await call(client, "request_approval", title="Refund?", idempotency_key="one", **RUN)
        assert again == abandoned
        assert await approver.queue() == [item]
        await approver.dismiss(item)
        assert await call(client, "wait_for_answer", item_id=item) == abandoned


async def test_abandoning_gives_up_an_approval_and_hides_no_run_or_denial(team, agent, approver):
    theirs = await (await team.agent()).ask()
    async with connected(agent) as client:
        unspent, spent, denied = [await raised(client) for _ in range(3)]
        await approver.answer(unspent)
        await approver.answer(spent)
        await call(client, "redeem_approval", item_id=spent, **RUN)
        await call(client, "abandon_item", item_id=denied)
        await approver.answer(denied, "DENY")

        for item, status in {unspent: "ABANDONED", spent: "SPENT", denied: "DENIED"}.items():
            assert (await call(client, "abandon_item", item_id=item))["status"] == status
        refusal = await call(client, "redeem_approval", item_id=unspent, **RUN)
        assert (refusal["code"], refusal["abandoned"]) == ("conflict", True)
        assert (await call(client, "abandon_item", item_id=theirs))["code"] == "not_found"


async def test_a_cap_is_a_tool_error_that_is_not_retryable(agent):
    await asyncio.gather(*(agent.ask() for _ in range(100)))
    async with connected(agent) as client:
        refusal = await call(client, "ask_question", title="One more?")
    assert (refusal["code"], refusal["retryable"]) == ("rate_limited", False)


async def test_bad_input_is_refused_by_name(team, agent):
    theirs = await (await team.agent()).ask()
    cases = [
        ("ask_question", {}, "invalid_input", "title"),
        ("ask_question", {"title": "a\0"}, "invalid_input", "title"),
        ("ask_question", {"title": "a" * 501}, "too_large", "title"),
        ("ask_question", {"title": "a", "role": "admin"}, "invalid_input", "role"),
        ("ask_question", {"title": "a", "roles": ["nobody"]}, "invalid_input", "approver"),
        ("ask_question", {"title": "a", "priority": 7}, "invalid_input", "priority"),
        ("ask_question", {"title": "a", "expires_in_seconds": 10**400}, "invalid_input", "expires"),
        ("request_approval", {"title": "a", "tool": "b", "arguments": "[]"}, "invalid_input", "arguments"),
        ("check_verdict", {"wait_seconds": -1}, "invalid_input", "wait_seconds"),
        ("wait_for_answer", {"item_id": "nonsense"}, "not_found", "item"),
        ("wait_for_answer", {"item_id": theirs}, "not_found", "item"),
    ]
    async with connected(agent) as client:
        for name, arguments, code, named in cases:
            refusal = await call(client, name, **arguments)
            assert (refusal["code"], refusal["retryable"]) == (code, False), refusal
            assert named in refusal["message"]
    assert await agent.raised() == []


async def test_numbers_keep_every_digit_and_doubtful_json_is_refused(agent, approver):
    def request(arguments):
        return post(agent, "request_approval", f'{{"title": "a", "tool": "b", "arguments": {arguments}}}')

    exact = '{"z":0.10000000000000000000001,"a":123456789012345678901234567890}'
    await request(exact)
    for doubtful in '{"a": 1, "a": 2}', '{"a": NaN}', "{", "[" * 5000 + "]" * 5000:
        assert (await request(doubtful)).status_code == 400
    [item] = await approver.queue()
    assert await approver.item(item, "argumentsText") == {"argumentsText": exact}


async def test_the_body_limit_is_the_hubs_own(agent):
    assert (await post(agent, arguments="{}" + " " * 9 * 2**20)).status_code == 200
    assert (await post(agent, arguments="{}" + " " * 10 * 2**20)).status_code == 413


async def test_only_an_agents_token_gets_in(hub, agent, approver):
    for stranger in (
        hub.client(),
        hub.client("dead"),
        hub.client(cookie=f"holdhub={agent.token}"),
    ):
        response = await post(stranger)
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    assert "agent's token" in response.json()["error"]["message"]  # The cookie was not even looked up.
    response = await post(approver)
    assert (response.status_code, response.json()["error"]["data"]["code"]) == (403, "forbidden")
    assert (await agent.http.get("/mcp")).status_code == 405


async def test_the_hub_starts_without_importing_the_sdk():
    check = "import sys, holdhub.app.http.application; sys.exit('mcp' in sys.modules)"
    assert await (await asyncio.create_subprocess_exec(sys.executable, "-c", check)).wait() == 0


async def test_the_example_refunds_once_approved(hub, agent, approver):
    output = asyncio.ensure_future(run("mcp_agent.py", HUB_URL=hub.url, HUB_TOKEN=agent.token))
    [item] = await approver.next_items()
    await approver.answer(item)
    assert "Refunded" in await output
    assert await approver.item(item, "result { succeeded }") == {"result": {"succeeded": True}}


async def test_a_policy_answers_at_once_and_a_denial_reaches_the_model(team, agent):
    await team.policy(
        "rules: [{ name: refunds, tool: refund, then: allow }, { name: rest, then: deny, reason: Ask Ops. }]"
    )
    async with connected(agent) as client:
        allowed = await call(client, "request_approval", title="Refund?", **RUN)
        denied = await call(client, "request_approval", title="Drop?", tool="drop")
        spent = await call(client, "redeem_approval", item_id=allowed["item_id"], **RUN)

    assert (allowed["status"], allowed["rule"], spent["status"]) == ("APPROVED", "refunds", "REDEEMED")
    assert (denied["status"], denied["text"]) == ("DENIED", "Ask Ops.")
    assert denied["next"].startswith("A rule of the workspace denied this.")
