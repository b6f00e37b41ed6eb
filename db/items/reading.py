"""An item as its readers see it, and how one is found or locked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, StrEnum
from uuid import UUID

from holdhub.db import access, inputs, locks, roles, topics
from holdhub.db.access import Authority
from holdhub.db.actors import HUB, Actor, ActorKind, Caller, actor_from, actor_json
from holdhub.db.database import Queries, Row, Transaction
from holdhub.db.errors import AlreadyAnswered, Forbidden
from holdhub.db.holds import Hold, Scope, Strength
from holdhub.db.journal import Audience
from holdhub.db.places import Place
from holdhub.db.roles import Role
from holdhub.db.visibility import asked_of, visible_to
from holdhub.db.workspaces import Workspace


class Kind(StrEnum):
    APPROVAL = "APPROVAL"
    QUESTION = "QUESTION"


class Priority(IntEnum):
    LOW = 0
    NORMAL = 1
    HIGH = 2
    URGENT = 3


class Outcome(StrEnum):
    APPROVED = "APPROVED"
    DENIED = "DENIED"
    REPLIED = "REPLIED"
    DISMISSED = "DISMISSED"
    EXPIRED = "EXPIRED"


@dataclass(frozen=True, slots=True)
class Answer:
    outcome: Outcome
    by: Actor
    at: datetime
    text: str | None
    option: str | None
    arguments: str | None
    edited: bool
    data: str | None


@dataclass(frozen=True, slots=True)
class Result:
    succeeded: bool
    text: str | None
    at: datetime


@dataclass(frozen=True, slots=True)
class Item:
    """`arguments`, `metadata` and `schema` are JSON text. The last four fields are about the reader."""

    id: UUID
    workspace: Workspace
    kind: Kind
    title: str
    body: str | None
    tool: str | None
    arguments: str | None
    options: list[str]
    priority: Priority
    metadata: str | None
    session: str
    targets: list[Role]
    raised_by: Actor
    raised_at: datetime
    hold: Hold
    approvals_required: int
    votes: list[Actor]
    requested_by: Actor | None
    editable: bool
    schema: str | None
    answer: Answer | None
    redeemed_at: datetime | None
    result: Result | None
    revoked_at: datetime | None
    revoked_by: Actor | None
    revoke_text: str | None
    visible: bool
    may_answer: bool
    has_voted: bool
    may_manage: bool

    @property
    def open(self) -> bool:
        return self.answer is None

    @property
    def can_answer(self) -> bool:
        return self.open and self.may_answer and not self.has_voted

    @property
    def approved_by(self) -> list[Actor]:
        approved_alone = self.answer and self.answer.outcome is Outcome.APPROVED and not self.votes
        return [self.answer.by] if self.answer and approved_alone else self.votes

    @property
    def place(self) -> Place:
        return Place(self.workspace.id, self.raised_by.id, self.session)

    def record(
        self,
        tx: Transaction,
        kind: str,
        by: Actor,
        did: str,
        calls: Sequence[UUID] | None = None,
        body: str | None = None,
    ) -> None:
        """Add an event about this item, and wake whoever follows it."""
        summary = f"{did}: {self.title}"
        tx.record(
            kind,
            by,
            self.workspace.id,
            summary,
            Audience.ITEM,
            subject=self.raised_by.id,
            item=self.id,
            calls=calls,
            body=body,
        )
        tx.announce(topics.item(self.id))

    def require_open(self) -> None:
        if self.answer is not None:
            outcome, by = self.answer.outcome, self.answer.by
            if not self.visible:
                raise AlreadyAnswered("This item is settled already. Nothing was changed.")
            raise AlreadyAnswered(
                f"This item was already settled by {by.name}: {outcome}. Nothing was changed.",
                outcome=outcome,
                answeredBy=by.name,
                answeredById=str(by.id),
            )


ITEMS = "items AS item JOIN holds AS hold ON hold.id = item.hold_id"
# The same, for a query that picks holds by their index and then needs each one's item.
HELD_ITEMS = "holds AS hold, LATERAL (SELECT * FROM items WHERE hold_id = hold.id OFFSET 0) AS item"

_OWN_VOTES = "votes WHERE (workspace_id, item_id) = (item.workspace_id, item.id)"
_VOTES = f"""CASE WHEN approvals_required > 1 THEN (
    SELECT json_agg({actor_json("person_id")} ORDER BY at) FROM {_OWN_VOTES}
) END"""

# Too few of those who are asked have the authority to answer.
UNATTENDED = f"""item.approvals_required > (SELECT count(*) FROM {_OWN_VOTES}) + (
    SELECT count(DISTINCT person_id) FROM memberships AS member WHERE member.workspace_id = item.workspace_id
    AND {asked_of("item", "member.person_id")}
    AND {access.has(Authority.APPROVALS_ANSWER, "member.person_id", "item.workspace_id")}
)"""

_TARGETED = """(role.workspace_id, role.id) IN (
    SELECT workspace_id, role_id FROM targets WHERE (workspace_id, item_id) = (item.workspace_id, item.id)
)"""


async def select(db: Queries, caller: Actor, tail: str, **parameters: object) -> list[Item]:
    """The items that a WHERE clause on `item` and `hold` picks. The clause decides what the caller sees."""
    person = caller.kind is ActorKind.PERSON
    rows = await db.rows(
        f"""
        SELECT item.*, hold.session, hold.covers, hold.taken_at, hold.expires_at, hold.released_at,
               hold.release_text, spent.redeemed_at, spent.revoked_at, spent.reported_at, spent.succeeded,
               spent.text AS grant_text, {actor_json("spent.revoked_by")} AS revoked_by,
               workspace.slug, workspace.name AS workspace_name, answer.outcome, answer.option,
               answer.edited_arguments, answer.data, {_VOTES} AS votes,
               {actor_json("item.requested_by")} AS requester,
               {actor_json("item.agent_id")} AS agent, {actor_json("hold.released_by")} AS released_by,
               {roles.roles_json(_TARGETED)} AS targets, {visible_to(caller)} AS visible,
               {person and access.has(Authority.APPROVALS_ANSWER, "$caller", "item.workspace_id")} AS answers,
               {person and access.has(Authority.WORKSPACES_MANAGE, "$caller", "item.workspace_id")} AS manages
        FROM {ITEMS}
        JOIN workspaces AS workspace ON workspace.id = item.workspace_id
        LEFT JOIN answers AS answer ON (answer.workspace_id, answer.item_id) = (item.workspace_id, item.id)
        LEFT JOIN grants AS spent ON (spent.workspace_id, spent.item_id) = (item.workspace_id, item.id)
        WHERE {tail}
        """,
        caller=caller.id,
        **parameters,
    )
    return [_item(row, caller) for row in rows]


async def find(db: Queries, caller: Caller, item_id: UUID) -> Item:
    item = await reread(db, caller, item_id)
    if not item.visible:
        raise inputs.unknown("item")
    return item


async def each(db: Queries, caller: Caller, ids: Sequence[UUID]) -> list[Item | None]:
    """The items with these ids, or None for one that the caller may not see."""
    # Not in the WHERE clause: until the tables have statistics, Postgres would start from all that the
    # caller sees, and read the workspace's items again for each.
    found = await select(db, caller, "item.id = ANY($ids)", ids=ids)
    return list(map({item.id: item for item in found if item.visible}.get, ids))


async def reread(db: Queries, caller: Actor, item_id: UUID) -> Item:
    """The item as it stands, for an operation that has made its own check of who may see it."""
    found = await select(db, caller, "item.id = $id", id=item_id)
    if not found:
        raise inputs.unknown("item")
    return found[0]


def within_reach(caller: Caller) -> str:
    """SQL for whether `$caller` sees or manages the item."""
    return (
        f"({visible_to(caller)} OR {access.has(Authority.WORKSPACES_MANAGE, '$caller', 'item.workspace_id')})"
    )


async def lock(tx: Transaction, caller: Caller, ids: Collection[UUID]) -> list[Item]:
    """Items that the caller sees or manages, read with their workspaces' roles and their holds locked."""
    wanted = f"item.id = ANY($ids) AND {within_reach(caller)}"
    scopes_locked = locks.shared_workspaces("SELECT workspace_id FROM reached")
    locked = await tx.rows(
        f"""
        WITH reached AS MATERIALIZED (SELECT workspace_id, hold_id FROM items AS item WHERE {wanted})
        SELECT FROM holds WHERE {scopes_locked} AND id = ANY(ARRAY(SELECT hold_id FROM reached))
        ORDER BY id FOR NO KEY UPDATE
        """,
        ids=list(ids),
        caller=caller.id,
    )
    found = await select(tx, caller, wanted, ids=list(ids)) if len(locked) == len(ids) else []
    if len(found) != len(ids):
        raise inputs.unknown("item")
    return found


