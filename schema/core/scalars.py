"""The JSON scalar. It comes in as a parsed value, and goes out as the stored text, untouched."""

from typing import Any, NewType

import orjson
import strawberry
from graphql import (
    FloatValueNode,
    IntValueNode,
    ListValueNode,
    ObjectValueNode,
    ValueNode,
    value_from_ast_untyped,
)

from holdhub.db.core import exact_json

JSON = NewType("JSON", object)


def _literal(node: ValueNode, variables: Any = None) -> object:
    match node:
        case IntValueNode():
            return exact_json.integer(node.value)
        case FloatValueNode():
            return exact_json.Number(node.value)
        case ListValueNode():
            return [_literal(value, variables) for value in node.values]
        case ObjectValueNode():
            return {entry.name.value: _literal(entry.value, variables) for entry in node.fields}
    return value_from_ast_untyped(node, variables)


SCALARS: dict[object, Any] = {
    JSON: strawberry.scalar(
        name="JSON",
        description="Any JSON value. It comes back as it was sent: same key order, same digits.",
        serialize=orjson.Fragment,
        parse_value=lambda value: value,
        parse_literal=_literal,
    )
}
