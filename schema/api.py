"""The whole schema, put together from each subject's queries, mutations and subscriptions."""

from typing import Any, cast

import strawberry
from graphql import (
    GraphQLField,
    GraphQLInputObjectType,
    GraphQLObjectType,
    GraphQLSchema,
    Undefined,
    print_schema,
)
from strawberry.schema.config import StrawberryConfig

from holdhub.schema import (
    accounts,
    agents,
    answers,
    badges,
    devices,
    feed,
    grants,
    holds,
    invitations,
    members,
    people,
    queue,
    raising,
    roles,
    tenancy,
    turns,
    webhooks,
    workspaces,
)
from holdhub.schema.declare import object_type
from holdhub.schema.scalars import SCALARS


@object_type
class Query(
    people.Query,
    queue.Query,
    badges.Query,
    holds.Query,
    turns.Query,
    feed.Query,
    devices.Query,
    webhooks.Query,
    accounts.Query,
    tenancy.Query,
    workspaces.Query,
    invitations.Query,
):
    """Reads. None changes anything."""


@object_type
class Mutation(
    raising.Mutation,
    answers.Mutation,
    grants.Mutation,
    holds.Mutation,
    turns.Mutation,
    feed.Mutation,
    devices.Mutation,
    people.Mutation,
    invitations.Mutation,
    workspaces.Mutation,
    roles.Mutation,
    members.Mutation,
    agents.Mutation,
    webhooks.Mutation,
    accounts.Mutation,
    tenancy.Mutation,
):
    """Writes. Each field is one transaction, and is null when refused, which spares its neighbours."""


@object_type
class Subscription(badges.Subscription, queue.Subscription, holds.Subscription, feed.Subscription):
    """Live reads, over a websocket."""


_LONG_TEXTS = {
    "ActionItem": "body arguments argumentsText metadata metadataText schema schemaText revokeText",
    "Answer": "text arguments argumentsText data dataText",
    "Event": "body",
    "Hold": "releaseText",
    "RunResult": "text",
    "Turn": "state",
}


def _meter(field: GraphQLField) -> None:
    resolve = field.resolve
    assert resolve
    field.resolve = lambda parent, info: info.context.spend_on(resolve(parent, info))


def _build() -> GraphQLSchema:
    schema = strawberry.Schema(
        Query, Mutation, Subscription, config=StrawberryConfig(scalar_map=SCALARS)
    )._schema
    for type_name, names in _LONG_TEXTS.items():
        for name in names.split():
            _meter(cast(GraphQLObjectType, schema.type_map[type_name]).fields[name])
    # An optional input's Python default of None would otherwise be published as `= null`.
    for named in schema.type_map.values():
        inputs: list[Any] = []
        if isinstance(named, GraphQLInputObjectType):
            inputs = list(named.fields.values())
        elif isinstance(named, GraphQLObjectType):
            inputs = [argument for field in named.fields.values() for argument in field.args.values()]
        for optional in inputs:
            if optional.default_value is None:
                optional.default_value = Undefined
    return schema


SCHEMA = _build()


def sdl() -> str:
    return print_schema(SCHEMA) + "\n"
