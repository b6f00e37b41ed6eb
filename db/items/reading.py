"""Reading items. A read starts from a statement that is already scoped to `$caller`, and narrows it."""

from collections.abc import Collection, Sequence
from typing import Any, cast
from uuid import UUID

from sqlalchemy import ColumnElement, FromClause, Select, Table, Text, and_, case, func, select, true
from sqlalchemy.dialects.postgresql import aggregate_order_by

from holdhub.db import tables
from holdhub.db.core import large_text, validation
from holdhub.db.core.actors import Actor, Caller, actor_from, actor_json
from holdhub.db.core.database import Queries, Row
from holdhub.db.core.large_text import LargeColumn
from holdhub.db.core.statements import Variants, array_of, array_param, nested, per_row
from holdhub.db.holds.reading import Hold
from holdhub.db.items import eligibility, visibility
from holdhub.db.items.eligibility import Eligibility
from holdhub.db.items.records import Answer, Item, Result
from holdhub.db.policy.rules import RuleMatch
from holdhub.db.tables.enums import (
    ActorKind,
    HoldScope,
    ItemKind,
    Outcome,
    Priority,
    ReleaseCause,
    RuleEffect,
    Strength,
)
from holdhub.db.workspaces import roles
from holdhub.db.workspaces.workspaces import Workspace

_item, _hold, _answer, _grant = tables.items.c, tables.holds.c, tables.answers.c, tables.grants.c
_workspace, _target, _vote = tables.workspaces.c, tables.targets.c, eligibility.VOTE.c

# For a query that finds holds by their index, and then needs each one's item. These are bare tables,
# so a query that counts or picks from them adds a condition from `visibility` or `eligibility`.
ITEM_OF_HOLD = per_row(nested(tables.items, tables.items).where(_item.hold_id == _hold.id)).lateral("item")
HOLDS_WITH_ITEMS = tables.holds.join(ITEM_OF_HOLD, true())

_SOURCE = (
    tables.items.join(tables.holds, _hold.id == _item.hold_id)
    .outerjoin(tables.answers, and_(_answer.workspace_id == _item.workspace_id, _answer.item_id == _item.id))
    .outerjoin(tables.grants, and_(_grant.workspace_id == _item.workspace_id, _grant.item_id == _item.id))
)
_LARGE_COLUMNS = {
    "body": _item.body,
    "arguments": _item.arguments,
    "metadata": _item.metadata,
    "schema": _item.schema,
    "options": _item.options,
    "release_text": _hold.release_text,
    "edited_arguments": _answer.edited_arguments,
    "data": _answer.data,
    "grant_text": _grant.text,
}
_AS_TEXT = {"options": func.to_json(_item.options).cast(Text)}
_LARGE = {
    name: LargeColumn(
        name, _AS_TEXT.get(name, column), tables.items if column.table is tables.items else _SOURCE, _item.id
    )
    for name, column in _LARGE_COLUMNS.items()
}
_voters = func.json_agg(aggregate_order_by(actor_json(_vote.person_id, named_at=_vote.at), _vote.at))


def _small_columns(
    caller: ActorKind,
    item: FromClause,
    hold: FromClause,
    answer: FromClause,
    grant: FromClause,
    workspace: FromClause,
) -> list[ColumnElement[Any]]:
    targets = nested(tables.targets, _target.workspace_id, _target.role_id).where(
        _target.workspace_id == item.c.workspace_id, _target.item_id == item.c.id
    )
    votes = eligibility.votes_on(item, _voters).scalar_subquery()
    return [
        *item.c["id", "workspace_id", "hold_id", "kind", "title", "tool", "priority"],
        *item.c["approvals_required", "editable"],
        *item.c["rule_name", "rule_effect", "policy_version", "standing_id", "automatic_at", "abandoned_at"],
        *hold.c["session", "taken_at", "expires_at", "released_at", "release_cause"],
        *answer.c["outcome", "option"],
        *grant.c["redeemed_at", "revoked_at", "reported_at", "succeeded"],
        *workspace.c["slug", "name"],
        roles.roles_json(targets).label("targets"),
        actor_json(item.c.agent_id).label("agent"),
        actor_json(item.c.requested_by, named_at=hold.c.taken_at).label("requested_by"),
        actor_json(hold.c.released_by, named_at=hold.c.released_at).label("released_by"),
        actor_json(grant.c.revoked_by, named_at=grant.c.revoked_at).label("revoked_by"),
        case((item.c.approvals_required > 1, votes)).label("votes"),
        eligibility.of_caller(item, caller).label("eligibility"),
        visibility.managed(item, caller).label("may_manage"),
    ]


