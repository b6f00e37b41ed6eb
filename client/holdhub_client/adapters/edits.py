"""Calls that an approver may edit: the schema that an edit must fit, and the values that then run."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError

from holdhub_client.arguments import HIDDEN, revived, to_json
from holdhub_client.errors import BadArguments
from holdhub_client.exact_json import same
from holdhub_client.gates import Gate, edit_note
from holdhub_client.records import Grant, Request

# A tool's schema describes its input. With these keywords, a validated value may no longer fit it.
_INPUT_ONLY = ('"$ref"', '"properties"', '"format"', '"pattern"')


class BadEdit(Exception):
    """The tool cannot run an edit exactly as approved. The text is for the model."""

    def __init__(self, grant: Grant, fault: str) -> None:
        super().__init__(f"The tool did not run: it cannot take {grant.by}'s edit of the arguments. {fault}")


def with_schema(request: Request, tool_schema: Mapping[str, Any]) -> Request:
    """Give an editable request a schema that fixes its arguments' names and, where possible, types."""
    if not request.fields.get("editable") or "schema" in request.fields:
        return request
    arguments = request.fields["arguments"]
    schema = {
        "type": "object",
        "properties": {name: _rule(name, value, tool_schema) for name, value in arguments.items()},
        "required": list(arguments),
        "additionalProperties": False,
    }
    return Request({**request.fields, "schema": schema})


def edited(
    original: Mapping[str, Any],
    grant: Grant,
    gate: Gate,
    validate: Callable[[dict[str, Any]], Mapping[str, Any]],
) -> dict[str, Any]:
    """The values to run. `validate` is given the changed ones, and returns all as the tool gets them."""
    try:
        wanted = revived(original, grant.arguments, gate.hide)
    except BadArguments as error:
        raise BadEdit(grant, str(error)) from error
    if wanted.keys() != original.keys():
        raise BadEdit(grant, "It adds or removes an argument.")
    changes = {name: value for name, value in wanted.items() if value is not original[name]}
    try:
        valid = validate(changes)
    except ValidationError as invalid:
        raise BadEdit(grant, faults(invalid)) from invalid
    for name, value in changes.items():
        if not same(to_json(valid[name], name), to_json(value, name)):
            raise BadEdit(grant, f"It would change {name} to a value that nobody approved.")
    return {**original, **{name: valid[name] for name in changes}}


def noted(text: object, grant: Grant) -> str:
    """A tool's result, preceded by the note about the edit."""
    return f"{edit_note(grant)}\n\n{text}"


def faults(invalid: ValidationError) -> str:
    """The validation errors as text, without the values, which may be secret."""
    errors = ((".".join(map(str, error["loc"])) or "arguments", error["msg"]) for error in invalid.errors())
    return "; ".join(f"{where}: {what}" for where, what in errors) + "."


def _rule(name: str, value: object, tool_schema: Mapping[str, Any]) -> Any:
    if value == HIDDEN:
        return {"const": HIDDEN}
    rule = tool_schema.get("properties", {}).get(name, {})
    if isinstance(rule, dict) and "$ref" in rule:  # An enum, for example.
        rule = tool_schema.get("$defs", {}).get(rule["$ref"].removeprefix("#/$defs/"), {})
    # A parameter often defaults to None although its type does not allow None.
    return {} if value is None or any(word in json.dumps(rule) for word in _INPUT_ONLY) else rule
