"""The agents, tools and people that there are to filter by.

The search index notes them for each role, so nobody is offered a name from an item that they cannot see.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    FromClause,
    Select,
    Text,
    Uuid,
    case,
    cast,
    func,
    literal,
    select,
    true,
    union_all,
)
from sqlalchemy.dialects.postgresql import Insert, insert

from holdhub.db import tables
from holdhub.db.core import validation
from holdhub.db.core.actors import Actor, Caller, actor_from, actor_json
from holdhub.db.core.database import Queries
from holdhub.db.core.statements import (
    CALLER,
    WORKSPACE,
    Statement,
    Variants,
    any_of,
    array_param,
    nested,
    per_row,
)
from holdhub.db.items import outcomes, search_words
from holdhub.db.tables.enums import ActorKind
from holdhub.db.tables.hold_tables import OPEN_ITEM
from holdhub.db.workspaces import access, role_match

_MOST_TOOLS = 500
_UNINDEXED_READ = 500  # The backlog is longer only in a burst, or after an upgrade.
_TOOL, _ACTOR = "tool", "actor"

_choice, _target, _role = tables.filter_choices.c, tables.targets.c, tables.roles.c
_backlog, _hold, _item = tables.search_backlog.c, tables.holds.c, tables.items.c


@dataclass(frozen=True, slots=True)
class Choices:
    agents: list[Actor]
    tools: list[str]
    people: list[Actor]


def _of_items(ids: FromClause) -> Select[*tuple[Any, ...]]:
    """The rows of `filter_choices` that these items give."""
    item, hold = outcomes.item_and_hold(ids.c.id)
    actor_ids = func.array_append(outcomes.deciders(item, hold), item.c.agent_id)
    choice = union_all(
        select(literal(_TOOL).label("kind"), item.c.tool.label("value"))
        .where(item.c.tool.is_not(None))
        .correlate(item),
        select(literal(_ACTOR), cast(func.unnest(actor_ids), Text)).correlate(item, hold),
    ).lateral("choice")
    target = per_row(outcomes.row_of(tables.targets, item, _target.role_id)).lateral("its_target")
    key = (item.c.workspace_id, target.c.role_id, choice.c.kind, choice.c.value)
    source = ids.join(item, true()).join(hold, true()).join(target, true()).join(choice, true())
    last_at = func.max(func.coalesce(hold.c.released_at, hold.c.taken_at)).label("last_at")
    return nested(source, *key, last_at).group_by(*key)


def _note() -> Insert:
    found = _of_items(func.unnest(array_param("ids")).table_valued("id").render_derived("indexed"))
    # In order, so that two processes cannot deadlock.
    new = insert(tables.filter_choices).from_select(
        found.selected_columns.keys(), found.order_by(*list(found.selected_columns)[:-1])
    )
    return new.on_conflict_do_update(
        index_elements=tables.filter_choices.primary_key,
        set_={"last_at": new.excluded.last_at},
        where=new.excluded.last_at > _choice.last_at,
    )


NOTE = Statement(_note())


def _not_noted_yet(workspace_id: ColumnElement[Any]) -> CompoundSelect[Any]:
    its_item = nested(tables.items, _item.id).where(_item.hold_id == _hold.id).scalar_subquery()
    return union_all(
        nested(tables.holds, its_item.label("id")).where(_hold.workspace_id == workspace_id, OPEN_ITEM),
        nested(tables.search_backlog, _backlog.item_id)
        .where(_backlog.workspace_id == workspace_id)
        .order_by(_backlog.settled_at.desc())
        .limit(select(literal(_UNINDEXED_READ)).scalar_subquery()),
    )


def _select(workspaces: FromClause, is_readers: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Of the roles for which `is_readers` holds, the most recently used first."""
    roles = nested(tables.roles, _role.id).where(_role.workspace_id == workspaces.c.workspace_id, is_readers)
    noted = nested(tables.filter_choices, *_choice["kind", "value", "last_at"]).where(
        _choice.workspace_id == workspaces.c.workspace_id, _choice.role_id == any_of(roles)
    )
    recent = _of_items(_not_noted_yet(workspaces.c.workspace_id).lateral("recent_item")).lateral("recent")
    both = union_all(
        noted, nested(recent, *recent.c["kind", "value", "last_at"]).where(recent.c.role_id == any_of(roles))
    ).lateral("each")
    rank = (
        func.row_number()
        .over(partition_by=both.c.kind, order_by=func.max(both.c.last_at).desc())
        .label("rank")
    )
    ranked = (
        select(both.c.kind, both.c.value, rank)
        .select_from(workspaces.join(both, true()))
        .group_by(both.c.kind, both.c.value)
        .subquery("ranked")
    )
    is_actor = ranked.c.kind == _ACTOR
    actor = case((is_actor, actor_json(cast(case((is_actor, ranked.c.value)), Uuid))))
    # Actors are as many as managers have added. An agent can make up any number of tools.
    return (
        select(ranked.c.value, actor).where(is_actor | (ranked.c.rank <= _MOST_TOOLS)).order_by(ranked.c.rank)
    )


_ONE_WORKSPACE = select(WORKSPACE.label("workspace_id")).subquery("listed")


@Variants
def _addressed(anywhere: bool) -> Select[*tuple[Any, ...]]:
    workspaces = access.workspaces_of(CALLER).distinct().subquery("listed") if anywhere else _ONE_WORKSPACE
    return _select(workspaces, role_match.holds_role(CALLER, _role.workspace_id, _role.id))


_MANAGED = Statement(_select(_ONE_WORKSPACE, access.manages(CALLER, WORKSPACE)))


async def addressed(db: Queries, caller: Caller, workspace_id: UUID | None = None) -> Choices:
    """From the items that the caller may see, in one workspace or in all."""
    rows = await db.rows(_addressed(workspace_id is None), caller=caller.id, workspace=workspace_id)
    return of((actor_from(actor) for _, actor in rows if actor), (tool for tool, actor in rows if not actor))


async def managed_tools(db: Queries, caller: Caller, workspace_id: UUID) -> list[str]:
    """Of all of a workspace's items, for one of its managers."""
    rows = await db.rows(_MANAGED, caller=caller.id, workspace=workspace_id)
    return [tool for tool, actor in rows if not actor]


def of(actors: Iterable[Actor], tools: Iterable[str]) -> Choices:
    """Each list by name. Of the spellings of one tool, the first is kept."""
    by_name = sorted(actors, key=lambda actor: (validation.key(actor.name), actor.id))
    spellings: dict[str, str] = {}
    for tool in tools:
        spellings.setdefault(search_words.fold_name(tool), tool)
    return Choices(
        agents=[actor for actor in by_name if actor.kind is ActorKind.AGENT],
        tools=[spellings[name] for name in sorted(spellings)],
        people=[actor for actor in by_name if actor.kind is ActorKind.PERSON],
    )
