"""Finding items, holds and workspaces by id alone. Each subject's own read says who may see what."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias
from uuid import UUID

from holdhub.db.admin import pauses
from holdhub.db.core import validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Queries
from holdhub.db.core.errors import NotFound
from holdhub.db.holds.reading import Hold
from holdhub.db.items import reading as items
from holdhub.db.items.records import Item
from holdhub.db.workspaces import workspaces
from holdhub.db.workspaces.workspaces import Workspace

Node: TypeAlias = Item | Hold | Workspace


async def each(db: Queries, caller: Caller, ids: Sequence[str]) -> list[Node | None]:
    """None for an id that is malformed, unknown, or not the caller's to see."""
    wanted: dict[str, UUID] = {}
    for given in ids:
        with suppress(NotFound):
            wanted[given] = validation.identifier(given, "node")
    found: dict[UUID | None, Node] = {}
    for read in (items.by_ids, workspaces.by_ids, items.holds_by_ids, pauses.in_force_by_ids):
        if missing := [node_id for node_id in set(wanted.values()) if node_id not in found]:
            nodes: Sequence[Node] = await read(db, caller, missing)
            found |= {node.id: node for node in nodes}
    return [found.get(wanted.get(given)) for given in ids]
