"""The LangGraph node and the LangChain middleware, with the real frameworks and a scripted model."""

import asyncio
import runpy
import sys

import pytest
from langgraph.types import Command

from holdhub_client import AsyncHub, Hub, NotConfigured, Unreachable
from holdhub_client.adapters.langgraph import parked, resuming
from holdhub_client.gates import Gate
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
    for count in counts:
        for item in await approver.next_items(count):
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
    process = await asyncio.create_subprocess_exec(sys.executable, langgraph_agents.__file__, tmp_path)
    try:
        items = await approver.next_items(4)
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
    with pytest.raises((ValueError, TypeError), match=saying):
        await Bot(framework, False, [call("a", order=1)], gates=gates).run()


@each_framework
async def test_parking_needs_a_checkpointer(framework):
    with pytest.raises(NotConfigured, match="checkpointer"):
        await Bot(framework, True, [call("a", order=1)], saver=False).run()


async def test_the_example(approver, capsys):
    await approving(approver, asyncio.to_thread(runpy.run_path, ROOT / "examples/langchain_refund.py"), 1)
    assert capsys.readouterr().out.endswith("Refunded 4900 cents on order 1042.\n")
