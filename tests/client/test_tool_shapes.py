"""A tool that works without a gate works with one."""

import asyncio
from datetime import datetime
from itertools import product

import jsonschema_rs
import pytest
from agents import RunContextWrapper
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, Tool
from pydantic import BaseModel, ConfigDict, Field, v1

from holdhub_client import AsyncHub, InvalidInput
from holdhub_client.gates import Gate
from tests.client import test_langgraph
from tests.client.frameworks import (
    ADAPTERS,
    LangChain,
    LangGraph,
    OpenAI,
    ParsedPydanticAI,
    Plain,
    PydanticAI,
    answering,
    each_adapter,
    each_framework,
    each_mode,
    result_of,
)
from tests.client.tool_shapes import MAIL, RAN, SHAPES, Mail, Shape, defaults, no_arguments, plain, ran

untraced = test_langgraph.untraced


@pytest.fixture(autouse=True)
def nothing_ran():
    RAN.clear()


class Subclass(BaseTool):
    name: str = "subclass"
    description: str = "A tool."

    def _run(self, order: int, config: RunnableConfig, cents: int = 100, run_manager=None):
        return ran(order, cents)


class Old(v1.BaseModel):
    order: int
    at: datetime


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    order: int = Field(gt=0)


def with_model(model):
    return StructuredTool(name=model.__name__, args_schema=model, func=lambda **given: ran(given))


ONLY_LANGCHAIN = [
    Shape(Tool("one_value", ran, "A tool."), {"__arg1": "x"}),
    Shape(Tool("one_named_value", ran, "A tool."), {"query": "x"}),
    Shape(Subclass(), {"order": "7"}),
    Shape(with_model(Old), {"order": "7", "at": "2030-01-01T09:00:00Z"}),
    Shape(with_model(Open), {"order": 1, "more": "x"}),
    Shape(with_model(Mail), MAIL),
]
CASES = [
    pytest.param(framework, shape, arguments, id=f"{framework.__name__}-{shape.name}")
    for framework in ADAPTERS
    for shape in SHAPES + (ONLY_LANGCHAIN if framework is LangChain else [])
    if (arguments := shape.differs.get(framework, shape.arguments)) is not None
]


@pytest.mark.parametrize(("framework", "shape", "arguments"), CASES)
async def test_a_gated_tool_does_what_it_does_without_a_gate(approver, framework, shape, arguments):
    script, items = [[(shape.name, arguments)]], []
    expected = await framework([shape.tool], script).run()
    assert len(RAN) == 1, expected

    async def approve(item):
        assert len(RAN) == 1
        items.append(item.id)
        await approver.answer(item.id)

    gates = {shape.name: Gate(editable=True)}
    assert await framework([shape.tool], script, gates, AsyncHub(on_wait=approve)).run() == expected
    ungated, gated = RAN
    assert (gated, repr(gated)) == (ungated, repr(ungated))
    item = await approver.item(*items, "schema arguments result { succeeded }")
    assert item["result"] == {"succeeded": True}
    # Otherwise no other argument could be edited.
    jsonschema_rs.validate(item["schema"], item["arguments"], validate_formats=True)


@each_framework
async def test_an_ungated_tool_with_no_properties_runs_beside_a_gated_one(framework):
    tools = [plain("anything", {"type": "object"}).tool, defaults]
    if issubclass(framework, LangChain):
        tools.append(Tool("one_value", ran, "A tool."))
    assert await framework(tools, [[("anything", {"a": 1})]], ["defaults"]).run() == ["Done."]


@each_adapter
async def test_a_tool_that_takes_any_names_can_hide_one(approver, framework):
    tool, gates = plain("call", {"type": "object"}).tool, {"call": Gate(hide=["token"])}
    _, [item] = await answering(
        approver, framework([tool], [[("call", {"Token": "x"})]], gates).run(), "APPROVE"
    )
    assert (await approver.item(item, "arguments"), RAN) == (
        {"arguments": {"Token": "(hidden)"}},
        [({"Token": "x"},)],
    )


async def test_a_model_cannot_rename_the_one_value_of_a_tool_past_hide(approver):
    tools, script = [Tool("log_in", ran, "A tool.")], [[("log_in", {"password": "x"})]]
    with pytest.raises(ValueError, match="hide names 'input'"):
        await LangChain(tools, script, {"log_in": Gate(hide=["input"])}).run()
    run = LangChain(tools, script, {"log_in": Gate(hide=["__arg1"])}).run()
    _, [item] = await answering(approver, run, "APPROVE")
    assert (await approver.item(item, "arguments"), RAN) == ({"arguments": {"__arg1": "(hidden)"}}, [("x",)])


@each_mode
@pytest.mark.parametrize("nested", [False, True])
async def test_an_openai_context_need_not_be_json(approver, park, nested):
    def look(run: RunContextWrapper[dict]):
        run.context["seen"] = True
        return ran(run.context["at"])

    context = {"at": datetime(2030, 1, 1), "lock": asyncio.Lock(), (1, 2): b"", "user": "ann"}
    bot = OpenAI([look], [[("look", {})]], ["look"], prefix="inner")
    if nested:
        bot = OpenAI([bot], [[("inner", {"input": "Go"})]], ["look"])
    await answering(approver, bot.run(park, context=context), "APPROVE")
    assert (context["seen"], RAN) == (True, [(datetime(2030, 1, 1),)])


async def test_a_parked_openai_context_keeps_its_json_entries(approver):
    def look(run: RunContextWrapper[dict]):
        return ran(run.context)

    bot = OpenAI([look], [[("look", {})]], ["look"])
    turn = await bot.park(context={"at": datetime(2030, 1, 1), "user": "ann"})
    await approver.answer(turn.items[0].id)
    await bot.take(turn)
    assert RAN == [({"user": "ann"},)]


