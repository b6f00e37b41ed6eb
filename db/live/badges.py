"""The badge: how many open items are asked of a person."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from sqlalchemy import ARRAY, Select, Uuid, any_, case, func, select, true
from sqlalchemy.dialects.postgresql import aggregate_order_by

from holdhub.db import tables
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database, Queries
from holdhub.db.core.statements import Statement, any_of, array_param, nested
from holdhub.db.items import eligibility
from holdhub.db.items.reading import HOLDS_WITH_ITEMS, ITEM_OF_HOLD
from holdhub.db.tables.hold_tables import OPEN_ITEM


@dataclass(frozen=True, slots=True)
class WorkspaceCount:
    slug: str
    count: int


@dataclass(frozen=True, slots=True)
class Badge:
    count: int
    workspaces: tuple[WorkspaceCount, ...]
    revision: str
    # Where the person holds a role, with or without open items: changes there may move this badge.
    workspace_ids: frozenset[UUID] = field(compare=False)


def _recount() -> Select[*tuple[Any, ...]]:
    """A row for each group of `$people` who are sure to have the same count in a workspace.

    Those are the people with the same roles there, so one of them is counted for all. Someone who is excused
    from an open item, as its requester or voter, is a group of their own.
    """
    membership, hold, workspace, people = (
        tables.memberships.c,
        tables.holds.c,
        tables.workspaces.c,
        array_param("people"),
    )
    role_ids = func.array_agg(aggregate_order_by(membership.role_id, membership.role_id))
    held = (
        select(membership.person_id, membership.workspace_id, role_ids.label("role_ids"))
        .where(membership.person_id == any_(people))
        .group_by(membership.person_id, membership.workspace_id)
        .cte("held")
    )
    excused = nested(HOLDS_WITH_ITEMS, func.unnest(eligibility.excused_people(ITEM_OF_HOLD))).where(
        func.cardinality(people) > 1,  # One person is a group of their own anyway.
        hold.workspace_id == any_of(nested(held, held.c.workspace_id).distinct()),
        OPEN_ITEM,
    )
    groups = (
        select(held.c.workspace_id, func.array_agg(held.c.person_id, type_=ARRAY(Uuid)).label("people"))
        .group_by(
            held.c.workspace_id, held.c.role_ids, case((held.c.person_id.in_(excused), held.c.person_id))
        )
        .cte("groups")
    )
    # The digest changes with the set of items, in whatever order they are read, and when one is abandoned.
    seed = case((ITEM_OF_HOLD.c.abandoned_at.is_(None), 0), else_=1)
    digest = func.coalesce(func.bit_xor(func.uuid_hash_extended(ITEM_OF_HOLD.c.id, seed)), 0)
    waiting = (
        nested(HOLDS_WITH_ITEMS, func.count().label("count"), digest.label("digest"))
        .where(
            hold.workspace_id == groups.c.workspace_id,
            OPEN_ITEM,
            eligibility.asked_of(ITEM_OF_HOLD, groups.c.people[1]),
        )
        .lateral("waiting")
    )
    return (
        select(groups.c.people, workspace.id, workspace.slug, waiting)
        .join_from(groups, tables.workspaces, workspace.id == groups.c.workspace_id)
        .join(waiting, true())
        .order_by(workspace.slug)
    )


_RECOUNT = Statement(_recount())


async def read_all(db: Queries, people: Collection[UUID]) -> dict[UUID, Badge]:
    """Everyone's badge, in one query."""
    rows = await db.rows(_RECOUNT, people=list(people))
    shares: dict[UUID, tuple[int, ...]] = dict.fromkeys(people, ())
    for number, row in enumerate(rows):
        for person_id in row["people"]:
            shares[person_id] += (number,)

    def badge(numbers: tuple[int, ...]) -> Badge:
        own = [rows[number] for number in numbers]
        counts = tuple(WorkspaceCount(row["slug"], row["count"]) for row in own if row["count"])
        revision = f"{sum(row['digest'] for row in own) % 2**64:016x}"
        return Badge(sum(row["count"] for row in own), counts, revision, frozenset(row["id"] for row in own))

    built = {numbers: badge(numbers) for numbers in set(shares.values())}
    return {person_id: built[numbers] for person_id, numbers in shares.items()}


async def read(db: Database, caller: Caller) -> Badge:
    async def read_batch(people: list[UUID]) -> list[Badge]:
        return list(map((await read_all(db, set(people))).__getitem__, people))

    return await db.batched(("badge", caller.share), read_batch, caller.id, share=caller.share)
