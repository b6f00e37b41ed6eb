"""What people say about an item. It is for people only, and settles nothing.

A comment is its event, and has no other row. So it is in the audit trail and in backups, keeps its author's
name of the time, and is pruned with its item.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID, uuid5

import asyncpg
from sqlalchemy import and_, case, func, select, true

from holdhub.db import tables
from holdhub.db.core import ids, keyed_content, validation
from holdhub.db.core.actors import Actor, Caller, actor_from, actor_json
from holdhub.db.core.database import Database, Queries, Row, Transaction
from holdhub.db.core.errors import TooLarge
from holdhub.db.core.event_details.items import ItemCommented
from holdhub.db.core.large_text import LargeColumn, LargeText
from holdhub.db.core.statements import CALLER, LIMIT, Statement, array_param, nested, param, per_row
from holdhub.db.items import locking, unattended, visibility
from holdhub.db.items.records import Item
from holdhub.db.pubsub import keys
from holdhub.db.tables.enums import ActorKind, EventKind, Outcome
from holdhub.db.workspaces import workspaces

MAX_CHARACTERS = 10_000
MAX_PER_ITEM = 200  # Votes do not count, so a long discussion never keeps anyone from approving.
_MOST_READ_AT_ONCE = 20_000


@dataclass(frozen=True, slots=True)
class Comment:
    id: UUID
    by: Actor
    at: datetime
    text: LargeText
    with_vote: bool


_event, _item, _hold, _answer = tables.events.c, tables.items.c, tables.holds.c, tables.answers.c

# The last vote settles its item, so its text is stored as the answer's.
_last_vote = nested(
    tables.items.join(tables.holds, _hold.id == _item.hold_id).join(tables.answers), _hold.release_text
).where(_item.id == _event.item_id, _item.approvals_required > 1, _answer.outcome == Outcome.APPROVED)
_said = case(
    (_event.kind.in_([EventKind.ITEM_COMMENTED, EventKind.ITEM_VOTED]), _event.body),
    (_event.kind == EventKind.ITEM_SETTLED, _last_vote.scalar_subquery()),
)
_TEXT = LargeColumn("text", _said, tables.events, _event.id)

_comments_unscoped = nested(
    tables.events,
    *_event["id", "item_id", "position", "kind", "at"],
    actor_json(_event.actor_id, named_at=_event.at).label("by"),
    _TEXT.selected,
).where(_said.is_not(None))


def _from_row(row: Row) -> Comment:
    with_vote = row["kind"] != EventKind.ITEM_COMMENTED
    return Comment(row["id"], actor_from(row["by"]), row["at"], _TEXT.read(row) or "", with_vote)


_wanted = func.unnest(array_param("ids")).table_valued("id").render_derived("wanted")
_readable = per_row(
    nested(tables.items, _item.id).where(
        _item.id == _wanted.c.id, visibility.visible_or_managed(tables.items, ActorKind.PERSON)
    )
).lateral("readable")
_comment = per_row(_comments_unscoped.where(_event.item_id == _readable.c.id)).lateral("comment")
_OF_ITEMS = Statement(
    select(_comment).select_from(_wanted.join(_readable, true()).join(_comment, true())).limit(LIMIT)
)


async def of_items(db: Queries, caller: Caller, item_ids: Sequence[UUID]) -> list[list[Comment]]:
    """Each item's comments and the text of its votes, oldest first. An agent gets none."""
    found: dict[UUID, list[Comment]] = {item_id: [] for item_id in item_ids}
    if caller.kind is ActorKind.PERSON:
        rows = await db.rows(_OF_ITEMS, caller=caller.id, ids=list(found), limit=_MOST_READ_AT_ONCE + 1)
        if len(rows) > _MOST_READ_AT_ONCE:
            raise TooLarge(f"These items have over {_MOST_READ_AT_ONCE} comments. Ask for smaller pages.")
        for row in sorted(rows, key=lambda row: row["position"]):
            found[row["item_id"]].append(_from_row(row))
    return [found[item_id] for item_id in item_ids]


_COUNT = Statement(
    select(func.count()).where(_event.item_id == param("item"), _event.kind == EventKind.ITEM_COMMENTED)
)


async def count_unscoped(db: Queries, item_id: UUID) -> int:
    """Without votes. For a person who has just read the item."""
    return int(await db.value(_COUNT, item=item_id))


_IS_OWN = and_(_event.actor_id == CALLER, _event.id == param("id"))
_OWN = Statement(_comments_unscoped.where(_IS_OWN))
_OWN_CONTENT = Statement(select(_event.item_id, _event.body).where(_IS_OWN))


async def add(db: Database, caller: Caller, item_id: str, text: str, key: str | None) -> Comment:
    """Comments on one item queue on its hold's row, which makes the limit exact and a retry safe."""
    caller.as_person("comment on an item")
    wanted, text = validation.identifier(item_id, "item"), validation.line(text, "text", MAX_CHARACTERS)
    key = validation.exact_key(key, "idempotencyKey")
    comment_id = ids.in_time_order() if key is None else uuid5(caller.id, f"comment {key}")
    try:
        async with locking.lock(db, caller, [wanted]) as (tx, (item,)):
            if not item.visible:  # Managing its workspace is enough for the lock, but not to read it.
                await unattended.find(tx, caller, wanted)
            if key is None or not await _is_repeat(tx, caller, comment_id, item, text):
                await _record(tx, caller, comment_id, item, text)
    except asyncpg.UniqueViolationError:
        # The same key was on its way to another item, and so under another lock.
        raise keyed_content.conflict("a comment", ["itemId"]) from None
    return _from_row(await db.one(_OWN, caller=caller.id, id=comment_id))


async def _is_repeat(tx: Transaction, caller: Caller, comment_id: UUID, item: Item, text: str) -> bool:
    earlier = await tx.row(_OWN_CONTENT, caller=caller.id, id=comment_id)
    if earlier is None:
        return False
    sent = {"itemId": item.id, "text": text}
    if differing := [name for name, old in zip(sent, earlier, strict=True) if sent[name] != old]:
        raise keyed_content.conflict("a comment", differing)
    return True


async def _record(tx: Transaction, caller: Caller, comment_id: UUID, item: Item, text: str) -> None:
    await workspaces.require_not_archived(tx, caller, item.workspace.id, "it takes no new comments")
    if await count_unscoped(tx, item.id) >= MAX_PER_ITEM:
        raise TooLarge(
            f"This item has {MAX_PER_ITEM} comments, and can take no more. Talk it over elsewhere."
        )
    # Not `item.record`, which makes the agent the event's subject, and so shows it the event.
    tx.record(
        ItemCommented(item.title), caller, item.workspace.id, item=item.id, body=text, event_id=comment_id
    )
    tx.announce(keys.item(item.id))
