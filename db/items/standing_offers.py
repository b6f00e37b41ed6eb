"""Giving a standing approval, together with the approval of an item."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import func, select

from holdhub.db import tables
from holdhub.db.core import heavy_work, large_text, locks, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Queries, Transaction
from holdhub.db.core.errors import Conflict, InvalidInput, Refusal
from holdhub.db.core.event_details.policy import StandingGiven
from holdhub.db.core.statements import CALLER, Statement
from holdhub.db.items import reading
from holdhub.db.items.records import Item
from holdhub.db.policy import calls, standing, versions
from holdhub.db.policy.rules import Policy, Rule
from holdhub.db.tables.enums import ItemKind, StandingCause
from holdhub.db.workspaces import roles, standing_ends

LONGEST_SECONDS = 86_400
MOST_USES = 1000
MOST_IN_FORCE = 200  # For one person in one workspace.


@dataclass(frozen=True, slots=True)
class Terms:
    seconds: int
    uses: int
    this_session_only: bool

    def __post_init__(self) -> None:
        validation.seconds(self.seconds, "standing.seconds", LONGEST_SECONDS)
        if not 1 <= self.uses <= MOST_USES:
            raise InvalidInput(f"standing.uses is {self.uses}. Give a number from 1 to {MOST_USES}.")


@dataclass(frozen=True, slots=True)
class Offer:
    tool: str
    rule: Rule | None

    @property
    def same_arguments(self) -> list[str] | None:
        return self.rule.same_arguments if self.rule else None


class _Offers:
    """Reads each policy once."""

    def __init__(self, db: Queries) -> None:
        self._db = db
        self._in_force: dict[UUID, Policy | None] = {}
        self._older: dict[tuple[UUID, int | None], Policy] = {}

    async def of(self, item: Item) -> Offer | Refusal:
        if item.kind is not ItemKind.APPROVAL or item.tool is None or item.approvals_required > 1:
            return InvalidInput(
                "A standing approval is for an item that names a tool, and needs one approval."
            )
        if item.rule is None:
            return Offer(item.tool, None)
        # What the item offers never changes, so that a click cannot cover more than its button said.
        then = (await self._numbered(item.workspace.id, item.rule.policy_version)).rule_named(item.rule.name)
        if not (then and then.takes_standing):
            return InvalidInput(
                f'The rule "{item.rule.name}" forbids standing approvals. Leave standing out.'
            )
        policy = await self._now(item.workspace.id)
        now = policy and policy.rule_named(item.rule.name)
        if not (
            now and now.takes_standing and now.approvals == 1 and now.standing_reach == then.standing_reach
        ):
            return Conflict(
                f'The rule "{item.rule.name}" has changed since this was asked. Leave standing out.'
            )
        return Offer(item.tool, now)

    async def _now(self, workspace_id: UUID) -> Policy | None:
        if workspace_id not in self._in_force:
            self._in_force[workspace_id] = await versions.in_force_unscoped(self._db, workspace_id)
        return self._in_force[workspace_id]

    async def _numbered(self, workspace_id: UUID, version: int | None) -> Policy:
        if (policy := await self._now(workspace_id)) and policy.version == version:
            return policy
        if (workspace_id, version) not in self._older:
            self._older[workspace_id, version] = await versions.numbered_unscoped(
                self._db, workspace_id, version
            )
        return self._older[workspace_id, version]


async def offers(db: Queries, caller: Caller, item_ids: Sequence[UUID]) -> list[Offer | None]:
    reader = _Offers(db)

    async def offered(item: Item | None) -> Offer | None:
        if not (item and item.can_answer) or item.abandoned_at:
            return None
        if isinstance(offer := await reader.of(item), Refusal):
            return None
        return offer if await _would_answer(db, caller, item, offer) else None

    return [await offered(item) for item in await reading.each(db, caller, item_ids)]


async def _would_answer(db: Queries, caller: Caller, item: Item, offer: Offer) -> bool:
    """Not for someone whom the item reached later, as by escalation: new items do not start with them."""
    first_asked = offer.rule.role_ids if offer.rule else []
    if not first_asked or {role.id for role in item.targets} <= set(first_asked):
        return True
    return await roles.holds_one_of(db, caller, item.workspace.id, first_asked)


async def require_offer(db: Queries, item: Item) -> Offer:
    if isinstance(offer := await _Offers(db).of(item), Refusal):
        raise offer
    return offer


class Covered(NamedTuple):
    arguments: str | None
    digest: bytes


async def covered_by(db: Queries, item: Item) -> Covered:
    """Before any lock. An offer compares the arguments that its rule did when the item was raised."""
    rule = None
    if item.rule:
        policy = await versions.numbered_unscoped(db, item.workspace.id, item.rule.policy_version)
        rule = policy.rule_named(item.rule.name)
    arguments = await large_text.load(db, item.arguments)

    def work_out() -> Covered:
        covered = calls.covered_arguments(arguments, rule.same_arguments if rule else None)
        return Covered(covered, calls.digest(covered))

    return await heavy_work.run_if_large(len(arguments or ""), work_out)


_standing = tables.standing_approvals.c
_COUNT = Statement(select(func.count()).where(standing.IN_FORCE, _standing.person_id == CALLER))
_INSERT = Statement("""
    INSERT INTO standing_approvals (
        workspace_id, id, item_id, person_id, role_ids, agent_id, tool, session, rule_name,
        same_arguments, arguments, coverage, expires_at, uses_left
    ) VALUES (
        $workspace, $id, $item, $person, $roles, $agent, $tool, $session, $rule,
        $same, $arguments, $coverage, clock_timestamp() + make_interval(secs => $seconds), $uses
    ) RETURNING expires_at
""")


async def give(
    tx: Transaction, caller: Caller, item: Item, offer: Offer, covered: Covered, terms: Terms
) -> None:
    """The caller has just approved the item, and holds its lock."""
    if await tx.value(_COUNT, workspace=item.workspace.id, caller=caller.id) >= MOST_IN_FORCE:
        raise Conflict(
            f"You have {MOST_IN_FORCE} standing approvals here. Revoke one, or leave standing out."
        )
    agent, standing_id, session = item.raised_by, uuid4(), item.session if terms.this_session_only else None
    expires_at = await tx.value(
        _INSERT,
        workspace=item.workspace.id,
        id=standing_id,
        item=item.id,
        person=caller.id,
        roles=[role.id for role in item.targets],
        agent=agent.id,
        tool=offer.tool,
        session=session,
        rule=offer.rule and offer.rule.name,
        same=offer.same_arguments,
        arguments=covered.arguments,
        coverage=standing.coverage(agent.id, offer.tool, offer.rule, covered.digest),
        seconds=terms.seconds,
        uses=terms.uses,
    )
    details = StandingGiven(
        *(standing_id, offer.tool, agent.name, caller.name, StandingCause.PERSON),
        only_session=session,
        same_arguments=offer.same_arguments,
        uses=terms.uses,
        expires_at=expires_at,
    )
    item.record(tx, details, caller)


_GIVEN_WITH = Statement("SELECT id FROM standing_approvals WHERE item_id = $item")


async def was_given(db: Queries, item: Item) -> bool:
    return bool(await db.value(_GIVEN_WITH, item=item.id))


async def end_given_with(tx: Transaction, caller: Caller, item: Item) -> None:
    """When the item's own approval is revoked. Otherwise the same call, sent again, would run at once."""
    if standing_id := await tx.value(_GIVEN_WITH, item=item.id):
        await tx.lock(locks.cap(item.workspace.id))
        await standing_ends.end(tx, caller, item.workspace.id, StandingCause.PERSON, standing_id)
