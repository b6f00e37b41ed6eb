"""The interface of whatever `node(id)` can fetch."""

import strawberry

from holdhub.db.holds.reading import Hold
from holdhub.db.items.records import Item
from holdhub.db.workspaces.workspaces import Workspace
from holdhub.schema.runtime.declare import about

_TYPE_NAMES: dict[type, str] = {Item: "ActionItem", Hold: "Hold", Workspace: "Workspace"}


@strawberry.interface(description="Something that `node` fetches by its id.")
class Node:
    id: strawberry.ID = about("No other node has it.")

    @staticmethod
    def resolve_type(record: object, *_: object) -> str:
        return _TYPE_NAMES[type(record)]

    @staticmethod
    def is_type_of(*_: object) -> bool:
        """Strawberry would expect an instance of the GraphQL type, and resolvers return records."""
        return True
