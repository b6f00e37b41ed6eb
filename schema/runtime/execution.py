"""Running a prepared document. HTTP and both websocket protocols come through here."""

from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any, Self, TypeVar, cast

import orjson
from graphql import ExecutionResult, GraphQLError, OperationType, execute
from graphql.execution import Executor, create_source_event_stream, execute_subscription_event
from strawberry.execution.is_awaitable import optimized_is_awaitable

from holdhub.db.badges import Badge
from holdhub.db.errors import InvalidInput
from holdhub.schema import errors
from holdhub.schema.api import SCHEMA
from holdhub.schema.context import Context
from holdhub.schema.documents import Document

T = TypeVar("T")

_RENDERED_BADGES = 4096
_rendered: dict[tuple[Document, Badge], ExecutionResult] = {}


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


async def run(document: Document, variables: dict[str, Any] | None, context: Context) -> ExecutionResult:
    """Run a query or a mutation."""
    if document.kind is OperationType.SUBSCRIPTION:
        raise InvalidInput("A subscription needs a websocket. Open one to this same address.")
    result = execute(
        SCHEMA,
        document.node,
        context_value=context,
        variable_values=variables,
        operation_name=document.operation_name,
        is_awaitable=optimized_is_awaitable,  # type: ignore[arg-type]
    )
    return _coded(await _settled(result))


async def subscribe(
    document: Document, variables: dict[str, Any] | None, context: Context
) -> AsyncGenerator[ExecutionResult, None]:
    executor = Executor.build(
        SCHEMA,
        document.node,
        context_value=context,
        raw_variable_values=variables,
        operation_name=document.operation_name,
    )
    if isinstance(executor, list):
        yield _coded(ExecutionResult(None, executor))
        return
    source = await _settled(create_source_event_stream(executor))
    if isinstance(source, ExecutionResult):
        yield _coded(source)
        return
    # Variables can change a selection only through a directive.
    shareable = document.node.loc is not None and "@" not in document.node.loc.source.body
    async with aclosing(cast(AsyncGenerator[object, None], source)) as events:
        async for event in events:
            key = (document, event) if shareable and isinstance(event, Badge) else None
            result = _rendered.get(key) if key else None
            if result is None:
                context.rows = context.characters = 0
                result = _coded(
                    await _settled(execute_subscription_event(executor.build_per_event_executor(event)))
                )
                if key and not result.errors:
                    _remember(key, result)
            yield result


def _remember(key: tuple[Document, Badge], result: ExecutionResult) -> None:
    """Executing a badge costs five times as much as sending it, and a thousand people may have the same."""
    if len(_rendered) >= _RENDERED_BADGES:
        _rendered.clear()
    _rendered[key] = ExecutionResult(cast(Any, orjson.Fragment(orjson.dumps(result.data))))


async def _settled(value: Awaitable[T] | T) -> T:
    return await value if isawaitable(value) else value


def _coded(result: ExecutionResult) -> ExecutionResult:
    found: list[GraphQLError] = [each for error in result.errors or () for each in errors.coded(error)]
    return ExecutionResult(result.data, found or None)
