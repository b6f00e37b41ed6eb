"""A valid edit runs. One that cannot run is refused by the hub, while the approver can still mend it."""

import asyncio
import inspect
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import product
from operator import ge, gt, le, lt
from pathlib import Path
from typing import Annotated
from uuid import UUID

import jsonschema_rs
import pytest
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, TypeAdapter

from holdhub_client import AsyncHub, Conflict, requires_approval
from holdhub_client.edit_schemas.text_forms import decimal_within
from holdhub_client.gates import Gate
from holdhub_client.records import Request
from tests.client import test_langgraph, test_tool_shapes, tool_shapes
from tests.client.frameworks import ADAPTERS, each_framework, next_items, result_of
from tests.client.tool_shapes import (
    CUSTOMER,
    ID,
    MAIL,
    RAN,
    Address,
    Cat,
    Customer,
    Dog,
    Line,
    Mail,
    Point,
    Speed,
    plain,
    ran,
    with_properties,
)
from tests.harness import refused

untraced, nothing_ran = test_langgraph.untraced, test_tool_shapes.nothing_ran


class Strict(BaseModel):
    model_config = ConfigDict(strict=True)
    cents: int


@dataclass
class Edit:
    """A parameter's type, what the model gives, an edit and what it runs as, and edits that cannot run."""

    kind: object
    given: object
    edit: object
    runs: object
    bad: list


TEN = datetime(2030, 2, 3, 10, tzinfo=UTC)
SHOWN_MAIL = {"sender": "cy@example.com", "to": "di@example.com", "urgent": True}
EDITED_MAIL = Mail(**{"from": "cy@example.com"}, to="di@example.com", urgent=True)
SHOWN_CUSTOMER = {"name": "Bo", "addresses": [{"post_code": "N2", "floor": 1}], "password": "(hidden)"}

# The decorator knows only the values, so these hold for it too.
BY_VALUE = {
    "alias": Edit(Mail, MAIL, SHOWN_MAIL, EDITED_MAIL, [SHOWN_MAIL | {"to": "di"}, SHOWN_MAIL | {"cc": "x"}]),
    "nested": Edit(
        Customer,
        CUSTOMER,
        SHOWN_CUSTOMER,
        Customer(**CUSTOMER | {"name": "Bo", "addresses": [{"postCode": "N2", "floor": 1}]}),
        [
            SHOWN_CUSTOMER | {"password": "another password"},
            SHOWN_CUSTOMER | {"addresses": [{"floor": -1}]},
            None,
        ],
    ),
    "default left out": Edit(
        Address, {"postCode": "N1", "floor": 3}, {"post_code": "N2"}, Address(postCode="N2"), [{}]
    ),
    "strict": Edit(Strict, {"cents": 1}, {"cents": 2}, Strict(cents=2), [{"cents": "2"}]),
    "dataclass": Edit(
        Line, {"sku": "a", "price": "1"}, {"sku": "a", "price": 2}, Line("a", Decimal(2)), [{"sku": "a"}]
    ),
    "datetime": Edit(
        datetime, "2030-01-01T09:00:00Z", "2030-02-03T10:00:00Z", TEN, ["tomorrow", "2030-02-30T10:00:00Z"]
    ),
    "local datetime": Edit(
        datetime, "2030-01-01T09:00:00", "2032-02-29T10:00", datetime(2032, 2, 29, 10), ["2030-02-29T10:00"]
    ),
    "date": Edit(date, "2030-01-01", "2030-02-03", date(2030, 2, 3), ["3 Feb"]),
    "time": Edit(time, "09:00:00", "10:30", time(10, 30), ["25:00"]),
    "duration": Edit(timedelta, "PT1H", "2 days, 1:00:00", timedelta(2, 3600), ["an hour", "P"]),
    "ISO duration": Edit(timedelta, "PT1H", "-PT90M", timedelta(minutes=-90), []),
    "UUID": Edit(UUID, str(UUID(int=1)), ID.upper(), UUID(ID), ["0f8fad5b"]),
    "decimal": Edit(Decimal, "9.50", "4.10", Decimal("4.10"), ["lots", True]),
    "decimal as a number": Edit(Decimal, "9.50", 4.1, Decimal("4.1"), []),
    "enum": Edit(Speed, "slow", "fast", Speed.FAST, ["warp"]),
    "path": Edit(Path, "a", "b/c/", Path("b/c"), [5]),
    "URL": Edit(HttpUrl, "https://a.example/", "https://b.example", HttpUrl("https://b.example/"), [5]),
    "bytes": Edit(bytes, "a", "b'c'", b"c", ["c"]),
    "named tuple": Edit(Point, [1, 2], {"x": 3, "y": 2}, Point(3, 2), [{"x": "a", "y": 2}, [3, 2]]),
    "set": Edit(set[int], [1], [3, 2], {2, 3}, [[2, 2], ["a"]]),
}
BY_TYPE = {
    "constraints": Edit(Annotated[int, Field(gt=0, le=10)], 1, 10, 10, [0, 11, 2.5, "2"]),
    "pattern": Edit(Annotated[str, Field(pattern="^[a-z]+$")], "a", "b", "b", ["B"]),
    "bounded decimal": Edit(
        Annotated[Decimal, Field(gt=0, le=100)], "9.50", "100.00", Decimal(100), ["0.00", "100.01", "-1", 101]
    ),
    "optional datetime": Edit(datetime | None, None, "2030-02-03T10:00:00Z", TEN, ["tomorrow"]),
    "optional cleared": Edit(int | None, 1, None, None, ["one"]),
    "optional model": Edit(
        Dog | None, None, {"kind": "dog"}, Dog(kind="dog"), [{"kind": "dog", "trick": []}]
    ),
    "first element": Edit(list[UUID], [], [ID.upper()], [UUID(ID)], [["x"]]),
    "other type": Edit(int | str, 1, "one", "one", [[1]]),
    "other model": Edit(
        Cat | Dog, {"kind": "cat", "lives": 9}, {"kind": "dog"}, Dog(kind="dog"), [{"kind": "cat"}]
    ),
}


