"""Calls that an approver has edited: the values that then run."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError
from pydantic.v1 import ValidationError as ValidationErrorV1

from holdhub_client.arguments import input_names, means, revived
from holdhub_client.errors import BadArguments
from holdhub_client.gates import Gate, edit_note
from holdhub_client.records import Grant

INVALID = (ValidationError, ValidationErrorV1)


class BadEdit(Exception):
    """The tool cannot run an edit exactly as approved. The text is for the model."""

    def __init__(self, grant: Grant, fault: str) -> None:
        super().__init__(f"The tool did not run: it cannot take {grant.by}'s edit of the arguments. {fault}")


def edited(
    original: Mapping[str, Any],
    grant: Grant,
    gate: Gate,
    validate: Callable[[dict[str, Any]], Mapping[str, Any]],
) -> dict[str, Any]:
    """The values to run. `validate` is given the changed ones, and returns all as the tool gets them."""
    try:
        wanted = revived(original, grant.arguments, gate.hide, validated=True)
    except BadArguments as error:
        raise BadEdit(grant, str(error)) from error
    if wanted.keys() != original.keys():
        raise BadEdit(grant, "It adds or removes an argument.")
    changes = {name: value for name, value in wanted.items() if value is not original[name]}
    try:
        valid = validate(changes)
    except INVALID as invalid:
        raise BadEdit(grant, faults(invalid)) from invalid
    for name in changes:
        if not means(grant.arguments[name], valid[name]):
            raise BadEdit(grant, f"It would change {name} to a value that nobody approved.")
    return {**original, **{name: valid[name] for name in changes}}


def with_changes(model: object, given: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A model's input, with new values for some of its fields, which the input may name by their aliases."""
    aliases = input_names(model)
    kept = {name: value for name, value in given.items() if name not in changes}
    return kept | {aliases.get(name, name): value for name, value in changes.items()}


def noted(text: object, grant: Grant) -> str:
    """A tool's result, preceded by the note about the edit."""
    return f"{edit_note(grant)}\n\n{text}"


def faults(invalid: ValidationError | ValidationErrorV1) -> str:
    """The validation errors as text, without the values, which may be secret."""
    errors = ((".".join(map(str, error["loc"])) or "arguments", error["msg"]) for error in invalid.errors())
    return "; ".join(f"{where}: {what}" for where, what in errors) + "."
