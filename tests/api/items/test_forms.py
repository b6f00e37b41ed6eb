"""Questions with a schema, and schemas that would do harm."""

import asyncio

import pytest

from tests.harness import pending, refused

FORM = {
    "type": "object",
    "required": ["name"],
    "properties": {
        "name": {"type": "string", "pattern": r"^\p{L}+$"},
        "price": {"type": "number", "multipleOf": 0.01},
        "day": {"type": "string", "format": "date"},
        "stops": {"type": "array", "items": {"$ref": "#/$defs/stop"}},
    },
    "$defs": {"stop": {"properties": {"city": {"enum": ["Oslo", "東京"]}}}},
}


def form(agent, schema=FORM, **fields):
    return agent.ask(kind="QUESTION", schema=schema, **fields)


async def test_a_filled_form_reaches_the_agent_exactly_and_approves_nothing(agent, approver):
    filled = '{"name":"Zoë","price":19.99,"day":"2028-02-29","stops":[{"city":"東京"}],"n":'
    filled += f"{2**80 + 1}}}"
    item = await form(agent)
    first = await approver.answer(item, "REPLY", dataText=filled)

    answer = (await agent.item(item, "answer { outcome data dataText }"))["answer"]
    assert (answer["outcome"], answer["dataText"], answer["data"]["n"]) == ("REPLIED", filled, 2**80 + 1)
    assert await approver.answer(item, "REPLY", dataText=filled) == first
    with refused("already_answered"):
        await approver.answer(item, "REPLY", data={"name": "Other"})
    with refused("conflict"):
        await agent.redeem(item)


async def test_each_field_at_fault_is_named_and_the_item_stays_open(agent, approver):
    item = await form(agent)
    wrong = {"price": 0.001, "day": "2027-02-29", "stops": [{"city": "Oslo"}, {"city": "Rome"}]}

    with refused("invalid_input", "data.stops.1.city") as caught:
        await approver.answer(item, "REPLY", data=wrong)

    paths = sorted(fault["path"] for fault in caught.value.extensions["faults"])
    assert paths == [["day"], ["name"], ["price"], ["stops", 1, "city"]]
    assert await approver.queue() == [item]


async def test_data_goes_with_a_form_and_only_with_one(agent, approver):
    with refused("invalid_input", "Give data"):
        await approver.answer(await form(agent), "REPLY", text="Zoë")
    with refused("invalid_input", "no form"):
        await approver.answer(await agent.ask(kind="QUESTION"), "REPLY", text="Zoë", data={})


@pytest.mark.parametrize("empty", [False, {}])
async def test_an_empty_value_is_an_answer(agent, approver, empty):
    item = await form(agent, {})
    await approver.answer(item, "REPLY", data=empty)

    assert await agent.item(item, "answer { data }") == {"answer": {"data": empty}}


@pytest.mark.parametrize(
    ("fields", "saying"),
    [
        ({"schema": {"properties": {"a": {"type": "text"}}}}, "schema.properties.a.type"),
        ({"schema": {"pattern": "("}}, "schema"),
        ({"schema": {"$ref": "#/$defs/missing"}}, "missing"),
        ({"schema": '{"type": "object"}'}, "not its text"),
        ({"options": ["a"]}, "either options or a schema"),
    ],
)
async def test_a_bad_schema_is_refused_when_raised(agent, fields, saying):
    with refused("invalid_input", saying):
        await form(agent, **fields)

    assert await agent.raised() == []


async def test_no_reference_is_fetched(agent, tmp_path):
    heard = []

    def hear(_, writer):
        heard.append(writer)
        writer.close()

    (file := tmp_path / "schema.json").write_text("{}")
    async with await asyncio.start_server(hear, "127.0.0.1", 0) as server:
        address = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/schema.json"
        for schema in (
            {"$ref": address},
            {"$id": address, "properties": {"a": {"$ref": "other.json"}}},
            {"$dynamicRef": address},
            {"$schema": address},
            {"$ref": file.as_uri()},
        ):
            with refused("invalid_input", "schema"):
                await form(agent, schema)

    assert heard == []


@pytest.mark.parametrize("pattern", ["^(a+)+$", r"^(a|a?)+\1$"])
async def test_a_slow_pattern_ends_in_a_refusal(agent, approver, pattern):
    item = await form(agent, {"pattern": pattern})

    with refused("invalid_input", "data"):
        await approver.answer(item, "REPLY", data="a" * 200 + "!")

    assert (await approver.answer(item, "REPLY", data="aa"))["outcome"] == "REPLIED"


async def test_a_tower_of_references_holds_up_nobody_and_locks_nothing(hub, agent, approver):
    floors = {str(floor): {"allOf": [{"$ref": f"#/$defs/{floor + 1}"}] * 2} for floor in range(50)}
    item = await form(agent, {"$ref": "#/$defs/0", "$defs": floors | {"50": {"type": "string"}}})

    earlier = set(await hub.children())  # Other tests leave processes that match policies.

    async def is_being_checked():
        return set(await hub.children()) - earlier

    checking = await pending(approver.answer(item, "REPLY", data="a"), until=is_being_checked)
    assert await approver.dismiss(item) == 1

    with refused("invalid_input", "within the limits"):
        await checking


async def test_a_fault_inside_an_optional_object_names_its_own_field(agent, approver):
    address = {"type": "object", "properties": {"zip": {"type": "string"}}}
    schema = {"type": "object", "properties": {"address": {"anyOf": [address, {"type": "null"}]}}}
    item = await agent.ask(kind="QUESTION", schema=schema)

    with refused("invalid_input", "data.address.zip"):
        await approver.answer(item, "REPLY", data={"address": {"zip": 5}})


async def test_a_fault_keeps_a_name_that_looks_like_a_number(agent, approver):
    item = await form(agent, {"additionalProperties": {"items": {"minimum": 1}}})

    with refused("invalid_input", "data.007.1") as caught:
        await approver.answer(item, "REPLY", data={"007": [1, 0], "+47": [0], "": [0]})

    assert {tuple(fault["path"]) for fault in caught.value.extensions["faults"]} > {("007", 1), ("+47", 0)}


async def test_a_fault_says_which_rule_is_broken_in_the_alternative_that_was_meant(agent, approver):
    def tagged(tag, rule):
        return {"type": "object", "properties": {"by": {"const": tag}, "n": rule}}

    def needing(name):
        return {"type": "object", "required": [name], "properties": {name: {"minLength": 2}}}

    properties = {
        "pay": {"oneOf": [tagged("card", {"minimum": 9}), tagged("bill", {"maximum": 1.5})]},
        "to": {"anyOf": [needing("mail"), needing("phone"), {"type": "null"}]},
        "names": {"propertyNames": {"maxLength": 1}},
        "many": {"items": {"type": "string"}},
    }
    item = await form(agent, {"properties": properties})
    wrong = {"pay": {"by": "bill", "n": 2}, "to": {"phone": "1"}, "names": {"ab": 1}, "many": [0] * 20}

    with refused("invalid_input") as caught:
        await approver.answer(item, "REPLY", data=wrong)

    faults = caught.value.extensions["faults"]
    assert {(*fault["path"], fault["keyword"], fault["expected"]) for fault in faults} == {
        ("pay", "n", "maximum", "1.5"),
        ("to", "phone", "minLength", "2"),
        ("names", "propertyNames", '"ab"'),
        *(("many", index, "type", None) for index in range(20)),
    }
