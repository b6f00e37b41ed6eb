"""A program that checks one JSON Schema, and perhaps a value against it. `forms` runs it.

Its input is a JSON list of the schema and the value, if there is one. It prints the faults as JSON.
Its arguments are its limits: seconds of processor time, megabytes of memory, and its niceness.
"""

import json
import os
import re
import sys
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any, NoReturn

import jsonschema_rs

from holdhub.db.core import own_limits

_MAX_FAULTS = 100
_LONGEST_TEXT = 300

_Fault = jsonschema_rs.ValidationError
_Kind = jsonschema_rs.ValidationErrorKind


def _never_fetch(address: str) -> NoReturn:
    raise LookupError("the hub follows no reference that leaves the schema")


def _faults(schema: Any, values: list[Any]) -> list[_Fault]:
    try:
        validator = jsonschema_rs.validator_for(schema, retriever=_never_fetch, validate_formats=True)
    except jsonschema_rs.ValidationError as fault:
        return [fault]
    found = (inner for value in values for fault in validator.iter_errors(value) for inner in _deepest(fault))
    return list(islice(found, _MAX_FAULTS))


def _deepest(fault: _Fault) -> list[_Fault]:
    """If the value was clearly meant as one alternative of a union, the faults are those of that one."""
    if not isinstance(fault.kind, _Kind.AnyOf | _Kind.OneOfNotValid):
        return [fault]
    depth = len(fault.instance_path)
    branches = fault.kind.context
    # From the surest sign to the weakest: another type, another constant, another tag, other fields.
    for kinds, level in (
        (_Kind.Type, depth),
        (_Kind.Constant | _Kind.Enum, depth),
        (_Kind.Constant, depth + 1),
        (_Kind.Required | _Kind.AdditionalProperties, depth),
        (_Kind.Enum, depth + 1),
    ):
        branches = [
            branch
            for branch in branches
            if not any(isinstance(each.kind, kinds) and len(each.instance_path) == level for each in branch)
        ]
        if len(branches) == 1:
            return [inner for each in branches[0] for inner in _deepest(each)]
    return [fault]


def _expected(fault: _Fault) -> str | None:
    """What the keyword asks for, or the names that it refuses, for a front end to word the fault."""
    match fault.kind.name, fault.kind.value:
        case "propertyNames", inner:
            return _quoted(inner.instance)
        case "additionalProperties" | "unevaluatedProperties", names:
            return ", ".join(map(_quoted, names))
        case "const", value:
            return _quoted(value)
        case _, str() | int() | float() | Decimal() as value:
            return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return None


def _quoted(value: object) -> str:
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False, default=str)


def _described(fault: _Fault, document: Any) -> dict[str, Any]:
    expected = _expected(fault)
    return {
        "path": _path(fault, document),
        "message": fault.message[-_LONGEST_TEXT:],
        "keyword": fault.kind.name,
        "expected": expected and expected[:_LONGEST_TEXT],
    }


def _path(fault: _Fault, document: Any) -> list[str | int]:
    """The validator reports names such as "007" and "+47" as numbers, so those are looked up again."""
    path = list(fault.instance_path)
    with suppress(LookupError, TypeError):  # It omits an empty name, so a path may lead nowhere.
        for depth, step in enumerate(path):
            if isinstance(document, dict) and isinstance(step, int) and str(step) not in document:
                path[depth] = next(filter(re.compile(rf"\+?0*{step}").fullmatch, document), step)
            document = document[str(path[depth]) if isinstance(document, dict) else step]
    return [*path, fault.kind.property] if isinstance(fault.kind, _Kind.Required) else path


if __name__ == "__main__":
    os.nice(int(sys.argv[3]))
    own_limits.begin(int(sys.argv[2]))
    own_limits.end_after(float(sys.argv[1]))
    schema, *values = json.load(sys.stdin.buffer, parse_float=Decimal)
    checked = values[0] if values else schema
    json.dump([_described(fault, checked) for fault in _faults(schema, values)], sys.stdout)