def _allowed(item: FromClause, caller: ActorKind, or_managed: bool) -> ColumnElement[bool]:
    return (visibility.visible_or_managed if or_managed else visibility.visible)(item, caller)


def select_visible(caller: ActorKind, *, or_managed: bool = False) -> Select[*tuple[Any, ...]]:
    """The items that `$caller` may see and, with `or_managed`, those in the workspaces that they manage.

    Postgres chooses how to join their tables. Where the ids are known, `select_visible_among` is safer.
    """
    small = _small_columns(
        caller, tables.items, tables.holds, tables.answers, tables.grants, tables.workspaces
    )
    return (
        select(*small, *(column.selected for column in _LARGE.values()))
        .select_from(_SOURCE)
        .join(tables.workspaces, _workspace.id == _item.workspace_id)
        .where(_allowed(tables.items, caller, or_managed))
    )


def _row_of(table: Table, *conditions: ColumnElement[bool]) -> FromClause:
    """One lookup for each outer row. Large columns are as `LargeColumn` selects them."""
    large = {column: _LARGE[name].selected for name, column in _LARGE_COLUMNS.items()}
    row = nested(table, *(large.get(column, column) for column in table.c)).where(*conditions)
    return per_row(row).lateral(f"one_of_{table.name}")


def _select_among(caller: ActorKind, ids: ColumnElement[Any]) -> tuple[Select[*tuple[Any, ...]], FromClause]:
    """With joins, a plan that was made while the tables were small would read all of them for each call."""
    wanted = func.unnest(ids).table_valued("id").render_derived("wanted_item")
    item = _row_of(tables.items, _item.id == wanted.c.id)
    workspace_id = item.c.workspace_id
    hold = _row_of(tables.holds, _hold.workspace_id == workspace_id, _hold.id == item.c.hold_id)
    answer = _row_of(tables.answers, _answer.workspace_id == workspace_id, _answer.item_id == item.c.id)
    grant = _row_of(tables.grants, _grant.workspace_id == workspace_id, _grant.item_id == item.c.id)
    workspace = _row_of(tables.workspaces, _workspace.id == workspace_id)
    large = (column for row in (item, hold, answer, grant) for column in row.c if column.name in _LARGE)
    source = wanted.join(item, true()).join(hold, true()).join(workspace, true())
    whole = select(*_small_columns(caller, item, hold, answer, grant, workspace), *large)
    return whole.select_from(source.outerjoin(answer, true()).outerjoin(grant, true())), item


def select_visible_among(
    caller: ActorKind, ids: ColumnElement[Any], *, or_managed: bool = False
) -> Select[*tuple[Any, ...]]:
    """The same as `select_visible`, for an array of distinct ids."""
    whole, item = _select_among(caller, ids)
    return whole.where(_allowed(item, caller, or_managed))


@Variants
def _by_ids(caller: ActorKind, or_managed: bool) -> Select[*tuple[Any, ...]]:
    return select_visible_among(caller, array_param("ids"), or_managed=or_managed)


async def by_ids(
    db: Queries, caller: Caller, ids: Collection[UUID], *, or_managed: bool = False
) -> list[Item]:
    """Those of these items that the caller may see, in any order."""
    return list(
        map(from_row, await db.rows(_by_ids(caller.kind, or_managed), caller=caller.id, ids=list(set(ids))))
    )


async def each(
    db: Queries, caller: Caller, ids: Sequence[UUID], *, or_managed: bool = False
) -> list[Item | None]:
    """The items with these ids, with None for one that the caller may not see."""
    return list(
        map({item.id: item for item in await by_ids(db, caller, ids, or_managed=or_managed)}.get, ids)
    )


@Variants
def _by_hold_ids(caller: ActorKind) -> Select[*tuple[Any, ...]]:
    wanted = func.unnest(array_param("ids")).table_valued("id").render_derived("wanted_hold")
    item = per_row(nested(tables.items, _item.id).where(_item.hold_id == wanted.c.id)).lateral("held_item")
    return select_visible_among(caller, array_of(nested(wanted.join(item, true()), item.c.id)))


