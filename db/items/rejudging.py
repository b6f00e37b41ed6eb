"""Judging a call again: when a person edits it, and when its approval is redeemed."""

from datetime import timedelta
from functools import partial
from uuid import UUID

from sqlalchemy import select

from holdhub.db.core import large_text, locks, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Queries, Transaction
from holdhub.db.core.errors import Forbidden
from holdhub.db.core.large_text import LargeText
from holdhub.db.core.statements import Statement
from holdhub.db.items.records import Answer, Item
from holdhub.db.policy import judging, limits, rules, standing, versions
from holdhub.db.policy.calls import Call
from holdhub.db.policy.judging import Judgement
from holdhub.db.policy.limits import Limits
from holdhub.db.policy.rules import Match, Policy
from holdhub.db.tables.enums import RuleEffect
from holdhub.db.workspaces import roles


async def judge(
    db: Queries, caller: Caller, policy: Policy | None, item: Item, arguments: LargeText | None
) -> Judgement:
    """The item's call, with these arguments. It comes before any lock."""
    if policy is None:
        return Judgement(None, [])
    texts = await large_text.load(db, arguments), await large_text.load(db, item.metadata)
    return await judging.judge(
        caller, item.workspace.id, policy, Call(item.tool, item.raised_by.name, item.session, *texts)
    )


async def _limits(db: Queries, item: Item, judgement: Judgement) -> Limits:
    return await Limits.read(db, item.workspace.id, ((item.raised_by.id, each) for each in judgement.matches))


async def _deciding(db: Queries, item: Item, judgement: Judgement) -> Match | None:
    """What would decide the call if it were raised now. Nothing is counted."""
    return rules.deciding(
        judgement.matches, partial((await _limits(db, item, judgement)).has_room, item.raised_by)
    )


_IN_FORCE = Statement(select(versions.IN_FORCE))


async def check_edit(tx: Transaction, caller: Caller, item: Item, judgement: Judgement) -> None:
    """Refuse an edit that the policy would deny, or send to other roles or to more people."""
    judgement.require_in_force(await tx.value(_IN_FORCE, workspace=item.workspace.id))
    match = await _deciding(tx, item, judgement)
    if match is None or match.effect is RuleEffect.ALLOW:
        return
    rule, stays_open = match.rule, "The item stays open: approve it as it is, change the edit, or deny it."
    if match.doubt:
        raise Forbidden(
            f'The rule "{rule.name}" cannot be checked for this edit: {match.doubt}. {stays_open}'
        )
    if match.effect is RuleEffect.DENY:
        raise Forbidden(f'The rule "{rule.name}" denies this edit{_colon(rule.reason)} {stays_open}')
    if rule.approvals > item.approvals_required:
        raise Forbidden(
            f'With this edit, the rule "{rule.name}" needs {rule.approvals} approvers. {stays_open}'
        )
    if not rule.editable and not (item.rule and validation.key(item.rule.name) == rule.key):
        raise Forbidden(f'With this edit, the rule "{rule.name}" applies, which forbids edits. {stays_open}')
    if rule.role_ids and not await _is_asked_as_well(tx, caller, item, rule.role_ids):
        asked = roles.names(
            role for role in await roles.of(tx, item.workspace.id) if role.id in rule.role_ids
        )
        raise Forbidden(f'With this edit, the rule "{rule.name}" asks {", ".join(asked)}. {stays_open}')


async def _is_asked_as_well(tx: Transaction, caller: Caller, item: Item, role_ids: list[UUID]) -> bool:
    """The item went to these same roles, or the caller was asked about it in one of them."""
    shared = [role.id for role in item.targets if role.id in role_ids]
    if await roles.holds_one_of(tx, caller, item.workspace.id, shared):
        return True
    if item.rule is None:
        return False
    policy = await versions.numbered_unscoped(tx, item.workspace.id, item.rule.policy_version)
    return any(rule.name == item.rule.name and rule.role_ids == role_ids for rule in policy.rules)


def _colon(reason: str | None) -> str:
    """The end of a sentence. A rule's author may have left out the full stop."""
    if not reason:
        return "."
    return f": {reason}." if reason[-1].isalnum() else f": {reason}"


async def objection(
    tx: Transaction, item: Item, approval: Answer, arguments: str | None, judgement: Judgement
) -> str | None:
    """Why the approval of these arguments may no longer be redeemed. The caller has locked its hold's row."""
    if approval.automatic and not item.standing_id:
        return await _objection_of_rule(tx, item, approval, judgement)
    match = await _deciding(
        tx, item, judgement.without_allows() if item.approvals_required > 1 else judgement
    )
    if denial := _denial(match):
        return denial
    if item.standing_id and not await _still_stands(tx, item, arguments, judgement):
        return f"The standing approval of {approval.by.name} no longer covers this call. Ask again."
    return None


def _denial(match: Match | None) -> str | None:
    if match is None or match.effect is not RuleEffect.DENY:
        return None
    if match.doubt:
        return match.reason
    return f'The rule "{match.rule.name}" now denies this call{_colon(match.rule.reason)}'


_HAS_PASSED = Statement("SELECT $time <= clock_timestamp()")


async def _objection_of_rule(
    tx: Transaction, item: Item, approval: Answer, judgement: Judgement
) -> str | None:
    assert item.rule
    name, agent = item.rule.name, item.raised_by
    allows = (each for each in judgement.matches if each.effect is RuleEffect.ALLOW)
    if (own := next((each for each in allows if each.rule.key == validation.key(name)), None)) is None:
        denial = _denial(await _deciding(tx, item, judgement))
        return denial or f'The rule "{name}" no longer allows this call. Ask again.'
    used_up = f'The limit of the rule "{name}" is used up. Ask again.'
    span = timedelta(seconds=limits.limit_of(own.rule).seconds)
    if not await tx.value(_HAS_PASSED, time=approval.at + span):
        unchanged = own.policy_version == item.rule.policy_version
        return (
            None if unchanged or (await _limits(tx, item, judgement)).covers_counted(agent, own) else used_up
        )
    # Its limit has forgotten it, so it counts again. Otherwise an agent could save approvals up.
    await tx.lock(locks.cap(item.workspace.id))
    counted = await _limits(tx, item, judgement)
    if fits := counted.has_room(agent, own):
        counted.count(agent, own)
    await counted.write(tx)
    return None if fits else used_up


async def _still_stands(tx: Transaction, item: Item, arguments: str | None, judgement: Judgement) -> bool:
    match = judgement.last_resort
    if (coverage := standing.coverage_of(item.raised_by.id, item.tool, arguments, match)) is None:
        return False
    role_ids = (match and match.rule.role_ids) or [role.id for role in item.targets]
    await tx.lock(locks.cap(item.workspace.id))  # Revoking it takes this lock too.
    return any(
        each.id == item.standing_id and each.answers(coverage, item.session, role_ids)
        for each in await standing.candidates(tx, item.workspace.id, [coverage])
    )
