"""Checks around every field. They cost time, so only an operation that could need one gets it."""

import asyncio
from collections.abc import Callable
from inspect import isawaitable
from typing import Any

from graphql import GraphQLResolveInfo
from strawberry.extensions import SchemaExtension

from holdhub.schema.runtime.context import Context
from holdhub.schema.runtime.limits import Document

# With no more aliases of a field than this, a result is at most a few times the rows that it shows.
_FEW_ALIASES = 3
_CHARACTERS_PER_VALUE = 100  # About what one takes in memory, however short it is.
_QUICK_REQUEST_BYTES = 4096

Resolver = Callable[..., Any]


def needed_for(document: Document, request_size: int) -> list[Resolver] | None:
    needed: list[Resolver] = []
    if document.most_aliases > _FEW_ALIASES:
        needed.append(_count_value)
    if len(document.mutation_keys) > 1 and request_size > _QUICK_REQUEST_BYTES:
        needed.append(_pause_before_mutation)
    return needed or None


def _count_value(resolve: Resolver, root: Any, info: GraphQLResolveInfo[Context], /, **arguments: Any) -> Any:
    """Aliases can repeat short fields too, so each one counts towards the limit on a result's size."""
    context, counted = info.context, info.context.characters
    if info.path.prev is None:  # A mutation that has run must not look as if it had been refused.
        return resolve(root, info, **arguments)
    value = resolve(root, info, **arguments)
    if context.characters == counted:  # A long text has counted itself.
        values = value if isinstance(value, list) else [value]
        texts = sum(len(each) for each in values if isinstance(each, str))
        context.characters += texts + len(values) * _CHARACTERS_PER_VALUE + len(str(info.path.key))
    if not isawaitable(value):
        context.count_size(0)
    return value


def _pause_before_mutation(
    resolve: Resolver, root: Any, info: GraphQLResolveInfo[Context], /, **arguments: Any
) -> Any:
    """Each mutation converts its variables anew, and one that is then refused has awaited nothing."""

    async def after_others() -> Any:
        await asyncio.sleep(0)
        value = resolve(root, info, **arguments)
        return await value if isawaitable(value) else value

    return resolve(root, info, **arguments) if info.path.prev else after_others()


class Extension(SchemaExtension):
    """The limit on a result's size, for when Strawberry executes."""

    def resolve(
        self, _next: Resolver, root: Any, info: GraphQLResolveInfo[Any], *_: str, **given: Any
    ) -> Any:
        if info.context.document.most_aliases > _FEW_ALIASES:
            return _count_value(_next, root, info, **given)
        return _next(root, info, **given)
