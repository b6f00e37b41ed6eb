"""The shapes that tools have. Each tool notes in `RAN` what it was given."""

import re
from collections import deque
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, IntEnum
from ipaddress import IPv4Network
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, NotRequired
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, RootModel, SecretStr
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from tests.client.frameworks import LangChain, Plain, PydanticAI

RAN = []


@dataclass
class Shape:
    tool: object
    arguments: dict
    # Where a framework wants other arguments, or None if it cannot run the tool even without a gate.
    differs: dict = field(default_factory=dict)

    @property
    def name(self):
        return self.tool.name if hasattr(self.tool, "name") else self.tool.__name__


def ran(*values):
    RAN.append(values)
    return "Done."


class Speed(Enum):
    SLOW = "slow"
    FAST = "fast"


class Level(IntEnum):
    LOW = 1
    HIGH = 2


class Mail(BaseModel):
    sender: str = Field(alias="from")
    to: str = Field(pattern=r"^\S+@\S+$")
    urgent: bool = False


class Address(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)
    post_code: str
    floor: int = Field(0, ge=0)


class Customer(BaseModel):
    name: str
    addresses: list[Address]
    password: SecretStr = Field(min_length=12)


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: list[str] = []


class Folder(BaseModel):
    name: str
    folders: list["Folder"] = []


class Tags(RootModel[list[str]]): ...


@dataclass
class Line:
    sku: str
    price: Decimal


class Filter(TypedDict):
    word: str
    since: NotRequired[date]


class Point(NamedTuple):
    x: int
    y: int


def no_arguments():
    return ran()


async def asynchronous(order: int):
    return ran(order)


def defaults(order: int, cents: int = 100, note: str | None = None, untrue: int = None):  # noqa: RUF013
    return ran(order, cents, note, untrue)


def unannotated(anything, other=1):
    return ran(anything, other)


def positional_only(order: int, /, cents: int):
    return ran(order, cents)


def keyword_only(*, order: int, cents: int = 1):
    return ran(order, cents)


def star_args(first: int, *args: int):
    return ran(first, args)


def star_kwargs(order: int, **kwargs: Any):
    return ran(order, kwargs)


def only_model(mail: Mail):
    return ran(mail)


def only_dataclass(line: Line):
    return ran(line)


def only_typed_dict(filter: Filter):
    return ran(filter)


def only_dict(headers: dict[str, str]):
    return ran(headers)


def nested_models(customer: Customer, copies: int):
    return ran(customer, copies)


def recursive_model(folder: Folder, depth: int):
    return ran(folder, depth)


def root_model(tags: Tags, count: int):
    return ran(tags, count)


def unions(pet: Annotated[Cat | Dog, Field(discriminator="kind")], id: int | str, size: float | str):
    return ran(pet, id, size)


def aliased_parameter(sender: Annotated[str, Field(alias="from")], to: str):
    return ran(sender, to)


def choices(speed: Speed, level: Level, mode: Literal["a", "b"]):
    return ran(speed, level, mode)


def times(at: datetime, local: datetime, day: date, hour: time, span: timedelta, zone: ZoneInfo):
    return ran(at, local, day, hour, span, zone)


def text_forms(id: UUID, amount: Decimal, path: Path, url: HttpUrl, data: bytes, network: IPv4Network):
    return ran(id, amount, path, url, data, network)


def rare_types(pattern: re.Pattern, number: complex, queue: deque[int]):
    return ran(pattern, number, queue)


def collections(pair: tuple[int, str], ids: set[int], point: Point, by_id: dict[int, list[float]]):
    return ran(pair, ids, point, by_id)


def odd_values(text: str, big: int, tiny: float, nothing: str):
    return ran(text, big, tiny, nothing)


def odd_parameters(title: str, type: str, properties: dict, größe: int, request: str, session: str):
    return ran(title, type, properties, größe, request, session)


def returning(name, result):
    def tool(order: int):
        ran(order)
        return result

    tool.__name__ = name
    return Shape(tool, {"order": 1})


def plain(name, schema, /, **arguments):
    return Shape(Plain(name, schema, lambda **given: ran(given)), arguments)


def with_properties(dialect=None, **properties):
    return {"type": "object", "properties": properties} | ({"$schema": dialect} if dialect else {})


DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 7))
INTEGER, TEXT = {"type": "integer"}, {"type": "string"}
TUPLE = {"type": "array", "items": [INTEGER, TEXT], "additionalItems": False}
POSITIVE = {"type": "number", "minimum": 0, "exclusiveMinimum": True}
PLACE = {"type": "object", "properties": {"city": TEXT}, "required": ["city"], "additionalProperties": False}
TREE = with_properties(name=TEXT, children={"type": "array", "items": {"$ref": "#"}})

MAIL = {"from": "ann@example.com", "to": "bob@example.com"}
LINE = {"sku": "a", "price": "9.50"}
CUSTOMER = {"name": "Ann", "addresses": [{"postCode": "N1"}], "password": "a long sample password"}
ID = "0f8fad5b-d9cb-469f-a165-70867728950e"

