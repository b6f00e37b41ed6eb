"""The limits on a query's size, and checking a query against them and the schema."""

import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from graphql import (
    ArgumentNode,
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLObjectType,
    GraphQLSchema,
    GraphQLSyntaxError,
    GraphQLType,
    InlineFragmentNode,
    Lexer,
    ListValueNode,
    ObjectFieldNode,
    OperationDefinitionNode,
    OperationType,
    SelectionSetNode,
    Source,
    TokenKind,
    TypeInfo,
    TypeInfoVisitor,
    VariableDefinitionNode,
    VariableNode,
    Visitor,
    get_named_type,
    get_nullable_type,
    get_operation_ast,
    is_list_type,
    parse,
    separate_operations,
    validate,
    visit,
)

from holdhub.db.core.errors import InvalidInput, TooLarge
from holdhub.schema.runtime import inputs
from holdhub.schema.runtime.errors import InvalidQuery

MAX_DEPTH = 12
MAX_FIELDS = 1000
MAX_REPEATS = 100
MAX_TOKENS = 20_000
MAX_CHARACTERS = 1024 * 1024
# More than any accepted query nests, and fewer than it takes to exhaust the parser's stack.
_MAX_OPEN_BRACKETS = 100
_BYTES_PER_TOKEN = 500  # With its nodes and their locations.


@dataclass(frozen=True, eq=False, slots=True)
class Document:
    """A valid query within the limits, and what is known of its operation before it runs."""

    node: DocumentNode
    kind: OperationType
    mutation_keys: frozenset[str]  # The keys of the result that hold a mutation's value.
    may_wait: bool
    has_directives: bool
    variables: Mapping[str, inputs.Variable]
    root_fields: int
    most_aliases: int  # Of any one field of a type, or of the entries of a page.
    size: int  # About how many bytes of memory it takes.


def check(schema: GraphQLSchema, query: str, operation_name: str | None) -> Document:
    if len(query) > MAX_CHARACTERS:
        raise TooLarge("The query's text is over 1 MB. Send large values as variables.")
    try:
        node = parse(query, max_tokens=MAX_TOKENS)
        _check_size(node)
        errors = validate(schema, node, max_errors=20)
    except RecursionError:
        raise _too_deep() from None
    except GraphQLSyntaxError as error:
        _check_tokens(query[: min(error.positions or [0])])
        errors = [error]
    if errors:
        raise InvalidQuery(errors)
    operation = get_operation_ast(node, operation_name)
    if operation is None:
        raise InvalidInput("operationName must name one of the query's operations.")
    found = _Features(schema)
    own_part = separate_operations(node)[operation.name.value if operation.name else ""]
    visit(own_part, TypeInfoVisitor(found.types, found))
    return Document(
        node=node,
        kind=operation.operation,
        mutation_keys=frozenset(found.mutation_keys),
        may_wait=found.may_wait,
        has_directives=found.has_directives,
        variables={name: inputs.Variable(kind, found.uses[name]) for name, kind in found.variables.items()},
        root_fields=found.root_fields,
        most_aliases=found.most_aliases(),
        size=2 * sys.getsizeof(query) + node.token_count * _BYTES_PER_TOKEN,
    )


class _Features(Visitor):
    def __init__(self, schema: GraphQLSchema) -> None:
        super().__init__()
        self.types = TypeInfo(schema)
        self.mutation_type = schema.mutation_type
        self.mutation_keys: set[str] = set()
        self.may_wait = self.has_directives = False
        self.root_types = schema.query_type, schema.mutation_type
        self.root_fields = 0
        self.aliases: defaultdict[tuple[object, str], set[str]] = defaultdict(set)
        self.variables: dict[str, GraphQLType] = {}
        self.uses: defaultdict[str, set[str]] = defaultdict(set)

    def most_aliases(self) -> int:
        """`nodes` and `edges { node }` show the same rows, so they count as aliases of each other."""
        counts = Counter({key: len(names) for key, names in self.aliases.items()})
        for parent, name in self.aliases:
            if name == "edges" and isinstance(parent, GraphQLObjectType):
                edge = get_named_type(parent.fields[name].type)
                counts[parent, "nodes"] += counts[parent, name] * counts[edge, "node"]
        return max(counts.values())

    def enter_field(self, field: FieldNode, *_: object) -> None:
        if self.types.get_parent_type() is self.mutation_type and field.name.value != "__typename":
            self.mutation_keys.add((field.alias or field.name).value)
        self.root_fields += self.types.get_parent_type() in self.root_types
        self.aliases[self.types.get_parent_type(), field.name.value].add((field.alias or field.name).value)
        self.may_wait |= any(argument.name.value == "waitSeconds" for argument in field.arguments or ())

    def enter_directive(self, *_: object) -> None:
        self.has_directives = True

    def enter_variable_definition(self, definition: VariableDefinitionNode, *_: object) -> None:
        if kind := self.types.get_input_type():
            self.variables[definition.variable.name.value] = kind

    def enter_variable(self, variable: VariableNode, _key: object, parent: object, *_: object) -> None:
        if isinstance(parent, ArgumentNode | ObjectFieldNode):
            self.uses[variable.name.value].add(parent.name.value)

    def enter_argument(self, given: ArgumentNode | ObjectFieldNode, *_: object) -> None:
        expected = get_nullable_type(self.types.get_input_type())
        if isinstance(given.value, ListValueNode) and is_list_type(expected):
            inputs.check_length(given.name.value, len(given.value.values))

    enter_object_field = enter_argument


def _check_tokens(parsed: str) -> None:
    """The parser reports its limits as syntax errors, so measure the text that it read before it stopped."""
    lexer, kinds = Lexer(Source(parsed)), Counter[TokenKind]()
    with suppress(GraphQLSyntaxError):  # It may have stopped inside a token.
        while lexer.advance().kind is not TokenKind.EOF:
            pass
    token = lexer.token.prev  # Unlike `advance`, these links include comments, which count as tokens.
    while token:
        kinds[token.kind] += 1
        token = token.prev
    if kinds.total() > MAX_TOKENS:
        raise TooLarge(f"The query has over {MAX_TOKENS} tokens. Send large values as variables.")
    opened = kinds[TokenKind.BRACE_L] + kinds[TokenKind.BRACKET_L]
    if opened - kinds[TokenKind.BRACE_R] - kinds[TokenKind.BRACKET_R] > _MAX_OPEN_BRACKETS:
        raise _too_deep()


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
