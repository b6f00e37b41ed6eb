"""Running an operation. HTTP and both websocket protocols come through here.

Strawberry executes the operations of a schema that has extensions. With none, they go straight to
graphql-core, because Strawberry's hooks cost time even when they are empty.
"""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, aclosing
from dataclasses import dataclass
from functools import lru_cache
from inspect import isawaitable
from typing import Any, Protocol, Self, TypeVar, cast

import graphql
import orjson
import strawberry
from graphql import Executor, GraphQLError, GraphQLResolveInfo, GraphQLSchema, OperationType
from strawberry.execution import optimized_is_awaitable
from strawberry.extensions import SchemaExtension
from strawberry.schema.config import StrawberryConfig
from strawberry.types.execution import ExecutionResult, PreExecutionError

from holdhub.db.core.errors import InvalidInput, credential_ended
from holdhub.db.live.badges import Badge
from holdhub.schema.runtime import errors, limits
from holdhub.schema.runtime.context import Context
from holdhub.schema.runtime.limits import Document

T = TypeVar("T")

_CACHED_DOCUMENTS = 512
_CACHED_CHARACTERS = 20_000
_CACHED_BADGES = 4096
_check_cached = lru_cache(_CACHED_DOCUMENTS)(limits.check)
_badge_results: dict[tuple[Document, Badge], ExecutionResult] = {}


@dataclass(frozen=True, slots=True)
class Operation:
    """What a client sent."""

    query: str
    variables: dict[str, Any] | None
    name: str | None

    @classmethod
    def checked(cls, query: object, variables: object, name: object) -> Self:
        if not isinstance(query, str) or not query.strip():
            raise InvalidInput("query is missing. Send the GraphQL document as a string.")
        if not isinstance(variables, dict | None):
            raise InvalidInput("variables must be a JSON object.")
        if not isinstance(name, str | None):
            raise InvalidInput("operationName must be a string.")
        return cls(query, variables, name or None)


class Connection(Protocol):
    """A websocket. Strawberry keeps one context for it, but each of its operations needs its own."""

    def operation(self, document: Document) -> AbstractAsyncContextManager[Context]: ...


class Schema(strawberry.Schema):
    """Strawberry's schema, with the hub's limits before each operation and its error codes after."""

    def __init__(
        self,
        query: type,
        mutation: type,
        subscription: type,
        config: StrawberryConfig,
        extensions: Sequence[Callable[[], SchemaExtension]],
    ) -> None:
        super().__init__(query, mutation, subscription, config=config, extensions=[_ReportCoreSchema])
        reported: list[GraphQLSchema] = []
        self.execute_sync("{ __typename }", context_value=reported)
        (self.core_schema,) = reported
        self.extensions = (_UseCheckedDocument, *extensions) if extensions else ()

    def prepare(self, operation: Operation) -> Document:
        check = _check_cached if len(operation.query) <= _CACHED_CHARACTERS else limits.check
        return check(self.core_schema, operation.query, operation.name)

    async def run(self, operation: Operation, context: Context) -> graphql.ExecutionResult:
        """Run a query or a mutation that came over HTTP."""
        if context.document.kind is OperationType.SUBSCRIPTION:
            raise InvalidInput("A subscription needs a websocket. Open one to this same address.")
        try:
            if self.extensions:
                result = await self.execute(
                    operation.query, operation.variables, context, None, operation.name
                )
            else:
                result = await _execute(self.core_schema, operation, context)
        finally:
            context.cancel_reads()
        return graphql.ExecutionResult(result.data, _coded(result), result.extensions or None)

    async def stream(  # type: ignore[override]
        self,
        query: object,
        variable_values: object,
        context_value: Connection,
        operation_name: object,
        **_: object,
    ) -> AsyncGenerator[ExecutionResult, None]:
        """Strawberry's websocket handlers call this with each operation, just as the client sent it."""
        return self._results(context_value, query, variable_values, operation_name)

    # The older protocol calls this one, and carries queries and mutations too.
    subscribe = stream  # type: ignore[assignment]

    async def _results(
        self, connection: Connection, query: object, variables: object, name: object
    ) -> AsyncGenerator[ExecutionResult, None]:
        try:
            operation = Operation.checked(query, variables, name)
            document = self.prepare(operation)
            async with (
                connection.operation(document) as context,
                aclosing(await self._start(operation, context)) as results,
            ):
                async for result in results:
                    _raise_if_cancelled()
                    if context.caller.check.ended:
                        raise credential_ended()
                    result.errors = result.errors and _coded(result)
                    # The protocols send a first result of this type as an `error` message.
                    if document.kind is OperationType.SUBSCRIPTION and not result.data:
                        result = PreExecutionError(None, result.errors, result.extensions)
                    yield result
                    context.rows = context.characters = 0  # The limits are for each result.
        except Exception as error:
            _raise_if_cancelled()
            yield PreExecutionError(None, errors.coded(error))

    async def _start(self, operation: Operation, context: Context) -> AsyncGenerator[ExecutionResult, None]:
        if not self.extensions:
            return _stream(self.core_schema, operation, context)
        results = await super().stream(operation.query, operation.variables, context, None, operation.name)
        return cast(AsyncGenerator[ExecutionResult, None], results)  # @defer and @stream are not enabled.

    def process_errors(self, *_: object, **__: object) -> None:
        """Strawberry would log every refusal. `errors.coded` logs only bugs."""