SHAPES = [
    Shape(no_arguments, {}),
    Shape(asynchronous, {"order": "7"}),
    Shape(defaults, {"order": 1}),
    Shape(unannotated, {"anything": [1, {"a": None}]}),
    Shape(positional_only, {"order": 1, "cents": 2}, {LangChain: None}),
    Shape(keyword_only, {"order": 1}),
    Shape(star_args, {"first": 1, "args": [2, 3]}, {LangChain: {"first": 1}}),
    Shape(star_kwargs, {"order": 1, "kwargs": {"note": "x"}}, {PydanticAI: {"order": 1, "note": "x"}}),
    Shape(only_model, {"mail": MAIL}, {PydanticAI: MAIL}),
    Shape(only_dataclass, {"line": LINE}, {PydanticAI: LINE}),
    Shape(only_typed_dict, {"filter": {"word": "a"}}, {PydanticAI: {"word": "a"}}),
    Shape(only_dict, {"headers": {"a": "b"}}),
    Shape(nested_models, {"customer": CUSTOMER, "copies": 1}),
    Shape(recursive_model, {"folder": {"name": "a", "folders": [{"name": "b"}]}, "depth": 1}),
    Shape(root_model, {"tags": ["a"], "count": 1}),
    Shape(unions, {"pet": {"kind": "cat", "lives": 9}, "id": 5, "size": "large"}),
    Shape(aliased_parameter, MAIL, {LangChain: {"sender": "ann", "to": MAIL["to"]}}),
    Shape(choices, {"speed": "slow", "level": 1, "mode": "a"}),
    Shape(
        times,
        {
            "at": "2030-01-01T09:00:00Z",
            "local": "2030-01-01T09:00:00",
            "day": "2030-01-01",
            "hour": "09:00",
            "span": "PT36H",
            "zone": "Europe/Paris",
        },
    ),
    Shape(
        text_forms,
        {
            "id": ID,
            "amount": "9.50",
            "path": "a/b",
            "url": "https://example.com",
            "data": "it's é",
            "network": "10.0.0.0/8",
        },
    ),
    Shape(rare_types, {"pattern": "a+", "number": "1+2j", "queue": [1]}),
    Shape(collections, {"pair": [1, "a"], "ids": [2, 1], "point": [1, 2], "by_id": {"1": [0.5]}}),
    Shape(odd_values, {"text": "a\0b\n{c} 🙂 \u202e", "big": 2**70, "tiny": 1e-300, "nothing": ""}),
    Shape(
        odd_parameters, {"title": "", "type": "", "properties": {}, "größe": 1, "request": "", "session": ""}
    ),
    returning("returns_nothing", None),
    returning("returns_a_list", [1, "a"]),
    returning("returns_a_dict", {"at": datetime(2030, 1, 1), "cents": Decimal(1)}),
    returning("returns_a_model", Cat(kind="cat", lives=9)),
    returning("Odd-name.v2 {x}", "Done."),
    plain("any_object", {"type": "object"}, anything=1),
    plain("no_schema", {}, anything=1),
    plain("no_properties", {"type": "object", "properties": {}}),
    plain("open_object", with_properties(a=TEXT) | {"additionalProperties": {}}, a="x", b=1),
    plain(
        "odd_keys",
        with_properties(**{"from": TEXT, "a/b~": TEXT, "$ref": TEXT}),
        **{"a/b~": "x", "$ref": "y"},
    ),
    plain("draft_7_tuple", with_properties(DRAFT_7, pair=TUPLE), pair=[1, "a"]),
    plain("draft_4_minimum", with_properties(DRAFT_4, cents=POSITIVE), cents=5),
    plain("no_dialect_named", with_properties(pair=TUPLE, cents=POSITIVE), pair=[1, "a"], cents=5),
    plain("recursive_root", TREE, name="a", children=[{"name": "b"}]),
    # zod-to-json-schema points at a rule's first use, and moves a named schema into `definitions`.
    plain(
        "zod_repeated",
        with_properties(DRAFT_7, start=PLACE, end={"$ref": "#/properties/start"}),
        start={"city": "A"},
        end={"city": "B"},
    ),
    plain(
        "zod_named",
        {
            "$ref": "#/definitions/trip",
            "definitions": {"trip": with_properties(to=PLACE)},
            "$schema": DRAFT_7,
        },
        to={"city": "A"},
    ),
    plain(
        "javascript_patterns",
        with_properties(mail=TEXT | {"pattern": r"^[\w-\.]+@"}, text=TEXT | {"pattern": "^[^]*$"}),
        mail="a@b",
        text="c",
    ),
    plain(
        "loose_generator",
        with_properties(
            any={"type": "any", "required": True},
            remote={"$ref": "https://example.invalid/schema.json"},
            lost={"$ref": "#/$defs/lost"},
            note=TEXT | {"nullable": True, "maxLength": "10"},
            free=True,
        ),
        any=1,
        remote=2,
        lost=3,
        note=None,
        free=4,
    ),
    plain("odd_escape", with_properties(a=TEXT | {"pattern": "\\é"}), a="é"),
    plain("alternatives", {"anyOf": [with_properties(a=TEXT), with_properties(b=TEXT)]}, b="x"),
    plain("huge_schema", with_properties(code={"enum": [f"code-{n}" for n in range(30_000)]}), code="code-1"),
]
