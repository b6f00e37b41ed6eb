"""Turning a query's text into a document that is valid and small enough to run."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLError,
    InlineFragmentNode,
    OperationDefinitionNode,
    OperationType,
    SelectionSetNode,
    get_operation_ast,
    parse,
    validate,
)

from holdhub.db.errors import InvalidInput, TooLarge
from holdhub.schema.api import SCHEMA

MAX_DEPTH = 12
MAX_FIELDS = 1000
MAX_REPEATS = 100
MAX_TOKENS = 20_000
MAX_CHARACTERS = 1024 * 1024
_CACHED_CHARACTERS = 20_000


@dataclass(frozen=True, eq=False, slots=True)
class Document:
    node: DocumentNode
    kind: OperationType
    operation_name: str | None


class Invalid(Exception):
    """The text is not a valid query."""

    def __init__(self, errors: list[GraphQLError]) -> None:
        self.errors = errors


def prepare(query: str, operation_name: str | None) -> Document:
    if len(query) > MAX_CHARACTERS:
        raise TooLarge("The query's text is over 1 MB. Send large values as variables.")
    return (_cached if len(query) <= _CACHED_CHARACTERS else _prepare)(query, operation_name)


def _prepare(query: str, operation_name: str | None) -> Document:
    try:
        node = parse(query, max_tokens=MAX_TOKENS)
        _check_size(node)
        errors = validate(SCHEMA, node, max_errors=20)
    except RecursionError:
        raise _too_deep() from None
    except GraphQLError as error:
        if f"{MAX_TOKENS} tokens" in error.message:
            raise TooLarge(
                f"The query has over {MAX_TOKENS} tokens. Send large values as variables."
            ) from None
        if "too deep" in error.message:
            raise _too_deep() from None
        errors = [error]
    if errors:
        raise Invalid(errors)
    operation = get_operation_ast(node, operation_name)
    if operation is None:
        raise InvalidInput("operationName must name one of the query's operations.")
    return Document(node, operation.operation, operation_name)


_cached = lru_cache(maxsize=512)(_prepare)


def _check_size(node: DocumentNode) -> None:
    """Measure before validating, which takes quadratic time on a large document."""
    fragments = {
        part.name.value: part for part in node.definitions if isinstance(part, FragmentDefinitionNode)
    }
    repeats: Counter[str] = Counter()
    measured: dict[str, tuple[int, int]] = {}

    def of_fragment(name: str) -> tuple[int, int]:
        if name not in measured:
            measured[name] = (0, 1)  # An unknown or circular fragment is left for validation to name.
            if name in fragments:
                measured[name] = measure(fragments[name].selection_set)
        return measured[name]

    def measure(selections: SelectionSetNode | None) -> tuple[int, int]:
        deepest = total = 0
        for selection in selections.selections if selections else ():
            if isinstance(selection, FragmentSpreadNode):
                depth, fields = of_fragment(selection.name.value)
            else:
                assert isinstance(selection, FieldNode | InlineFragmentNode)
                depth, fields = measure(selection.selection_set)
            if isinstance(selection, FieldNode):
                if selection.selection_set or selection.arguments:
                    repeats[(selection.alias or selection.name).value] += 1
                # The standard introspection query is deep, and validation has a limit of its own for it.
                depth, fields = (0 if selection.name.value.startswith("__") else depth + 1), fields + 1
            deepest, total = max(deepest, depth), total + fields
        return deepest, total

    sizes = [
        measure(part.selection_set) for part in node.definitions if isinstance(part, OperationDefinitionNode)
    ]
    sizes += [of_fragment(name) for name in fragments if name not in measured]
    if any(depth > MAX_DEPTH for depth, _ in sizes):
        raise _too_deep()
    for name, times in repeats.most_common(1):
        if times > MAX_REPEATS:
            raise TooLarge(f"The query selects {name} over {MAX_REPEATS} times. Split it.")
    if sum(fields for _, fields in sizes) > MAX_FIELDS:
        raise TooLarge(f"The query selects over {MAX_FIELDS} fields. Split it.")


def _too_deep() -> TooLarge:
    return TooLarge(f"The query is nested over {MAX_DEPTH} levels deep. Flatten it.")
