"""The OpenAI Agents SDK and Pydantic AI, each waiting in place and parked."""

import asyncio
import runpy
import socket
import sys
from dataclasses import dataclass
from typing import Annotated

import pytest
from agents import (
    Agent,
    MaxTurnsExceeded,
    ModelBehaviorError,
    RunContextWrapper,
    Runner,
    UserError,
    function_tool,
    handoff,
)
from pydantic import AfterValidator, BaseModel, SecretStr
from pydantic_ai import RunContext

from holdhub_client import errors
from holdhub_client.adapters.openai_agents import GatedAgent
from holdhub_client.gates import Gate
from holdhub_client.hubs import AsyncHub
from holdhub_client.records import Park, Turn
from tests.client import scripted_agents
from tests.client.scripted_agents import ONE_CALL, openai_agents, openai_model, pydantic_ai, refunding, told
from tests.harness import ROOT

pytestmark = pytest.mark.usefixtures("environ")

GATES = {"refund": Gate("Refund {order}?", hide=["card"])}


@pytest.fixture(params=[openai_agents, pydantic_ai])
def framework(request):
    return request.param


@pytest.fixture
def ran():
    return []


@pytest.fixture
def shop(framework, ran):
    return lambda script, gates=GATES, **options: framework(script, refunding(ran), gates, **options)


async def in_place(gated, **options):
    return await gated.run("Go", session="ticket", **options)


async def parked(gated, **options):
    hub = AsyncHub()
    outcome = await gated.park("Go", session="ticket", **options)
    while isinstance(outcome, Turn):
        claim = await hub.claim(wait=60)
        outcome = await gated.take(claim.turn, **options)
        if isinstance(outcome, Park):
            outcome = await hub.park("ticket", outcome.state, outcome.requests, lease=claim.lease)
        else:
            await hub.finish(claim.lease)
    return outcome


@pytest.fixture(params=[in_place, parked])
def mode(request):
    return request.param


async def approving(approver, run, times=1):
    """The run's result, with each of its next items approved in turn."""

    async def approve():
        for _ in range(times):
            await approver.answer((await approver.next_items())[0])

    answering = asyncio.create_task(approve())
    try:
        result = await run
        await answering
        return result
    finally:
        answering.cancel()


async def approved_state(gated, approver):
    turn = await gated.park("Go", session="ticket")
    await approver.answer(turn.items[0].id)
    return turn


async def test_parallel_calls_answered_in_reverse_with_one_denied(shop, mode, ran, approver):
    gated = shop([[(f"call-{n}", {"order": n, "cents": n * 10}) for n in (1, 2, 3)]])
    run = asyncio.create_task(mode(gated))
    items = {(await approver.item(each, "title"))["title"]: each for each in await approver.next_items(3)}
    await approver.answer(items["Refund 3?"])
    await approver.answer(items["Refund 2?"], "DENY", text="Already refunded")
    assert ran == []
    await approver.answer(items["Refund 1?"])

    first, third, denial = sorted(told(await run))
    assert sorted(ran) == [(1, 10), (3, 30)]
    assert (first, third) == ("Refunded 1.", "Refunded 3.")
    assert "denied the request: Already refunded" in denial
    assert await approver.item(items["Refund 1?"], "result { succeeded }") == {"result": {"succeeded": True}}


async def test_a_killed_process_is_resumed_from_its_state(framework, shop, ran, agent, approver, tmp_path):
    file = tmp_path / "state"
    process = await asyncio.create_subprocess_exec(
        sys.executable, scripted_agents.__file__, framework.__name__, file
    )
    try:
        items = await approver.next_items(2)  # One parked, and one waited for.
    finally:
        process.kill()
        await process.wait()
    gated = shop(ONE_CALL, {"refund": Gate("Reworded since: {order}")})
    resumed = asyncio.create_task(gated.resume(file.read_text()))
    for item in items:
        await approver.answer(item)

    assert told(await resumed) == ["Refunded 1."]
    assert ran == [(1, 100)]
    assert told(await gated.take((await AsyncHub().claim()).turn)) == ["Refunded 1."]
    assert ran == [(1, 100)] * 2
    assert sorted(await agent.raised(open=None)) == sorted(items)


async def test_a_state_resumed_many_times_runs_once(shop, ran, agent, approver):
    turn = await approved_state(shop(ONE_CALL), approver)
    results = await asyncio.gather(shop(ONE_CALL).take(turn), shop(ONE_CALL).resume(turn.state))
    results += [await shop(ONE_CALL).take(turn), await shop(ONE_CALL).resume(turn.state)]

    assert ran == [(1, 100)]
    assert sum("was not run again" in told(result)[0] for result in results) == 3
    assert len(await agent.raised(open=None)) == 1


async def test_equal_arguments_are_two_approvals(shop, mode, ran, approver):
    run = asyncio.create_task(mode(shop([[("a", {"order": 1}), ("b", {"order": 1})]])))
    one, other = await approver.next_items(2)
    await approver.answer(one)
    await approver.answer(other, "DENY")
    await run
    assert ran == [(1, 100)]


