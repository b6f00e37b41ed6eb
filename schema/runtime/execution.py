"""Running an operation. HTTP and both websocket protocols come through here.

Strawberry executes the operations of a schema that has extensions. With none, they go straight to
graphql-core, because Strawberry's hooks cost time even when they are empty.
"""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, aclosing
from dataclasses import dataclass
from functools import partial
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

from holdhub.db.core.byte_shares import SMALL_BYTES
from holdhub.db.core.errors import InvalidInput, credential_ended
from holdhub.db.live.badges import Badge
from holdhub.schema.runtime import errors, inputs, limits, middleware
from holdhub.schema.runtime.context import Context, Hub
from holdhub.schema.runtime.documents import DocumentCache
from holdhub.schema.runtime.limits import Document

T = TypeVar("T")

# Up to these sizes, checking a query takes a few milliseconds, and so does converting any variables.
_QUICK_QUERY_CHARACTERS = 2048
_QUICK_REQUEST_BYTES = 1024
_MAX_FIELD_ERRORS = 100
_CACHED_BADGES = 4096
_CACHED_BADGE_BYTES = 4096
_BadgeKey = tuple[str, str | None, Badge]
_badge_results: dict[_BadgeKey, ExecutionResult] = {}


@dataclass(frozen=True, slots=True)
class Operation:
    """What a client sent."""

    query: str
    variables: dict[str, Any] | None
    name: str | None
    size: int  # Of the request or message that carried it.

    @classmethod
    def checked(cls, query: object, variables: object, name: object, size: int) -> Self:
        if not isinstance(query, str) or not query.strip():
            raise InvalidInput("query is missing. Send the GraphQL document as a string.")
        if not isinstance(variables, dict | None):
            raise InvalidInput("variables must be a JSON object.")
        if not isinstance(name, str | None):
            raise InvalidInput("operationName must be a string.")
        return cls(query, variables, name or None, size)


class Connection(Protocol):
    """A websocket. Strawberry keeps one context for it, but each of its operations needs its own."""

    def operation(
        self, query: object, variables: object, name: object
    ) -> AbstractAsyncContextManager[tuple[Operation, Context]]: ...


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
        self.extensions = (_UseCheckedDocument, *extensions, middleware.Extension) if extensions else ()
        self._documents = DocumentCache()

    async def prepare(self, hub: Hub, operation: Operation) -> Document:
        """Check the query, and the sizes of the variables."""
        query, name = operation.query, operation.name
        if (document := self._documents.get(query, name)) is None:
            check = partial(limits.check, self.core_schema, query, name)
            quick = len(query) <= _QUICK_QUERY_CHARACTERS
            document = check() if quick else await hub.heavy_work.run(len(query), check)
            self._documents.add(query, name, document)
        if operation.variables and operation.size > SMALL_BYTES:
            pack = partial(inputs.check_variables, document.variables, operation.variables, pack=True)
            await hub.heavy_work.run(operation.size, pack)
        elif operation.variables and operation.size > _QUICK_REQUEST_BYTES:
            inputs.check_variables(document.variables, operation.variables, pack=False)
        return document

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
        if context.characters > SMALL_BYTES:
            await context.reply.grow_to(context.characters)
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
            async with (
                connection.operation(query, variables, name) as (operation, context),
                aclosing(await self._start(operation, context)) as results,
            ):
                async for result in results:
                    _raise_if_cancelled()
                    if context.characters > SMALL_BYTES:
                        await context.reply.grow_to(context.characters)
                    if context.caller.check.ended:
                        raise credential_ended()
                    result.errors = result.errors and _coded(result)
                    # The protocols send a first result of this type as an `error` message.
                    if context.document.kind is OperationType.SUBSCRIPTION and not result.data:
                        result = PreExecutionError(None, result.errors, result.extensions)
                    yield result
                    # It has been sent. Strawberry keeps the last result until the next.
                    if context.characters > SMALL_BYTES and not self.extensions:
                        result.data = None
                    context.start_next_result()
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
    executor = await _executor(schema, operation, context)
    if isinstance(executor, list):
        return ExecutionResult(None, executor)
    try:
        result = await _awaited(graphql.execute_root_selection_set(executor))
    finally:
        if operation.size > SMALL_BYTES:
            _free_variables(operation, executor)
    return ExecutionResult(result.data, result.errors)


def _free_variables(operation: Operation, executor: Executor[Any]) -> None:
    """An executor is in a reference cycle, and the garbage collector counts objects rather than bytes."""
    (operation.variables or {}).clear()
    executor.variable_values.sources.clear()
    executor.variable_values.coerced.clear()


async def _stream(
    schema: GraphQLSchema, operation: Operation, context: Context
) -> AsyncGenerator[ExecutionResult, None]:
    document = context.document
    if document.kind is not OperationType.SUBSCRIPTION:
        yield await _execute(schema, operation, context)
        return
    executor = await _executor(schema, operation, context)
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
            shareable = isinstance(event, Badge) and not document.has_directives
            key = (operation.query, operation.name, cast(Badge, event)) if shareable else None
            if key and (shared := _badge_results.get(key)):
                yield shared
                continue
            result = await _awaited(
                graphql.execute_subscription_event(executor.build_per_event_executor(event))
            )
            if key and not result.errors:
                _share(key, result.data)
            to_send = ExecutionResult(result.data, result.errors)
            del result
            yield to_send


async def _executor(
    schema: GraphQLSchema, operation: Operation, context: Context
) -> Executor[Any] | list[GraphQLError]:
    """An executor, or else what is wrong with the variables."""
    build = partial(
        Executor.build,
        schema,
        context.document.node,
        context_value=context,
        raw_variable_values=operation.variables,
        operation_name=operation.name,
        middleware=middleware.needed_for(context.document, operation.size),
        is_awaitable=optimized_is_awaitable,  # type: ignore[arg-type]
    )
    return (
        build() if operation.size <= SMALL_BYTES else await context.hub.heavy_work.run(operation.size, build)
    )


def _share(key: _BadgeKey, data: object) -> None:
    """Executing a badge costs more than sending it, and a thousand people may have the same one."""
    written = orjson.dumps(data)
    if len(key[0]) + len(written) > _CACHED_BADGE_BYTES:
        return
    if len(_badge_results) >= _CACHED_BADGES:
        _badge_results.clear()
    _badge_results[key] = ExecutionResult(cast(Any, orjson.Fragment(written)), None)


def _raise_if_cancelled() -> None:
    """If a field fails just as its operation is cancelled, `asyncio.gather` raises only the field's error."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


async def _awaited(value: Awaitable[T] | T) -> T:
    return await value if isawaitable(value) else value


def _coded(result: ExecutionResult) -> list[GraphQLError] | None:
    """A page can fail in each of its fields. The errors of root fields say what ran, so all are kept."""
    kept = [
        error
        for number, error in enumerate(result.errors or ())
        if number < _MAX_FIELD_ERRORS or len(error.path or ()) <= 1
    ]
    coded = [each for error in kept for each in errors.coded(error)]
    for error in result.errors or ():
        # The frames hold the operation's values, in a reference cycle that could last long.
        error.__traceback__ = None
        if error.original_error:
            error.original_error.__traceback__ = None
    return coded or None
