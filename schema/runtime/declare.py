"""Shorthand for declaring the API.

Resolvers return the records of `holdhub.db` as they are, and name the GraphQL type that shows them.
Docstrings become the API's descriptions.
"""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, dataclass_transform

import strawberry

from holdhub.db.core.large_text import Deferred
from holdhub.schema.runtime.context import Info

T = TypeVar("T")


def _docstring(thing: object) -> str:
    return " ".join(inspect.cleandoc(thing.__doc__ or "").split())


def object_type(cls: type[T]) -> type[T]:
    return strawberry.type(cls, description=_docstring(cls))


def about(description: str, graphql_type: Any = None, **options: Any) -> Any:
    """A field that is read straight from the record, or a field of an input."""
    return strawberry.field(description=description, graphql_type=graphql_type, **options)


def long_text(description: str, attribute: str | None = None) -> Any:
    """A field that can be large, so its length counts towards the limit on a result's size.

    It reads the record's attribute of the same name, unless `attribute` names another. A text that was
    left in the database is loaded only here, so only if the query selects it and the result may hold it.
    """

    def resolve(record: strawberry.Parent[object], info: Info) -> Any:
        text = getattr(record, attribute or info.python_name)
        context = info.context
        if isinstance(text, Deferred):
            context.count_size(text.size)
            return context.batched(context.load_texts, text)
        return context.count_characters(text)

    return strawberry.field(resolve, description=description)


@dataclass_transform(kw_only_default=True, field_specifiers=(about,))
def input_type(cls: type[T]) -> type[T]:
    """A nullable field is None when it is left out. `default=None` would be published as `= null`."""
    return strawberry.input(cls, description=_docstring(cls))


def field(graphql_type: Any = None, *, is_subscription: bool = False) -> Callable[[Callable[..., Any]], Any]:
    def declare(resolver: Callable[..., Any]) -> Any:
        declared = strawberry.field(
            graphql_type=graphql_type, description=_docstring(resolver), is_subscription=is_subscription
        )(resolver)
        # A default of None would be published as `= null`. Python still applies it to an omitted argument.
        for argument in declared.arguments:
            if argument.default is None:
                argument.default = strawberry.UNSET
        return declared

    return declare


def subscription(graphql_type: Any) -> Callable[[Callable[..., Any]], Any]:
    return field(graphql_type, is_subscription=True)


def lazy(name: str, module: str) -> Any:
    """A type from a module that imports this one's."""
    return Annotated[name, strawberry.lazy(f"holdhub.schema.{module}")]
