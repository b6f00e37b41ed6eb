"""What models really send to /mcp is read as they meant it, unless that would weaken a safeguard."""

import json

import pytest

from tests.harness.mcp import post

CALL = {"title": "Refund?", "tool": "refund"}
EXACT = '{"z":0.10000000000000000000001,"a":123456789012345678901234567890}'
STEP = {"after_seconds": 600, "roles": ["admin"]}
FORM = {"required": ["n"]}


async def call(agent, name, /, **fields):
    return result_of(await post(agent, name, json.dumps(fields)))


def result_of(response):
    return response.json()["result"]["structuredContent"]


async def assert_same_item(agent, name, sent, meant):
    """A key finds its item again only if all the content is the same."""
    base = (CALL if name == "request_approval" else {"title": "Where?"}) | {"idempotency_key": repr(sent)}
    first, second = await call(agent, name, **base | meant), await call(agent, name, **base | sent)
    assert first["status"] == "WAITING"
    assert second == first, sent


@pytest.mark.parametrize("nothing", [None, "", " \n"])
async def test_an_empty_optional_field_is_left_out(agent, nothing):
    shared = ["body", "roles", "session", "priority", "expires_in_seconds", "escalation", "schema"]
    for name, own in {
        "request_approval": ["arguments", "editable", "approvals_required"],
        "ask_question": ["options"],
    }.items():
        await assert_same_item(agent, name, dict.fromkeys(shared + own, nothing), {})

    verdict = await call(agent, "check_verdict", session=nothing, wait_seconds=nothing)
    notice = await call(agent, "post_notice", title="Done", body=nothing, roles=nothing)
    assert (verdict["status"], notice["status"]) == ("PROCEED", "POSTED")


async def test_other_spellings_make_the_same_item(agent):
    approvals = [
        ("arguments", ' {"n": 1}\n', {"n": 1}),
        ("arguments", "{}", {}),
        ("arguments", "null", None),
        ("roles", " Admin", ["admin"]),
        ("roles", '"admin"', ["admin"]),
        ("roles", '["admin", "approver"]', ["admin", "approver"]),
        ("roles", "[]", None),
        ("roles", [], None),
        ("escalation", json.dumps([STEP]), [STEP]),
        ("escalation", json.dumps(STEP), [STEP]),
        ("escalation", [json.dumps(STEP)], [STEP]),
        ("escalation", {"after_seconds": "600", "roles": "admin"}, [STEP]),
        ("escalation", [{"after_seconds": 600, "roles": None}], [{"after_seconds": 600}]),
        ("expires_in_seconds", " 600 ", 600),
        ("expires_in_seconds", 600.0, 600),
        ("expires_in_seconds", "null", None),
        ("approvals_required", "2", 2),
        ("editable", " True ", True),
        ("editable", "false", False),
        ("session", 2**80, str(2**80)),
    ]
    questions = [
        ("options", '["eu", "us"]', ["eu", "us"]),
        ("options", "[1, 2.50]", ["1", "2.50"]),
        ("schema", json.dumps(FORM), FORM),
        ("schema", {}, None),
    ]
    for name, cases in {"request_approval": approvals, "ask_question": questions}.items():
        for field, sent, meant in cases:
            await assert_same_item(agent, name, {field: sent}, {field: meant})


async def test_text_that_looks_like_json_stays_text(agent):
    arguments = {"content": '{"a": 1}', "roles": "admin", "empty": "", "none": None, "n": "7"}
    item = await call(agent, "request_approval", **CALL, body="null", session="[]", arguments=arguments)
    empty = await call(agent, "request_approval", **CALL, arguments={})

    stored = await agent.item(item["item_id"], "body session arguments")
    assert stored == {"body": "null", "session": "[]", "arguments": arguments}
    assert await agent.item(empty["item_id"], "arguments") == {"arguments": {}}