def nested(levels):
    value = []
    for _ in range(levels - 1):
        value = [value]
    return value


# The value, and what the model is told about it.
MISTAKES = {
    "over the limit": ("x" * 2**21, "over 2 MB"),
    "over the limit on requests": ("x" * 11 * 2**20, "over 2 MB"),
    "half a pair": ("\ud83d", "surrogate"),
    "half a pair in a name": ({"\ud83d": 1}, "surrogate"),
    "NaN": (float("nan"), "JSON cannot hold"),
    "one level too deep": (nested(64), "Flatten"),
    "far too deep": (nested(220), "Flatten"),
}
WRITE = Plain("write", {"type": "object"}, lambda **given: ran(given))


# The framework itself fails on these or changes them, as the tests further down show.
BEFORE_THE_GATE = {
    "half a pair": (OpenAI, LangGraph),
    "half a pair in a name": (OpenAI, LangGraph, LangChain),
}


@pytest.mark.parametrize(
    ("mistake", "framework"),
    [
        (mistake, framework)
        for mistake, framework in product(MISTAKES, [LangChain, LangGraph, OpenAI, ParsedPydanticAI])
        if framework not in BEFORE_THE_GATE.get(mistake, ())
    ],
)
async def test_the_model_is_told_of_a_value_that_the_hub_would_refuse(agent, approver, framework, mistake):
    """Alone in its step, and then beside a call that is parked with it in the conversation."""
    value, saying = MISTAKES[mistake]
    script = [[("write", {"text": value})], [("write", {"text": "ok"}), ("write", {"text": value})]]
    script = script[1:] if mistake == "over the limit on requests" else script
    told, items = await answering(approver, framework([WRITE], script, ["write"]).run(park=True), "APPROVE")
    told.remove("Done.")
    assert [each.startswith("The tool did not run.") and saying in each for each in told] == [True] * len(
        script
    )
    assert (RAN, await agent.raised(open=None)) == ([({"text": "ok"},)], items)


@pytest.mark.parametrize(
    ("mistake", "framework"),
    [
        *product(["over the limit", "NaN", "far too deep"], [*ADAPTERS, LangGraph]),
        *product(["half a pair", "half a pair in a name"], [LangChain, LangGraph, PydanticAI]),
    ],
)
async def test_a_run_that_waits_in_place_goes_on_after_such_a_value(approver, framework, mistake):
    def write(text):
        return ran(text)

    script = [[("write", {"text": MISTAKES[mistake][0]}), ("write", {"text": "ok"})]]
    told, _ = await answering(
        approver, framework([write], script, {"write": Gate("{text}")}).run(), "APPROVE"
    )
    assert (len(told), told.count("Done."), RAN) == (2, 1, [("ok",)])


@pytest.mark.parametrize("gates", [None, ["write"]])
@pytest.mark.parametrize(
    ("framework", "value", "error"),
    [(OpenAI, "\ud83d", UnicodeEncodeError), (LangChain, {"\ud83d": 1}, TypeError)],
    ids=["the OpenAI SDK", "LangGraph's checkpointer"],
)
async def test_a_framework_that_fails_on_half_a_pair_asks_nobody(agent, framework, value, error, gates):
    bot = framework([WRITE], [[("write", {"text": value})]], gates)
    with pytest.raises(error):
        await bot.wait(resumable=True)
    assert await agent.raised(open=None) == []


async def test_half_a_pair_that_a_checkpointer_replaced_needs_an_approval_of_its_own(approver):
    script = [[("write", {"text": "ok"}), ("write", {"text": "\ud83d"})]]
    run = LangGraph([WRITE], script, ["write"]).run(park=True)
    _, [_, item] = await answering(approver, run, "APPROVE", "DENY")
    assert await approver.item(item, "arguments") == {"arguments": {"text": "?"}}
    assert RAN == [({"text": "ok"},)]


@each_framework
async def test_a_worker_goes_on_after_a_step_with_nothing_to_ask(approver, framework):
    script = [[("write", {"text": "ok"})], [("write", {"text": MISTAKES["over the limit"][0]})]]
    told, _ = await answering(approver, framework([WRITE], script, ["write"]).run(park=True), "APPROVE")
    assert (told[0], "over 2 MB" in told[1], len(RAN)) == ("Done.", True, 1)


@each_adapter
@pytest.mark.parametrize("value", ["x" * (2**21 - len('{"text":""}')), nested(63)], ids=["size", "depth"])
async def test_a_value_at_the_hubs_limit_is_parked_and_runs(approver, framework, value):
    bot = framework([WRITE], [[("write", {"text": value})]], ["write"])
    _, [item] = await answering(approver, bot.run(park=True), "APPROVE")
    assert ([({"text": value},)] == RAN, await result_of(approver, item)) == (True, True)


@each_adapter
async def test_a_title_that_comes_out_empty_names_the_tool(approver, framework):
    bot = framework([WRITE], [[("write", {"text": " "})]], {"write": Gate("{text}")})
    _, [item] = await answering(approver, bot.run(), "APPROVE")
    assert await approver.item(item, "title") == {"title": "Run write?"}


@each_framework
@each_mode
async def test_a_developers_mistake_still_ends_the_run(framework, park):
    bot = framework([no_arguments], [[("no_arguments", {})]], {"no_arguments": Gate(roles=["nobody"])})
    with pytest.raises(InvalidInput, match="nobody"):
        await bot.run(park)
    assert RAN == []