async def lock_holds(tx: Transaction, ids: Collection[UUID]) -> list[UUID]:
    """Whatever changes an item, open or settled, first locks its hold's row. Returns the holds' ids."""
    return await tx.column(
        f"SELECT hold.id FROM {ITEMS} WHERE item.id = ANY($ids) ORDER BY hold.id FOR NO KEY UPDATE OF hold",
        ids=list(ids),
    )


async def lock_to_tend(tx: Transaction, caller: Caller, ids: Collection[UUID], doing: str) -> list[Item]:
    """Lock items for a change that is open to those who can answer them, and to managers."""
    found = await lock(tx, caller, ids)
    caller.as_person(doing)
    if not all(item.may_answer or item.may_manage for item in found):
        raise Forbidden(f"Only a manager, or someone who can answer the item, can {doing}.")
    return found


def _item(row: Row, reader: Actor) -> Item:
    workspace = Workspace(row["workspace_id"], row["slug"], row["workspace_name"])
    agent = actor_from(row["agent"])
    answer = _answer(row) if row["released_at"] else None
    votes = [actor_from(voter) for voter in row["votes"] or ()]
    hold = Hold(
        id=row["hold_id"],
        scope=Scope.SESSION,
        workspace=workspace,
        agent=agent,
        session=row["session"],
        strength=Strength.SUSPENDED,
        covers=row["covers"],
        for_item=True,
        reason=row["title"],
        held_by=agent,
        taken_at=row["taken_at"],
        expires_at=row["expires_at"],
        released_at=row["released_at"],
        released_by=answer.by if answer else None,
        release_text=row["release_text"],
    )
    return Item(
        id=row["id"],
        workspace=workspace,
        kind=Kind(row["kind"]),
        title=row["title"],
        body=row["body"],
        tool=row["tool"],
        arguments=row["arguments"],
        options=row["options"],
        priority=Priority(row["priority"]),
        metadata=row["metadata"],
        session=row["session"],
        targets=roles.roles_from(row["targets"]),
        raised_by=agent,
        raised_at=row["taken_at"],
        hold=hold,
        approvals_required=row["approvals_required"],
        votes=votes,
        requested_by=row["requester"] and actor_from(row["requester"]),
        editable=row["editable"],
        schema=row["schema"],
        answer=answer,
        redeemed_at=row["redeemed_at"],
        result=row["reported_at"] and Result(row["succeeded"], row["grant_text"], row["reported_at"]),
        revoked_at=row["revoked_at"],
        revoked_by=row["revoked_by"] and actor_from(row["revoked_by"]),
        revoke_text=row["revoked_at"] and row["grant_text"],
        visible=row["visible"],
        may_answer=row["visible"] and row["answers"] and row["requested_by"] != reader.id,
        has_voted=any(voter.id == reader.id for voter in votes),
        may_manage=row["manages"],
    )


def _answer(row: Row) -> Answer:
    by = actor_from(row["released_by"])
    outcome = Outcome(row["outcome"] or (Outcome.EXPIRED if by == HUB else Outcome.DISMISSED))
    return Answer(
        outcome=outcome,
        by=by,
        at=row["released_at"],
        text=row["release_text"],
        option=row["option"],
        arguments=row["edited_arguments"] or row["arguments"] if outcome is Outcome.APPROVED else None,
        edited=row["edited_arguments"] is not None,
        data=row["data"],
    )