class _ReportCoreSchema(SchemaExtension):
    """Strawberry has no accessor for the graphql-core schema that it builds, but passes it to extensions."""

    def resolve(
        self, _next: Callable[..., object], root: Any, info: GraphQLResolveInfo[Any], *_: str, **__: Any
    ) -> object:
        info.context.append(info.schema)
        return _next(root, info)


class _UseCheckedDocument(SchemaExtension):
    """Saves Strawberry from parsing and validating again. Rules that a later extension adds still run."""

    def on_operation(self) -> Iterator[None]:
        self.execution_context.graphql_document = self.execution_context.context.document.node
        self.execution_context.validation_rules = ()
        yield


async def _execute(schema: GraphQLSchema, operation: Operation, context: Context) -> ExecutionResult:
    executor = _executor(schema, operation, context)
    if isinstance(executor, list):
        return ExecutionResult(None, executor)
    result = await _awaited(graphql.execute_root_selection_set(executor))
    return ExecutionResult(result.data, result.errors)


async def _stream(
    schema: GraphQLSchema, operation: Operation, context: Context
) -> AsyncGenerator[ExecutionResult, None]:
    document = context.document
    if document.kind is not OperationType.SUBSCRIPTION:
        yield await _execute(schema, operation, context)
        return
    executor = _executor(schema, operation, context)
    if isinstance(executor, list):
        yield ExecutionResult(None, executor)
        return
    source = await _awaited(graphql.create_source_event_stream(executor))
    if isinstance(source, graphql.ExecutionResult):
        yield ExecutionResult(None, source.errors)
        return
    async with aclosing(cast(AsyncGenerator[object, None], source)) as events:
        async for event in events:
            # Variables can change a badge's selection only through a directive.
            key = (document, event) if isinstance(event, Badge) and not document.has_directives else None
            if key and (shared := _badge_results.get(key)):
                yield shared
                continue
            result = await _awaited(
                graphql.execute_subscription_event(executor.build_per_event_executor(event))
            )
            if key and not result.errors:
                _share(key, result.data)
            yield ExecutionResult(result.data, result.errors)


def _executor(
    schema: GraphQLSchema, operation: Operation, context: Context
) -> Executor[Any] | list[GraphQLError]:
    """An executor, or else what is wrong with the variables."""
    return Executor.build(
        schema,
        context.document.node,
        context_value=context,
        raw_variable_values=operation.variables,
        operation_name=operation.name,
        is_awaitable=optimized_is_awaitable,  # type: ignore[arg-type]
    )


def _share(key: tuple[Document, Badge], data: object) -> None:
    """Executing a badge costs more than sending it, and a thousand people may have the same one."""
    if len(_badge_results) >= _CACHED_BADGES:
        _badge_results.clear()
    _badge_results[key] = ExecutionResult(cast(Any, orjson.Fragment(orjson.dumps(data))), None)


def _raise_if_cancelled() -> None:
    """If a field fails just as its operation is cancelled, `asyncio.gather` raises only the field's error."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


async def _awaited(value: Awaitable[T] | T) -> T:
    return await value if isawaitable(value) else value


def _coded(result: ExecutionResult) -> list[GraphQLError] | None:
    return [each for error in result.errors or () for each in errors.coded(error)] or None
