"""The LangGraph node and the LangChain middleware, with the real frameworks and a scripted model."""

import asyncio
import runpy
import sys
from itertools import count
from typing import Annotated

import pytest
from langchain_core.messages import ToolMessage
from langchain_core.tools import InjectedToolCallId, StructuredTool, tool
from langgraph.types import Command
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from holdhub_client import AsyncHub, Hub, NotConfigured, Unreachable
from holdhub_client.adapters.langgraph import parked, resuming
from holdhub_client.gates import Gate
from holdhub_client.worker import work_async
from tests.client import langgraph_agents
from tests.client.langgraph_agents import ASK, FRAMEWORKS, Bot, Saver, call
from tests.harness import ROOT, free_port

each_framework = pytest.mark.parametrize("framework", FRAMEWORKS)
each_mode = pytest.mark.parametrize("park", [False, True], ids=["waiting", "parking"])
sync_and_async = pytest.mark.parametrize("sync", [False, True], ids=["async", "sync"])


@pytest.fixture(autouse=True)
def untraced(environ, monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")


async def approving(approver, work, *counts):
    """Approve so many items at a time while `work` runs. Returns them."""
    running, approved = asyncio.ensure_future(work), []
    for many in counts:
        for item in await approver.next_items(many):
            await approver.answer(item)
            approved.append(item)
    await running
    return approved


@each_framework
@each_mode
@sync_and_async
async def test_parallel_calls_answered_in_reverse_with_one_denied(approver, framework, park, sync):
    calls = [call("a", order=1), call("b", order=2), call("c", order=3), call("d", "look")]
    bot = Bot(framework, park, calls, sync=sync)
    running = asyncio.create_task(bot.run())
    items = {(await approver.item(item, "title"))["title"]: item for item in await approver.next_items(3)}
    assert set(bot.ran) <= {"look"}
    await approver.answer(items["Refund 3?"])
    await approver.answer(items["Refund 2?"], "DENY", text="It was refunded last week.")
    await approver.answer(items["Refund 1?"])
    await running

    assert sorted(bot.ran, key=str) == [1, 3, "look"]
    first, denial, third, _ = bot.model.told
    assert (first, third) == ("Refunded 1.", "Refunded 3.")
    assert "denied the request: It was refunded last week." in denial
    assert await approver.item(items["Refund 1?"], "result { succeeded }") == {"result": {"succeeded": True}}


async def test_a_killed_process_is_resumed_with_no_second_item_and_runs_once(agent, approver, tmp_path):
    command = sys.executable, langgraph_agents.__file__, tmp_path
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        items = await approver.next_items(4)
        for _ in FRAMEWORKS:  # An item is raised before its turn is parked.
            assert await process.stdout.readline() == b"parked\n"
    finally:
        process.kill()
        await process.wait()
    for item in items:
        await approver.answer(item)

    for framework in FRAMEWORKS:
        for park in (False, True):
            name = f"{framework}-{park}"
            saved = (tmp_path / name).read_bytes()
            first, second = (
                Bot(framework, park, [call("a", order=1)], saver=Saver(saved=saved), thread=name)
                for _ in range(2)
            )
            config = resuming((await first.claim()).turn) if park else None
            await first.invoke(None, config)
            await second.invoke(None, config)
            assert (first.ran, second.ran) == ([1], []), name
            assert "was not run again" in second.model.told[0]
    assert await approver.queue() == []


@each_framework
async def test_replaying_an_old_checkpoint_does_not_run_the_tool_again(approver, framework):
    bot = Bot(framework, False, [call("a", order=1)])
    await approving(approver, bot.run(), 1)
    (before,) = (state for state in bot.graph.get_state_history(bot.config) if state.next == ("tools",))
    await asyncio.wait_for(bot.invoke(None, before.config), 20)
    assert bot.ran == [1]
    assert "was not run again" in bot.model.told[0]


@each_framework
@each_mode
async def test_equal_arguments_and_reused_ids_are_new_approvals(approver, framework, park):
    bot = Bot(framework, park, [call("a", order=1), call("b", order=1)], [call("a", order=1)])
    assert len(set(await approving(approver, bot.run(), 2, 1))) == 3
    assert bot.ran == [1, 1, 1]


@each_framework
async def test_a_turn_delivered_twice_does_not_answer_the_next_call(approver, framework):
    bot = Bot(framework, True, [call("a", order=1)], [call("a", order=1)])
    first = parked(await bot.invoke(ASK))
    await approving(approver, AsyncHub().park("t", first.state, first.requests, queue="t"), 1)
    config = resuming((await bot.claim()).turn)
    second = parked(await bot.invoke(None, config))
    assert first != second == parked(await bot.invoke(None, config))
    assert bot.ran == [1]


@each_framework
@each_mode
@sync_and_async
async def test_without_a_hub_the_tool_does_not_run(framework, park, sync):
    away = Hub(f"http://127.0.0.1:{free_port()}", patience=0)
    bot = Bot(framework, park, [call("a", order=1)], sync=sync, hub=away)
    with pytest.raises(Unreachable):
        await bot.run()
    assert bot.ran == []


@each_framework
async def test_an_approved_turn_does_not_run_without_a_hub(approver, framework):
    bot = Bot(framework, True, [call("a", order=1)])
    wanted = parked(await bot.invoke(ASK))
    await approving(approver, AsyncHub().park("t", wanted.state, wanted.requests, queue="t"), 1)
    away = Hub(f"http://127.0.0.1:{free_port()}", patience=0)
    later = Bot(framework, True, [call("a", order=1)], saver=bot.saver, hub=away)
    with pytest.raises(Unreachable):
        await later.invoke(None, resuming((await bot.claim()).turn))
    assert later.ran == []


async def test_the_worker_loop_takes_a_run_through_two_approvals(approver):
    bot, done = Bot("langchain", True, [call("a", order=1)], [call("b", order=2)]), asyncio.Event()

    async def handler(turn):
        if not (again := parked(await bot.invoke(None, resuming(turn)))):
            done.set()
        return again

    wanted = parked(await bot.graph.ainvoke(ASK, bot.config, version="v2"))
    await AsyncHub().park("t", wanted.state, wanted.requests)
    await approving(approver, work_async(handler, until=done), 1, 1)
    assert bot.ran == [1, 2]


@each_framework
async def test_a_resume_value_is_no_approval(approver, framework):
    bot = Bot(framework, True, [call("a", order=1)])
    await bot.invoke(ASK)
    running = asyncio.create_task(bot.invoke(Command(resume="approve")))
    await approver.answer(*await approver.next_items(), "DENY")
    await running
    assert bot.ran == []


@each_mode
async def test_a_person_sees_defaults_and_no_secrets(approver, park):
    bot = Bot("langgraph", park, [call("a", order=1, card="4242")])
    (item,) = await approving(approver, bot.run(), 1)
    assert await approver.item(item, "session arguments") == {
        "session": "t",
        "arguments": {"order": 1, "card": "(hidden)", "cents": 100},
    }
    assert bot.ran == [(1, "4242")]


@each_framework
async def test_the_validated_values_are_shown_and_run(approver, framework):
    ran, serials = [], count(1)

    class Payee(BaseModel):
        name: str
        bank: str = "main"

    class Input(BaseModel):
        order: Annotated[int, AfterValidator(lambda order: order + 1000)]
        payee: Payee
        card: SecretStr
        serial: int = Field(default_factory=lambda: next(serials))

    @tool(args_schema=Input)
    def refund(order, payee, card, serial):
        """Refund an order."""
        ran.append((order, payee, card.get_secret_value(), serial))

    bot = Bot(
        framework,
        False,
        [call("a", order="1", payee={"name": "A"}, card="4242")],
        tool=refund,
        gates=["refund"],
    )
    (item,) = await approving(approver, bot.run(), 1)
    seen = {"order": 1001, "payee": {"name": "A", "bank": "main"}, "card": "(hidden)", "serial": 1}
    assert await approver.item(item, "arguments") == {"arguments": seen}
    assert ran == [(1001, Payee(name="A"), "4242", 1)]


@pytest.mark.parametrize("schema", [None, {"properties": {"order": {"type": "integer"}}}])
@pytest.mark.parametrize("name", ["dry_run", "runtime"])
async def test_an_unknown_argument_goes_back_to_the_model(approver, schema, name):
    plain = schema and StructuredTool(name="refund", args_schema=schema, func=lambda **_: "Ran.")
    bot = Bot("langgraph", False, [call("a", order=1, **{name: True})], tool=plain, gates=["refund"])
    await asyncio.wait_for(bot.run(), 20)
    assert bot.model.told[0].startswith("The tool did not run.")
    assert name in bot.model.told[0]
    assert bot.ran == await approver.queue() == []


@each_framework
@each_mode
async def test_an_edited_call_runs_as_edited_and_the_model_is_told(approver, framework, park):
    gates = {"refund": Gate(hide=["card"], editable=True)}
    bot = Bot(framework, park, [call("a", order=1, card="4242")], gates=gates, sync=park)
    running = asyncio.create_task(bot.run())
    (item,) = await approver.next_items()
    await approver.answer(item, arguments={"order": 77, "cents": 100, "card": "(hidden)"})
    await running
    assert bot.ran == [(77, "4242")]
    note, result = bot.model.told[0].split("\n\n")
    assert ("77" in note, "4242" in note, result) == (True, False, "Refunded 77.")


async def test_the_model_hears_of_an_edit_through_a_command(approver):
    @tool
    def refund(order: int, id: Annotated[str, InjectedToolCallId]) -> Command:
        """Refund an order."""
        return Command(update={"messages": [ToolMessage("Refunded.", tool_call_id=id)]})

    bot = Bot("langchain", False, [call("a", order=1)], tool=refund, gates={"refund": Gate(editable=True)})
    running = asyncio.create_task(bot.run())
    await approver.answer(*await approver.next_items(), arguments={"order": 77})
    await running
    assert "77" in bot.model.told[0]


@sync_and_async
async def test_an_error_message_is_reported_as_a_failure(approver, sync):
    bot = Bot("langchain", False, [call("a", order=1, cents=-1)], sync=sync, gates=["refund"])
    (item,) = await approving(approver, bot.run(), 1)
    assert bot.model.told == ["The bank refused."]
    assert await approver.item(item, "result { succeeded }") == {"result": {"succeeded": False}}


@each_framework
@each_mode
async def test_a_models_mistakes_go_back_to_it_and_nobody_is_asked(approver, framework, park):
    bot = Bot(framework, park, [call("a", cents=5)], [call("b", order=1), call("b", order=1)])
    await asyncio.wait_for(bot.run(), 20)
    assert "order: Field required" in bot.model.told[0]
    assert "has its id" in bot.model.told[1]
    assert bot.ran == await approver.queue() == []


@each_framework
@pytest.mark.parametrize(
    ("gates", "saying"), [(["refnud"], "'refnud', which is no"), ({"refund": Gate(hide=["crad"])}, "'crad'")]
)
async def test_a_misspelt_name_is_an_error(framework, gates, saying):
    with pytest.raises(ValueError, match=saying):
        await Bot(framework, False, [call("a", order=1)], gates=gates).run()


@each_framework
async def test_parking_needs_a_checkpointer(framework):
    with pytest.raises(NotConfigured, match="checkpointer"):
        await Bot(framework, True, [call("a", order=1)], saver=False).run()


async def test_the_example(approver, capsys):
    await approving(approver, asyncio.to_thread(runpy.run_path, ROOT / "examples/langchain_refund.py"), 1)
    assert capsys.readouterr().out.endswith("Refunded 4900 cents on order 1042.\n")