async def test_arguments_as_text_are_raised_and_redeemed_digit_for_digit(agent, approver):
    item = (await call(agent, "request_approval", **CALL, arguments=EXACT))["item_id"]
    assert await approver.item(item, "argumentsText") == {"argumentsText": EXACT}
    await approver.answer(item)

    async def redeem(arguments):
        return await call(
            agent, "redeem_approval", item_id=item, tool="refund", arguments=arguments, attempt=None
        )

    for other in EXACT.replace("01,", "02,"), EXACT.replace("0}", "1}"), "", "{}":
        assert (await redeem(other))["code"] == "conflict"
    assert "same key twice" in (await redeem('{"z":1,' + EXACT[1:]))["message"]
    assert (await redeem(EXACT))["status"] == "REDEEMED"
    assert (await redeem(EXACT))["code"] == "already_redeemed"
    await call(agent, "report_result", item_id=item, succeeded="false", text="")
    assert await approver.item(item, "result { succeeded text }") == {
        "result": {"succeeded": False, "text": None}
    }


async def test_the_whole_input_may_be_text(agent):
    whole = f'{{"title": "Refund?", "tool": "refund", "arguments": {EXACT}}}'
    item = result_of(await post(agent, "request_approval", json.dumps(whole)))["item_id"]

    assert await agent.item(item, "argumentsText") == {"argumentsText": EXACT}
    for nothing in "null", '""':
        assert result_of(await post(agent, "check_verdict", nothing))["status"] == "PROCEED"
    for wrong in '"{"', '"[1]"':
        assert result_of(await post(agent, "check_verdict", wrong))["message"].startswith("The input")


@pytest.mark.parametrize("blank", ["", " "])
async def test_a_blank_safeguard_is_refused_and_null_is_none(agent, approver, blank):
    refusal = await call(agent, "request_approval", **CALL, requested_by=blank, idempotency_key=blank)
    assert refusal["message"].startswith("requested_by and idempotency_key must not be empty")
    assert (await call(agent, "post_notice", title="Done", idempotency_key=blank))["code"] == "invalid_input"
    assert await agent.raised() == []

    item = (await call(agent, "request_approval", **CALL, requested_by=None, idempotency_key=None))["item_id"]
    await approver.answer(item)
    refusal = await call(agent, "redeem_approval", item_id=item, tool="refund", attempt=blank)
    assert refusal["message"].startswith("attempt must not be empty")
    assert (await call(agent, "redeem_approval", item_id=item, tool="refund"))["status"] == "REDEEMED"


async def test_what_has_no_clear_meaning_is_a_tool_error_that_names_the_field(agent):
    cases = [
        ("arguments", '{"a": 1, "a": 2}'),
        ("arguments", '{"a": NaN}'),
        ("arguments", "{'a': 1}"),
        ("arguments", "rm -rf build"),
        ("arguments", json.dumps("{}")),
        ("arguments", "[" * 5000),
        ("arguments", {"a": "\ud800"}),
        ("arguments", {"\ud800": 1}),
        ("arguments", '{"a": "\\ud800"}'),
        ("arguments", [1]),
        ("arguments", []),
        ("title", "\ud800"),
        ("title", None),
        ("tool", ""),
        ("priority", "\ud800"),
        ("roles", '["admin"'),
        ("roles", [""]),
        ("roles", "\ud800"),
        ("roles", json.dumps(["admin"] * 1000)),
        ("escalation", "soon"),
        ("escalation", [{"after_seconds": None}]),
        ("escalation", json.dumps([STEP] * 1000)),
        ("approvals_required", "several"),
        ("editable", "maybe"),
        ("role", None),
    ]
    for field, value in cases:
        refusal = await call(agent, "request_approval", **CALL | {field: value})
        assert refusal["code"] in ("invalid_input", "too_large"), (field, refusal)
        assert field in refusal["message"]
    assert (await call(agent, "request_approval", **CALL, **{"\ud800": 1}))["code"] == "invalid_input"
    assert "options" in (await call(agent, "ask_question", title="Where?", options="eu, us"))["message"]
    assert await agent.raised() == []
