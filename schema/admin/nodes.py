"""Fetching an object again by its id alone, as Relay does."""

import strawberry

from holdhub.db.admin import nodes
from holdhub.schema.core.node import Node
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import field, object_type


@object_type
class Query:
    @field(Node | None)
    async def node(self, info: Info, id: strawberry.ID) -> nodes.Node | None:
        """An item that `actionItem` shows the caller, its hold, a workspace that `workspace` shows them, or
        a pause or stop in its `holds`. Null for any other id, whether or not it exists."""
        return await info.context.batched(nodes.each, id)