async def test_a_later_step_asks_again(shop, mode, ran, approver):
    await approving(approver, mode(shop([*ONE_CALL, [("b", {"order": 1})]])), 2)
    assert ran == [(1, 100)] * 2


async def test_a_call_id_reused_in_a_later_run_is_a_new_approval(shop, mode, ran, agent, approver):
    for _ in range(2):
        await approving(approver, mode(shop(ONE_CALL)))
    assert len(ran) == len(await agent.raised(open=None)) == 2


async def test_pydantic_ai_asks_again_for_a_call_id_reused_in_a_later_step(mode, ran, agent, approver):
    await approving(approver, mode(pydantic_ai(ONE_CALL * 2, refunding(ran), GATES)), 2)
    assert len(ran) == len(await agent.raised(open=None)) == 2


async def test_the_openai_sdk_refuses_a_call_id_reused_in_a_later_step(mode, ran, approver):
    gated = openai_agents([*ONE_CALL, [("a", {"order": 2})]], refunding(ran), GATES)
    with pytest.raises(ModelBehaviorError, match="reused"):
        await approving(approver, mode(gated))
    assert ran == [(1, 100)]


async def test_the_openai_sdk_drops_an_exact_repeat_of_a_call(mode, ran, approver):
    with pytest.raises(MaxTurnsExceeded):
        await approving(approver, mode(openai_agents(ONE_CALL * 2, refunding(ran), GATES), max_turns=3))
    assert ran == [(1, 100)]


async def test_without_a_hub_the_tool_does_not_run(shop, mode, ran, approver):
    turn = await approved_state(shop(ONE_CALL), approver)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gated = shop(ONE_CALL, hub=AsyncHub(f"http://127.0.0.1:{closed.getsockname()[1]}", patience=0))
        with pytest.raises(errors.Unreachable):
            await mode(gated)
        with pytest.raises(errors.Unreachable):
            await gated.take(turn)
    assert ran == []


async def test_an_approval_does_not_cover_other_arguments(framework, shop, ran, approver):
    def refund(order: int, cents: int = 9999, card: str = "none") -> str:
        ran.append(order)

    turn = await approved_state(shop(ONE_CALL), approver)
    with pytest.raises(errors.Conflict):
        await framework(ONE_CALL, refund, GATES).take(turn)
    assert ran == []


async def test_a_call_whose_gate_is_gone_does_not_run(shop, ran, approver):
    turn = await approved_state(shop(ONE_CALL), approver)
    with pytest.raises(ValueError, match="no gate covers"):
        await shop(ONE_CALL, []).take(turn)
    assert ran == []


async def test_people_see_validated_arguments_and_no_secret(shop):
    turn = await shop([[("a", {"order": "7", "card": "4242"})]]).park("Go", session="ticket")
    assert turn.items[0].arguments == {"order": 7, "cents": 100, "card": "(hidden)"}


async def test_people_see_what_a_validator_makes_of_an_argument(framework):
    def refund(cents: Annotated[int, AfterValidator(abs)] = 0) -> str: ...

    turn = await framework([[("a", {"cents": -5})]], refund, ["refund"]).park("Go", session="ticket")
    assert turn.items[0].arguments == {"cents": 5}


async def test_invalid_arguments_go_back_to_the_model_and_nobody_is_asked(shop, mode, ran, agent):
    (message,) = told(await mode(shop([[("a", {"order": "seven"})]])))
    assert "valid integer" in message
    assert ran == await agent.raised(open=None) == []


async def test_a_tool_that_raises_is_reported_as_failed(framework, shop, approver):
    gated = shop([[("a", {"order": 1, "cents": -1})]])
    turn = await approved_state(gated, approver)
    if framework is openai_agents:
        assert "error occurred" in told(await gated.take(turn))[0]
    else:
        with pytest.raises(RuntimeError, match="The bank refused"):
            await gated.take(turn)
    assert await approver.item(turn.items[0].id, "result { succeeded }") == {"result": {"succeeded": False}}


@pytest.mark.parametrize("gates", [["refnud"], {"refund": Gate(hide=["crad"])}])
async def test_a_misspelt_name_is_an_error(shop, ran, agent, gates):
    with pytest.raises(ValueError, match=r"refnud|crad"):
        await in_place(shop(ONE_CALL, gates))
    assert ran == await agent.raised(open=None) == []


async def test_hide_refuses_a_field_that_it_cannot_reach(agent):
    class Payment(BaseModel):
        card: str

    def refund(payment: Payment) -> str: ...

    with pytest.raises(ValueError, match="card"):
        await in_place(pydantic_ai([[("a", {"card": "4242"})]], refund, {"refund": Gate(hide=["card"])}))
    assert await agent.raised(open=None) == []


async def test_a_tool_with_the_frameworks_own_approval_flag(framework, shop, ran, approver):
    flag = {"needs_approval" if framework is openai_agents else "requires_approval": True}
    with pytest.raises(ValueError, match="no gate covers"):
        await in_place(shop(ONE_CALL, [], **flag))
    await approving(approver, in_place(shop(ONE_CALL, **flag)))
    assert ran == [(1, 100)]


