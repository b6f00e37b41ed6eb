"""Refusing an input that is far over its limit before it is converted, which is what takes the time."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from graphql import GraphQLInputObjectType, GraphQLList, GraphQLScalarType, GraphQLType, get_nullable_type

from holdhub.db.admin.dismissals import MAX_AT_ONCE
from holdhub.db.core import exact_json
from holdhub.db.core.errors import TooLarge
from holdhub.db.core.validation import MAX_ROLES_NAMED, MAX_STEPS
from holdhub.db.items.drafts import MAX_OPTIONS
from holdhub.db.turns.parking import MAX_ITEMS

# By the name of the argument or input field. No other list may be longer than that of `dismiss`.
_MOST_ENTRIES = {
    "escalation": MAX_STEPS,
    "items": MAX_ITEMS,
    "options": MAX_OPTIONS,
    "roles": MAX_ROLES_NAMED,
}
# A list that is only a little too long is left for its own field to refuse, so that the others still run.
_MARGIN = 2


class Variable(NamedTuple):
    type: GraphQLType
    used_as: set[str]  # The names of the arguments and input fields that it is the value of.


def check_length(name: str, entries: int) -> None:
    most = _MOST_ENTRIES.get(name, MAX_AT_ONCE)
    if entries > _MARGIN * most:
        raise TooLarge(f"{name} has {entries} entries. Give at most {most}.")


def check_variables(declared: Mapping[str, Variable], sent: dict[str, Any], pack: bool) -> None:
    """Also drops those that are not declared and, with `pack`, turns JSON values into their text.

    It changes `sent` itself, which Strawberry keeps for as long as a socket's operation runs.
    """
    for name in list(sent):
        if variable := declared.get(name):
            sent[name] = _checked(sent[name], variable.type, variable.used_as or {name}, pack)
        else:
            del sent[name]


def _checked(value: Any, expected: GraphQLType, names: set[str], pack: bool) -> Any:
    """A value of the wrong type is left for graphql-core to refuse."""
    if not isinstance(value, dict | list):
        return value
    match get_nullable_type(expected):  # type: ignore[call-overload]
        case GraphQLList(of_type=entry) if isinstance(value, list):
            for name in names:
                check_length(name, len(value))
            return [_checked(each, entry, names, pack) for each in value]
        case GraphQLList(of_type=entry):  # One value stands for a list of one.
            return _checked(value, entry, names, pack)
        case GraphQLInputObjectType(fields=fields) if isinstance(value, dict):
            for name, field in fields.items():
                if name in value:
                    value[name] = _checked(value[name], field.type, {name}, pack)
        case GraphQLScalarType(name="JSON") if pack:
            return exact_json.packed(value)
    return value
