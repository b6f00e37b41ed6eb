"""A program that checks one JSON Schema, and perhaps a value against it. `forms` runs it.

Its input is a JSON list of the schema and the value, if there is one. It prints the faults as JSON.
Its arguments are its limits: seconds of processor time, megabytes of memory, and its niceness.
"""

import json
import os
import sys
from decimal import Decimal
from itertools import islice
from typing import Any, NoReturn

import jsonschema_rs

from holdhub.db.core import own_limits

_MAX_FAULTS = 10


def _never_fetch(address: str) -> NoReturn:
    raise LookupError("the hub follows no reference that leaves the schema")


def _faults(schema: Any, values: list[Any]) -> list[jsonschema_rs.ValidationError]:
    try:
        validator = jsonschema_rs.validator_for(schema, retriever=_never_fetch, validate_formats=True)
    except jsonschema_rs.ValidationError as fault:
        return [fault]
    found = (inner for value in values for fault in validator.iter_errors(value) for inner in _deepest(fault))
    return list(islice(found, _MAX_FAULTS))


def _deepest(fault: jsonschema_rs.ValidationError) -> list[jsonschema_rs.ValidationError]:
    """If only one alternative has the value's type, as for an optional object, the faults are there."""
    kinds = jsonschema_rs.ValidationErrorKind
    if not isinstance(fault.kind, kinds.AnyOf | kinds.OneOfNotValid):
        return [fault]
    fitting = [
        branch
        for branch in fault.kind.context
        if not any(
            isinstance(each.kind, kinds.Type) and each.instance_path == fault.instance_path for each in branch
        )
    ]
    return [inner for each in fitting[0] for inner in _deepest(each)] if len(fitting) == 1 else [fault]


def _path(fault: jsonschema_rs.ValidationError) -> list[str | int]:
    if isinstance(fault.kind, jsonschema_rs.ValidationErrorKind.Required):
        return [*fault.instance_path, fault.kind.property]
    return fault.instance_path


if __name__ == "__main__":
    os.nice(int(sys.argv[3]))
    own_limits.begin(int(sys.argv[2]))
    own_limits.end_after(float(sys.argv[1]))
    schema, *values = json.load(sys.stdin.buffer, parse_float=Decimal)
    json.dump([[_path(fault), fault.message[-300:]] for fault in _faults(schema, values)], sys.stdout)
