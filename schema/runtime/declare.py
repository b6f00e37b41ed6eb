"""Shorthand for declaring the API.

Resolvers return the records of `holdhub.db` as they are, and name the GraphQL type that shows them.
Docstrings become the API's descriptions.
"""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, dataclass_transform

import strawberry

T = TypeVar("T")


def _described(thing: object) -> str:
    return " ".join(inspect.cleandoc(thing.__doc__ or "").split())


def object_type(cls: type[T]) -> type[T]:
    return strawberry.type(cls, description=_described(cls))


def about(description: str, shown_as: Any = None, **options: Any) -> Any:
    """A field that is read straight from the record."""
    return strawberry.field(description=description, graphql_type=shown_as, **options)


@dataclass_transform(kw_only_default=True, field_specifiers=(about,))
def input_type(cls: type[T]) -> type[T]:
    return strawberry.input(cls, description=_described(cls))


def field(shown_as: Any = None) -> Callable[[Callable[..., Any]], Any]:
    return lambda resolver: strawberry.field(
        resolver, graphql_type=shown_as, description=_described(resolver)
    )


def subscription(shown_as: Any) -> Callable[[Callable[..., Any]], Any]:
    return lambda resolver: strawberry.subscription(graphql_type=shown_as, description=_described(resolver))(
        resolver
    )


def later(name: str, module: str) -> Any:
    """A type from a module that imports this one's."""
    return Annotated[name, strawberry.lazy(f"holdhub.schema.{module}")]
