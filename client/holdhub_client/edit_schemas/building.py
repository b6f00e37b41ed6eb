"""A schema for a call's arguments as they are shown, from the tool's schema and from the values."""

import json
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from ipaddress import IPv4Address, IPv6Address
from types import NoneType
from typing import Any
from uuid import UUID

from holdhub_client.arguments import (
    HIDDEN,
    among,
    hidden_paths,
    input_names,
    is_root_model,
    members_of,
    to_json,
)
from holdhub_client.edit_schemas import text_forms
from holdhub_client.edit_schemas.dialects import Definitions, Rule
from holdhub_client.errors import BadArguments
from holdhub_client.records import Request

_MOST_BYTES = 256 * 1024  # The hub's limit for a schema.
_LONGEST_QUOTED = 1000
# A tool's schema describes its input, and a default or a validator's result need not keep to these.
_LIMITS = ("pattern", "minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_JSON_TYPES: dict[str, Any] = {
    "null": NoneType,
    "boolean": bool,
    "integer": int,
    "number": int | float,
    "string": str,
    "array": list,
    "object": dict,
}

_BY_FORMAT: dict[str, Rule] = {
    "date-time": text_forms.DATETIME,
    "time": text_forms.TIME,
    "duration": text_forms.DURATION,
    "password": {"const": HIDDEN},
    "binary": {},
    **{f"uuid{version}": {"format": "uuid"} for version in range(1, 9)},
}
# The first that fits counts, since a bool is an int and a datetime is a date.
_BY_TYPE: list[tuple[Any, list[str], Rule]] = [
    (bool, ["boolean"], {}),
    (int | float, ["number"], {}),
    (Decimal, ["string", "number"], text_forms.DECIMAL),
    (Fraction, ["string"], text_forms.FRACTION),
    (datetime, ["string"], text_forms.DATETIME),
    (date, ["string"], {"format": "date"}),
    (time, ["string"], text_forms.TIME),
    (timedelta, ["string"], text_forms.DURATION),
    (UUID, ["string"], {"format": "uuid"}),
    (IPv4Address, ["string"], {"format": "ipv4"}),
    (IPv6Address, ["string"], {"format": "ipv6"}),
    (bytes | bytearray, ["string"], text_forms.BYTES),
    (object, ["string"], {}),
]


class RequestWithBuiltSchema(Request):
    """Its schema came from `with_schema`, and not from the developer."""


def with_schema(
    request: Request,
    values: Mapping[str, object],
    tool_schema: Mapping[str, Any] | None = None,
    *,
    typed: bool = False,
) -> Request:
    """Give an editable request a schema, unless it has one. An edit must keep the arguments' names.

    `values` are the arguments as the tool gets them, and `typed` says that Pydantic made them and the
    `tool_schema`. With no `tool_schema`, each value must keep its type.
    """
    if not request.fields.get("editable") or "schema" in request.fields:
        return request
    shown = request.fields["arguments"]
    with suppress(BadArguments, RecursionError, UnicodeEncodeError):  # It is too deep, or no valid JSON.
        schema = to_json(_Builder(values, shown).schema(tool_schema, typed), "schema")
        if len(json.dumps(schema, ensure_ascii=False).encode()) <= _MOST_BYTES:
            return RequestWithBuiltSchema({**request.fields, "schema": schema})
    names = {name: {"const": HIDDEN} if value == HIDDEN else {} for name, value in shown.items()}
    return RequestWithBuiltSchema({**request.fields, "schema": _closed(names)})


def _closed(properties: Rule) -> Rule:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