async def holds_by_ids(db: Queries, caller: Caller, ids: Collection[UUID]) -> list[Hold]:
    """Those of these holds whose items the caller may see, in any order."""
    rows = await db.rows(_by_hold_ids(caller.kind), caller=caller.id, ids=list(set(ids)))
    return [from_row(row).hold for row in rows]


async def find(db: Queries, caller: Caller, item_id: UUID) -> Item:
    return _only(await by_ids(db, caller, [item_id]))


@Variants
def _unscoped_by_ids(reader: ActorKind) -> Select[*tuple[Any, ...]]:
    return _select_among(reader, array_param("ids"))[0]


async def by_ids_unscoped(db: Queries, reader: Actor, ids: Collection[UUID]) -> list[Item]:
    """For the hub's own work, or to return items that the reader was allowed to change."""
    return list(
        map(from_row, await db.rows(_unscoped_by_ids(reader.kind), caller=reader.id, ids=list(set(ids))))
    )


async def find_unscoped(db: Queries, reader: Actor, item_id: UUID) -> Item:
    return _only(await by_ids_unscoped(db, reader, [item_id]))


def _only(found: list[Item]) -> Item:
    if not found:
        raise validation.unknown("item")
    return found[0]


async def with_texts(db: Queries, items: Sequence[Item]) -> list[Item[str]]:
    """For a reader who wants these items whole."""
    return cast(list[Item[str]], await large_text.load_all_in(db, items))


def from_row(row: Row) -> Item:
    workspace = Workspace(row["workspace_id"], row["slug"], row["name"])
    agent = actor_from(row["agent"])
    text = {name: column.read(row) for name, column in _LARGE.items()}
    hold = Hold(
        id=row["hold_id"],
        scope=HoldScope.SESSION,
        workspace=workspace,
        agent=agent,
        session=row["session"],
        strength=Strength.SUSPENDED,
        for_item=True,
        reason=row["title"],
        held_by=agent,
        taken_at=row["taken_at"],
        expires_at=row["expires_at"],
        released_at=row["released_at"],
        released_by=row["released_by"] and actor_from(row["released_by"]),
        release_cause=row["release_cause"] and ReleaseCause(row["release_cause"]),
        release_text=text["release_text"],
    )
    answer = None
    if hold.released_by and hold.released_at:
        outcome = Outcome(
            row["outcome"] if hold.release_cause is ReleaseCause.ANSWERED else row["release_cause"]
        )
        answer = Answer(
            outcome=outcome,
            by=hold.released_by,
            at=hold.released_at,
            text=hold.release_text,
            option=row["option"],
            arguments=(text["edited_arguments"] or text["arguments"])
            if outcome is Outcome.APPROVED
            else None,
            edited=text["edited_arguments"] is not None,
            data=text["data"],
            automatic=row["automatic_at"] is not None,
        )
    return Item(
        id=row["id"],
        workspace=workspace,
        kind=ItemKind(row["kind"]),
        title=row["title"],
        body=text["body"],
        tool=row["tool"],
        arguments=text["arguments"],
        options=text["options"] or "[]",
        priority=Priority(row["priority"]),
        metadata=text["metadata"],
        session=row["session"],
        targets=roles.roles_from(row["targets"]),
        raised_by=agent,
        raised_at=row["taken_at"],
        hold=hold,
        approvals_required=row["approvals_required"],
        votes=[actor_from(voter) for voter in row["votes"] or ()],
        requested_by=row["requested_by"] and actor_from(row["requested_by"]),
        editable=row["editable"],
        schema=text["schema"],
        rule=row["rule_name"]
        and RuleMatch(row["rule_name"], RuleEffect(row["rule_effect"]), row["policy_version"]),
        answer=answer,
        standing_id=row["standing_id"],
        redeemed_at=row["redeemed_at"],
        result=row["reported_at"] and Result(row["succeeded"], text["grant_text"], row["reported_at"]),
        revoked_at=row["revoked_at"],
        revoked_by=row["revoked_by"] and actor_from(row["revoked_by"]),
        revoke_text=row["revoked_at"] and text["grant_text"],
        abandoned_at=row["abandoned_at"],
        eligibility=Eligibility(row["eligibility"]),
        may_manage=row["may_manage"],
    )