async def mend(approver, run, bad, good):
    """Try each bad edit, and then approve the good one."""
    running = asyncio.ensure_future(run)
    [item] = await next_items(approver, running)
    shown = await approver.item(item, "arguments schema")
    # Each check of the hub's is a process, so one goes to the hub and the rest to the library that it uses.
    for edit in bad[:1]:
        with refused("invalid_input", "arguments"):
            await approver.answer(item, arguments=shown["arguments"] | edit)
    for edit in bad[1:]:
        assert not jsonschema_rs.is_valid(
            shown["schema"], shown["arguments"] | edit, validate_formats=True
        ), edit
    await approver.answer(item, arguments=shown["arguments"] | good)
    told = await running
    assert await result_of(approver, item), told


def one_tool_for(edits):
    """A tool with a parameter for each edit, which spares the hub a check of each one's schema."""
    names = {name.replace(" ", "_").lower() + "_value": edit for name, edit in edits.items()}

    def tool(**given):
        return ran(given)

    tool.__annotations__ = {name: edit.kind for name, edit in names.items()}
    tool.__signature__ = inspect.Signature(
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=edit.kind)
            for name, edit in names.items()
        ]
    )
    return tool, names


async def check_edits(approver, run, edits):
    bad = [{name: value} for name, edit in edits.items() for value in edit.bad]
    await mend(approver, run, bad, {name: edit.edit for name, edit in edits.items()})
    assert [({name: edit.runs for name, edit in edits.items()},)] == RAN


@pytest.mark.parametrize("framework", ADAPTERS)
@pytest.mark.parametrize("edits", [BY_VALUE, BY_TYPE], ids=["by value", "by type"])
async def test_edits_of_typed_arguments(approver, framework, edits):
    tool, edits = one_tool_for(edits)
    script = [[("tool", {name: edit.given for name, edit in edits.items()})]]
    await check_edits(approver, framework([tool], script, {"tool": Gate(editable=True)}).run(), edits)


async def test_edits_of_a_decorated_functions_arguments(approver):
    tool, edits = one_tool_for(BY_VALUE)
    values = {name: TypeAdapter(edit.kind).validate_python(edit.given) for name, edit in edits.items()}
    await check_edits(approver, asyncio.to_thread(requires_approval(editable=True)(tool), **values), edits)