async def test_the_context_reaches_the_tool_and_is_not_stored(framework, approver):
    @dataclass
    class Bank:
        password: str

    def with_context(context: RunContextWrapper[Bank], order: int) -> str:
        return context.context.password

    def with_deps(context: RunContext[Bank], order: int) -> str:
        return context.deps.password

    function, option = (with_context, "context") if framework is openai_agents else (with_deps, "deps")
    function.__name__ = "refund"
    states = []
    run = in_place(framework(ONE_CALL, function, ["refund"]), save=states.append, **{option: Bank("sesame")})
    assert told(await approving(approver, run)) == ["sesame"]
    assert ["sesame" in state for state in states] == [False]


async def test_on_wait_is_told_of_the_item(shop, agent, approver):
    seen = []

    async def on_wait(item):
        seen.append(item.id)
        await approver.answer(item.id)

    await in_place(shop(ONE_CALL, hub=AsyncHub(on_wait=on_wait)))
    assert seen == await agent.raised(open=None)


async def test_a_state_that_is_cut_short_is_refused(shop):
    with pytest.raises(ValueError, match="cut short"):
        await shop(ONE_CALL).resume('{"session": "tick')


@pytest.mark.parametrize("way", ["handoff", "as_tool"])
async def test_the_tools_of_other_openai_agents_are_gated(way, ran, agent, approver):
    tools = [function_tool(refunding(ran))]
    if way == "handoff":
        billing = Agent("Billing", model=openai_model([[("h", {})], *ONE_CALL]), tools=tools)
        model = openai_model([[("h", {})]], "transfer_to_billing")
        front = Agent("Front", model=model, handoffs=[handoff(billing)])
    else:
        billing = Agent("Billing", model=openai_model(ONE_CALL), tools=tools)
        model = openai_model([[("h", {"input": "Go"})]], "billing")
        front = Agent("Front", model=model, tools=[billing.as_tool("billing", "Refunds")])
    await approving(approver, parked(GatedAgent(front, GATES)))
    assert len(ran) == len(await agent.raised(open=None)) == 1


async def test_the_openai_sdks_own_approval_is_no_leave_to_run(ran):
    shop = Agent("Shop", model=openai_model(ONE_CALL), tools=[function_tool(refunding(ran))])
    GatedAgent(shop, GATES)
    state = (await Runner.run(shop, "Go")).to_state()
    state.approve(*state.get_interruptions())
    with pytest.raises(UserError, match="needs a person's approval"):
        await Runner.run(shop, state)
    assert ran == []


@pytest.mark.parametrize("example", ["openai_agents_refund", "pydantic_ai_refund"])
async def test_the_example(example, approver, capsys):
    await approving(approver, runpy.run_path(str(ROOT / f"examples/{example}.py"))["main"]())
    assert "Refunded 4900 cents on order 1042." in capsys.readouterr().out


EDITABLE = {"refund": Gate(editable=True)}


async def edit(approver, run, **arguments):
    """The item and what the model is told, once the run's one call is approved with these arguments."""
    running = asyncio.create_task(run)
    (item,) = await approver.next_items()
    await approver.answer(item, arguments=arguments)
    return item, *told(await running)


async def test_an_edited_call_runs_as_edited_and_the_model_is_told(approver, shop, mode, ran):
    gated = shop([[("a", {"order": 1, "card": "4242"})]], {"refund": Gate(hide=["card"], editable=True)})
    item, text = await edit(approver, mode(gated), order=1, cents=77, card="(hidden)")
    assert ran == [(1, 77)]
    note, result = text.split("\n\n")
    assert ("77" in note, "4242" in note, result) == (True, False, "Refunded 1.")
    rules = (await approver.item(item, "schema"))["schema"]["properties"]
    assert (rules["cents"]["type"], rules["card"]) == ("integer", {"const": "(hidden)"})


class Payee(BaseModel):
    name: str
    card: SecretStr


async def test_an_edited_model_keeps_its_type_and_its_secret(approver, framework, ran):
    def refund(payee: Payee) -> str:
        ran.append(payee)
        return "Refunded."

    given = {"name": "A", "card": "4242"}
    gated = framework([[("a", given if framework is pydantic_ai else {"payee": given})]], refund, EDITABLE)
    await edit(approver, in_place(gated), payee={"name": "B", "card": "(hidden)"})
    assert ran == [Payee(name="B", card="4242")]


def at_most_ten(cents):
    if cents > 10:
        raise ValueError("too much")
    return cents


@pytest.mark.parametrize(
    ("check", "saying"), [(at_most_ten, "too much"), (lambda cents: cents * 100, "nobody approved")]
)
async def test_an_edit_that_the_tool_refuses_or_alters_does_not_run(approver, framework, ran, check, saying):
    def refund(cents: Annotated[int, AfterValidator(check)]) -> None:
        ran.append(cents)

    gated = framework([[("a", {"cents": 1})]], refund, EDITABLE)
    item, text = await edit(approver, in_place(gated), cents=77)
    assert ran == []
    assert saying in text
    assert await approver.item(item, "result { succeeded }") == {"result": {"succeeded": False}}
