"""What a form sends for what was typed, and for what nobody touched. These run in Node."""

import json
import os
import subprocess
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

from holdhub_client import exact_json
from holdhub_client.arguments import to_json
from holdhub_client.edit_schemas import with_schema
from holdhub_client.records import Request
from scripts.node import node
from tests.browser.form_models import Order, zod_trip

CLOCK = r"([01]\d|2[0-3]):[0-5]\d"
LEAP_DAY = r"\d{4}-02-29"

TYPED = [
    ("number", " +007.50 ", "7.50"),
    ("number", "\u2212\uff11\uff12.5", "-12.5"),
    ("number", "1,5", None),
    ("integer", "٤٢", "42"),
    ("integer", "9007199254740993", "9007199254740993"),
    ("integer", "9.50", None),
    ("decimal", "9.50", "9.50"),
    ("decimal", "0.1000000000000000055", '"0.1000000000000000055"'),
    ("date", "2032/2/29", '"2032-02-29"'),
    ("date", "2031-02-29", None),
    ("date", "2031-05", None),
    ("date-time", "2031-05-24 14:30", '"2031-05-24T12:30:00Z"'),
    ("date-time", "2031-01-24t2:30:05.123456 PM", '"2031-01-24T13:30:05.123456Z"'),
    ("date-time", "2031-05-24T14:30+09:00", '"2031-05-24T14:30:00+09:00"'),
    ("date-time", "2031-03-30 02:30", None),  # The clocks go forward.
    ("date-time", "2031-05-24 14", None),
    ("localDateTime", "2031-05-24 14:30", '"2031-05-24T14:30:00"'),
    ("localTime", "12 am", '"00:00:00"'),
    ("time", "9.05z", '"09:05:00Z"'),
    ("time", "24:00", None),
    ({"pattern": f"^{CLOCK}$"}, "2:30 pm", '"14:30"'),
    ({"pattern": f"^{CLOCK}$"}, "14:30:05", '"14:30:05"'),
    ({"pattern": f"^{CLOCK}-{CLOCK}$"}, "09:00-17:00", '"09:00-17:00"'),
    ({"pattern": rf"^{CLOCK}:[0-5]\d\.\d{{3}}$"}, "14:30:05.5", '"14:30:05.500"'),
    ({"pattern": f"^{LEAP_DAY}T(?:{CLOCK}(?:Z))$"}, "2032-02-29 14:30", '"2032-02-29T13:30Z"'),
    (
        {"format": "date-time", "pattern": rf"^{LEAP_DAY}T(?:{CLOCK}:[0-5]\d\.\d{{3}}(?:Z))$"},
        "2032-02-29 14:30",
        '"2032-02-29T13:30:00.000Z"',
    ),
    ("duration", "P1Y35DT1H5S", '"P1Y0M35DT1H0M5S"'),
    ("duration", "1.5 Hours", '"PT1H30M"'),
    ("duration", "2 days, 1h 5s", '"P2DT1H0M5S"'),
    ("duration", "0:10:00", '"PT10M"'),
    ("duration", "0s", '"PT0S"'),
    ("duration", "p1w", '"P1W"'),
    ("duration", "2 months", None),
    ("duration", "90", None),
    ("json", '{"a": 1, "a": 2}', None),
]

ORDER = Order(
    kind="order",
    number=2**70,
    price=Decimal("9.50"),
    from_currency="EUR",
    to_currency="NOK",
    lines=[{"sku": ""}, {"sku": " a\n"}],
    tags=[],
    stock={"2": 1, "1": 2},
    spot=(1.0, "x"),
    pay={"by": "invoice", "days": 30},
    step={"name": "a", "then": {"name": "b"}},
    reference=None,
    remark="007",
    due=date(2031, 5, 24),
    opens=time(9),
    lasts=timedelta(hours=1, seconds=5),
    extras={"rush"},
    sent=datetime(2031, 5, 24, tzinfo=UTC),
)
TRIP = {"pay": {"by": "invoice", "days": 3}, "seat": [1], "wake": "07:00", "code": "7", "contact": None}
AWKWARD = (
    '{"z": 9.50,"2": 1E+400,"": -0,"a.b": 0.1000000000000000055,"__proto__": {"admin": true},'
    '"constructor": [null,{},[],"",["\\u202e"]]}'
)


def run(cases):
    done = subprocess.run(
        node(Path(__file__).with_name("form_values.mjs")),
        input=json.dumps(cases).encode(),
        stdout=subprocess.PIPE,
        env=os.environ | {"TZ": "Europe/Oslo"},
        check=True,
    )
    return json.loads(done.stdout)


def compact(value):
    return json.dumps(value, separators=(",", ": "))


def test_values_are_read_as_people_type_them():
    read = run([{"format": name, "text": text} for name, text, _ in TYPED])

    assert [(name, text, value) for (name, text, _), value in zip(TYPED, read, strict=True)] == TYPED


def test_untouched_arguments_have_fields_and_stay_exact():
    shown = to_json(dict(ORDER), "arguments")
    request = Request({"editable": True, "arguments": shown})
    built = [
        with_schema(request, dict(ORDER), Order.model_json_schema(), typed=True),
        with_schema(request, dict(ORDER)),
    ]
    cases = [
        {"schema": json.dumps(Order.model_json_schema()), "value": compact(ORDER.model_dump(mode="json"))},
        *({"schema": exact_json.dumps(each.fields["schema"]), "value": compact(shown)} for each in built),
        {"schema": json.dumps(zod_trip() | {"required": []}), "value": compact(TRIP)},
        {"value": AWKWARD.replace("\\u202e", "\u202e")},
        {"value": compact({"rows": [dict.fromkeys("abcde", 1)] * 300})},
    ]

    assert run(cases) == [
        {"text": case["value"], "faults": 0, "asJson": False, "misfit": False} for case in cases
    ]


def test_arguments_that_no_field_suits_stay_exact_too():
    deep = "bottom"
    for _ in range(60):
        deep = {"in": deep}
    wrong = {"properties": {"a": {"type": "integer"}, "b": {"enum": [1]}, "c": {"format": "date"}}}
    cases = [
        {"schema": json.dumps(wrong), "value": compact({"a": 1.5, "b": [2], "c": "2031/5/4", "d": None})},
        {"value": compact({"deep": deep, "crlf": "a\r\nb", "many": [0] * 5000, "long": ["x" * 400_000]})},
    ]

    assert [(each["text"], each["faults"]) for each in run(cases)] == [(case["value"], 0) for case in cases]


def test_an_untouched_form_holds_only_defaults_and_constants_whatever_its_schema():
    def tower(floor):
        floors = {str(level): floor({"$ref": f"#/$defs/{level + 1}"}) for level in range(50)}
        return {"$ref": "#/$defs/0", "$defs": floors | {"50": {"type": "string"}}}

    schemas = [
        Order.model_json_schema(),
        {"properties": {"on": {"type": "boolean"}, "n": {"type": "integer", "default": "x"}}},
        tower(lambda inner: {"allOf": [inner, inner]}),
        tower(lambda inner: {"anyOf": [inner, inner]}),
        {"properties": {name: {"$ref": "#"} for name in "abcdefghij"}, "required": list("abcdefghij")},
    ]
    order, optional, *endless = run([{"schema": json.dumps(schema)} for schema in schemas])

    assert json.loads(order["text"]) == {
        "kind": "order",
        **{"lines": [], "tags": [], "stock": {}, "spot": [], "step": {}, "extras": [], "limit": 100},
    }
    assert (optional["text"], optional["faults"]) == ("{}", 0)
    assert all(form["faults"] for form in [order, *endless])