A, B = {"city": "A"}, {"city": "B"}
# By the name of a shape: edits that cannot run, one that can, and what the tool is then given.
OF_SHAPES = {
    "only_model": ([{"mail": SHOWN_MAIL | {"to": "di"}}], {"mail": SHOWN_MAIL}, (EDITED_MAIL,)),
    "only_typed_dict": ([{"filter": {}}], {"filter": {"word": "b"}}, ({"word": "b"},)),
    "aliased_parameter": ([{"sender": 5}], {"sender": "cy"}, ("cy", MAIL["to"])),
    "root_model": ([{"tags": {"root": [1]}}], {"tags": {"root": ["b"]}}, (tool_shapes.Tags(["b"]), 1)),
    "draft_7_tuple": ([{"pair": ["a", 1]}, {"pair": [1, "a", 2]}], {"pair": [2, "b"]}, ({"pair": [2, "b"]},)),
    "draft_4_minimum": ([{"cents": 0}], {"cents": 0.5}, ({"cents": 0.5},)),
    "recursive_root": ([{"children": [{"name": 5}]}], {"children": []}, ({"name": "a", "children": []},)),
    "zod_repeated": ([{"end": {"town": "C"}}], {"end": A}, ({"start": A, "end": A},)),
    "zod_named": ([{"to": {}}], {"to": B}, ({"to": B},)),
    "Mail": ([{"to": "di"}], {"sender": "cy"}, ({"sender": "cy", "to": MAIL["to"], "urgent": False},)),
    "Old": ([{"at": "tomorrow"}, {"order": "x"}], {"at": "2030-02-03T10:00:00Z"}, ({"order": 7, "at": TEN},)),
    "one_value": ([{"__arg1": 5}], {"__arg1": "y"}, ("y",)),
    "one_named_value": ([{"query": "y"}], {"__arg1": "y"}, ("y",)),
    "subclass": ([{"order": "8"}], {"cents": 5}, ("7", 5)),
}


@pytest.mark.parametrize(
    ("framework", "shape", "arguments"),
    [case for case in test_tool_shapes.CASES if case.values[1].name in OF_SHAPES],
)
async def test_edits_of_other_shapes(approver, framework, shape, arguments):
    bad, good, runs = OF_SHAPES[shape.name]
    bot = framework([shape.tool], [[(shape.name, arguments)]], {shape.name: Gate(editable=True)})
    await mend(approver, bot.run(), bad, good)
    assert [runs] == RAN


@each_framework
async def test_a_parked_call_keeps_its_item_when_the_tools_schema_changes(agent, approver, framework):
    def tool(maximum):
        return plain("refund", with_properties(cents={"type": "integer", "maximum": maximum})).tool

    bot = framework([tool(10)], [[("refund", {"cents": 5})]], {"refund": Gate(editable=True)})
    turn = await bot.park()
    await approver.answer(turn.items[0].id)
    bot.tools = [tool(20)]
    assert (await bot.take(turn), len(await agent.raised(open=None))) == (["Done."], 1)


async def test_a_key_finds_the_item_of_a_client_that_built_no_schema(approver):
    async def refund(cents):
        return ran(cents)

    terms = {"key": "refund-1", "editable": True}
    earlier = Request.approval("Run refund?", tool="refund", arguments={"cents": 5}, **terms)
    await approver.answer((await AsyncHub().submit(earlier)).id)
    with pytest.raises(Conflict, match="schema"):
        await requires_approval(schema={"type": "object"}, **terms)(refund)(5)
    with pytest.raises(Conflict, match="arguments"):
        await requires_approval(**terms)(refund)(6)
    await requires_approval(**terms)(refund)(5)
    assert RAN == [(5,)]


def test_the_bounds_of_a_decimal_hold_for_its_text():
    numbers = [
        "-100",
        "-10.5",
        "-10.49",
        "-0.01",
        "-0",
        "0",
        "0.00",
        "+0.009",
        "0.01",
        "9",
        "010.50",
        "10.501",
        "99",
        "1000",
    ]
    holds = {"minimum": ge, "exclusiveMinimum": gt, "maximum": le, "exclusiveMaximum": lt}
    for keyword, bound in product(holds, numbers):
        rule = jsonschema_rs.validator_for(decimal_within({keyword: float(bound)}))
        expected = [holds[keyword](Decimal(each), Decimal(bound)) for each in numbers]
        assert list(map(rule.is_valid, numbers)) == expected, (keyword, bound)
