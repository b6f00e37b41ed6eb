"""Rewriting a tool's JSON Schema, of any draft, as one of 2020-12 that the hub is sure to accept.

What cannot be carried over is left out: a looser check of an edit is better than no item at all.
"""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

from holdhub_client.arguments import to_json

Rule = dict[str, Any]

_TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")
_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_ONE_RULE = ("items", "contains", "additionalProperties", "propertyNames")
_LISTS_OF_RULES = ("prefixItems", "allOf", "anyOf", "oneOf")

# The part of regular expressions that JavaScript, Python and the hub all read alike.
_CHARACTER = r"\\[ -/:-@\[-`{-~]|\\[nrt]"
_PLAIN_PATTERN = re.compile(
    rf"""(?: {_CHARACTER} | \\[dDwWsSb]
        | \[ \^? (?: {_CHARACTER} | \\[dDwWsS] | [^\\\[\]&~-] | &(?!&) | ~(?!~) | -(?!-) )+ \]
        | \(\?[:=!] | \((?!\?) | \{{\d+(?:,\d*)?\}} | [^\\\[\]{{}}(]
    )*+""",
    re.VERBOSE,
)
_MOST_REPEATS = 2000


class Definitions:
    """Collects the targets of references, from any number of schemas, as the `$defs` of a new one."""

    def __init__(self) -> None:
        self.rules: dict[str, Rule] = {}
        self._schemas = 0

    def add(self, schema: Mapping[str, Any], adjust: Callable[[Rule], Rule]) -> Rule:
        """The schema, with its references pointing into `rules`. Each part of it goes through `adjust`."""
        self._schemas += 1
        names: dict[int, str] = {}

        def reference(pointer: str) -> Rule:
            if (target := _target(schema, pointer)) is None:
                return {}
            if id(target) not in names:
                name = names[id(target)] = f"{self._schemas}.{len(names)}"
                self.rules[name] = converted(target)
            return {"$ref": f"#/$defs/{names[id(target)]}"}

        def converted(old: object) -> Rule:
            if not isinstance(old, Mapping):
                return {"not": {}} if old is False else {}
            rule = _plain_keywords(old) | _inner_rules(old, converted)
            if isinstance(old.get("$ref"), str):
                rule |= reference(old["$ref"])
            rule = adjust(rule)
            return {"anyOf": [rule, {"type": "null"}]} if old.get("nullable") is True else rule

        return converted(schema)

    def resolved(self, rule: Rule) -> Rule:
        """The rule with its reference written out, which generators leave at the top of a schema."""
        return self.rules.get(rule.get("$ref", "").removeprefix("#/$defs/"), {}) | {
            keyword: value for keyword, value in rule.items() if keyword != "$ref"
        }


def _target(schema: Mapping[str, Any], pointer: str) -> object:
    if pointer != "#" and not pointer.startswith("#/"):
        return None
    target: Any = schema
    try:
        for step in unquote(pointer).split("/")[1:]:
            name = step.replace("~1", "/").replace("~0", "~")
            target = target[int(name) if isinstance(target, list) else name]
    except (LookupError, TypeError, ValueError):
        return None
    return target


def _plain_keywords(old: Mapping[str, Any]) -> Rule:
    rule = {name: old[name] for name in ("title", "description", "format") if isinstance(old.get(name), str)}
    rule |= {name: old[name] for name in _NUMBERS if _is_number(old.get(name))}
    rule |= {name: old[name] for name in _COUNTS if type(old.get(name)) is int and old[name] >= 0}
    for bound, exclusive in ("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum"):
        if old.get(exclusive) is True and bound in rule:  # Draft 4.
            rule[exclusive] = rule.pop(bound)
    if _is_number(old.get("multipleOf")) and old["multipleOf"] > 0:
        rule["multipleOf"] = old["multipleOf"]
    types = old["type"] if isinstance(old.get("type"), list) else [old.get("type")]
    if types and all(each in _TYPES for each in types):
        rule["type"] = types[0] if len(types) == 1 else list(dict.fromkeys(types))
    if isinstance(old.get("required"), list):
        rule["required"] = list(dict.fromkeys(map(str, old["required"])))
    if isinstance(old.get("enum"), list):
        rule["enum"] = to_json(old["enum"], "enum")
    if "const" in old:
        rule["const"] = to_json(old["const"], "const")
    if old.get("uniqueItems") is True:
        rule["uniqueItems"] = True
    if _is_plain_pattern(old.get("pattern")):
        rule["pattern"] = old["pattern"]
    return rule


def _inner_rules(old: Mapping[str, Any], converted: Callable[[object], Rule]) -> Rule:
    if isinstance(old.get("items"), list):  # A tuple, up to draft 7.
        old = {**old, "prefixItems": old["items"], "items": old.get("additionalItems", True)}
    # `false` stays as it is, since the hub's message for it is clearer.
    rule: Rule = {name: old[name] is not False and converted(old[name]) for name in _ONE_RULE if name in old}
    for name in _LISTS_OF_RULES:
        if isinstance(old.get(name), list) and old[name]:
            rule[name] = [converted(each) for each in old[name]]
    for name in "properties", "patternProperties":
        if isinstance(old.get(name), Mapping):
            rule[name] = {key: converted(each) for key, each in old[name].items()}
    if not all(map(_is_plain_pattern, rule.get("patternProperties", ()))):
        del rule["patternProperties"]
        rule.pop("additionalProperties", None)
    if old.get("not") == {}:  # How zod writes a value that cannot occur.
        rule["not"] = {}
    return rule


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_plain_pattern(pattern: object) -> bool:
    if not (isinstance(pattern, str) and _PLAIN_PATTERN.fullmatch(pattern)):
        return False
    try:
        re.compile(pattern)
    except (re.error, OverflowError):
        return False
    of_one, of_group = (
        max(map(int, re.findall(before + r"\{(?:\d+,)?(\d+),?\}", pattern)), default=1)
        for before in (r"[^)]", r"\)")
    )
    return of_one * of_group <= _MOST_REPEATS