class _Builder:
    def __init__(self, values: Mapping[str, object], shown: Mapping[str, Any]) -> None:
        self._values = {name: value for name, value in values.items() if shown[name] != HIDDEN}
        self._shown = shown
        self._definitions = Definitions()
        self._model_rules: dict[type, Rule] = {}
        self._types = dict.fromkeys(_types_in(self._values))
        # Fields are shown under their names, and a tool's schema has their aliases.
        self._field_names = [
            {alias: name for name, alias in input_names(kind).items()} for kind in self._types
        ]
        self._root_models = {kind.__name__ for kind in self._types if is_root_model(kind)}
        self._named_tuples = [vars(kind)["_fields"] for kind in self._types if "_asdict" in vars(kind)]

    def schema(self, tool_schema: Mapping[str, Any] | None, typed: bool) -> Rule:
        root = self._definitions.add(tool_schema or {}, self._as_shown if typed else dict)
        root = self._definitions.resolved(root)
        rules = {}
        for name, shown in self._shown.items():
            if shown == HIDDEN:
                rules[name] = {"const": HIDDEN}
                continue
            declared = root.get("properties", {}).get(name, root.get("additionalProperties")) or {}
            own = self._rule(self._values[name], keep_type=tool_schema is None)
            rules[name] = _both(_allowing(declared, shown), own)
        return _closed(rules) | ({"$defs": self._definitions.rules} if self._definitions.rules else {})

    def _as_shown(self, rule: Rule) -> Rule:
        """Adjusts a part of a schema that Pydantic wrote for a tool's input."""
        if rule.get("title") in self._root_models:
            return _closed({"root": self._as_shown(rule | {"title": "root"})})
        if fields := next((each for each in self._named_tuples if _lists_fields(rule, each)), None):
            return _closed(dict(zip(fields, rule["prefixItems"], strict=True)))
        if rule.get("format") in _BY_FORMAT:
            kept = {keyword: rule[keyword] for keyword in ("type", "description") if keyword in rule}
            return kept | _BY_FORMAT[rule["format"]]
        match rule.get("anyOf"):
            case [{"type": "number"} as number, {"type": "string"} as text, *others] if self._has_decimal():
                return rule | {"anyOf": [number, _both(text, text_forms.decimal_within(number)), *others]}
        if "properties" not in rule:
            return rule
        names = next((each for each in self._field_names if each.keys() == rule["properties"].keys()), {})
        return {
            "additionalProperties": False,  # Pydantic would drop a misspelt field.
            **rule,
            "properties": {names.get(key, key): inner for key, inner in rule["properties"].items()},
            "required": [names.get(key, key) for key in rule.get("required", ())],
        }

    def _has_decimal(self) -> bool:
        """Pydantic writes the same schema for `float | str`, where any text is right."""
        return Decimal in self._types

    def _rule(self, value: Any, *, keep_type: bool) -> Rule:
        """What follows from the value itself. Unless `keep_type`, it passes a value of another JSON type."""
        shown = to_json(value, "arguments")
        if shown == HIDDEN:
            return {"const": HIDDEN}
        if value is None:
            return {}
        if isinstance(value, Enum):
            return {"enum": [*to_json(list(type(value)), "arguments"), None]} if keep_type else {}
        if keep_type and hasattr(type(value), "model_json_schema"):
            return _both(self._model_rule(type(value)), self._rule(value, keep_type=False))
        if isinstance(shown, dict):
            types, rule = ["object"], self._object_rule(value, shown, keep_type)
        elif isinstance(shown, list):
            types, rule = ["array"], self._list_rule(value, keep_type)
        else:
            types, rule = next((types, rule) for kind, types, rule in _BY_TYPE if isinstance(value, kind))
            if isinstance(value, datetime) and value.tzinfo:
                rule = {"format": "date-time"}
        if hidden_paths(shown):
            return {"type": types, **rule}
        return {"type": [*types, "null"], **rule} if keep_type else rule

    def _model_rule(self, model: Any) -> Rule:
        if model not in self._model_rules:
            try:
                schema = model.model_json_schema(by_alias=False)
            except (RuntimeError, TypeError):  # It has a field of a type with no JSON Schema.
                schema = {}
            rule = self._definitions.resolved(self._definitions.add(schema, self._as_shown))
            self._model_rules[model] = rule | {"type": ["object", "null"]}
        return self._model_rules[model]

    def _object_rule(self, value: object, shown: Mapping[str, Any], keep_type: bool) -> Rule:
        members = zip(shown, (members_of(value) or {}).values(), strict=True)
        rules = {name: self._rule(inner, keep_type=keep_type) for name, inner in members}
        if keep_type and not isinstance(value, Mapping):
            return {keyword: each for keyword, each in _closed(rules).items() if keyword != "type"}
        rule = {
            "properties": {name: each for name, each in rules.items() if each},
            "required": [name for name, inner in shown.items() if hidden_paths(inner)],
        }
        return {keyword: each for keyword, each in rule.items() if each}

    def _list_rule(self, value: Any, keep_type: bool) -> Rule:
        rules = [self._rule(inner, keep_type=keep_type) for inner in value]
        if hidden_paths(to_json(value, "arguments")):  # A hidden value cannot move.
            return {"prefixItems": rules, "minItems": len(rules), "items": False}
        rule: Rule = {"uniqueItems": True} if isinstance(value, Set) else {}
        if rules and rules[0] and all(each == rules[0] for each in rules):
            rule["items"] = rules[0]
        return rule


def _types_in(value: object) -> Iterator[type]:
    yield type(value)
    members = members_of(value)
    if members is not None or isinstance(value, list | tuple | Set):
        for inner in value if members is None else members.values():  # type: ignore[attr-defined]
            yield from _types_in(inner)


def _lists_fields(rule: Rule, fields: Sequence[str]) -> bool:
    """Pydantic describes a named tuple as a list, and gives each field a title unless it is a reference."""
    titles = [each.get("title") for each in rule.get("prefixItems", ())]
    if len(titles) != len(fields) or not any(titles):
        return False
    return all(not title or among(title, [field]) for title, field in zip(titles, fields, strict=True))


def _allowing(rule: Rule, shown: object) -> Rule:
    """The rule, loosened so that an argument may stay as it is."""
    if shown is None:  # A parameter often defaults to None although its type does not allow None.
        return rule and {"anyOf": [rule, {"type": "null"}]}
    limits = {keyword: rule[keyword] for keyword in _LIMITS if keyword in rule}
    if isinstance(rule.get("type"), str) and not isinstance(shown, _JSON_TYPES[rule["type"]]):
        limits["type"] = rule["type"]  # Not every framework checks what a model sends.
    if not limits or len(str(shown)) > _LONGEST_QUOTED:
        return rule
    rest = {keyword: each for keyword, each in rule.items() if keyword not in limits}
    return {**rest, "if": {"const": shown}, "else": limits}


def _both(one: Rule, other: Rule) -> Rule:
    """The first stays at the top, where the inbox looks for a field's choices and description."""
    return {**one, "allOf": [*one.get("allOf", ()), other]} if one and other else one or other
