"""Applying the policy to new items: the terms on which people are asked, and the answers that need nobody."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Self
from uuid import UUID, uuid4

from holdhub.db.core.actors import HUB, Actor, Caller
from holdhub.db.core.database import Transaction
from holdhub.db.core.throttles import Throttle
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.items.drafts import Draft
from holdhub.db.items.new_items import AutomaticAnswer, NewItem
from holdhub.db.policy import judging, rules, standing
from holdhub.db.policy.calls import Call
from holdhub.db.policy.judging import Judgement
from holdhub.db.policy.limits import Limits
from holdhub.db.policy.rules import Match, Policy, Rule, Step
from holdhub.db.policy.standing import Candidate
from holdhub.db.tables.enums import ItemKind, Outcome, RuleEffect
from holdhub.db.workspaces import people, roles
from holdhub.db.workspaces.roles import Role

_DENIALS = Throttle(
    "denials", 600, timedelta(minutes=1), "The policy has denied this agent 600 calls in a minute."
)


async def judge(caller: Caller, scope: AgentScope, policy: Policy | None, draft: Draft) -> Judgement:
    """Before any lock. Rules never apply to a question, and no `allow` to an item for several approvers."""
    if draft.kind is ItemKind.QUESTION:
        return Judgement(policy, [])
    call = Call(draft.tool, caller.name, scope.session or "", draft.arguments, draft.metadata)
    judgement = await judging.judge(caller, scope.workspace_id, policy, call)
    return judgement.without_allows() if draft.further_approvals else judgement


class Decider:
    """Decides the new items of one transaction, which holds their workspace's cap lock."""

    def __init__(
        self, tx: Transaction, known: Sequence[Role], limits: Limits, candidates: list[Candidate]
    ) -> None:
        self._tx, self._known, self._limits, self._candidates = tx, known, limits, candidates
        self._used: list[UUID] = []

    @classmethod
    async def prepare(
        cls,
        tx: Transaction,
        workspace_id: UUID,
        known: Sequence[Role],
        judged: Sequence[tuple[Actor, Draft, Judgement]],
        *,
        any_standing: bool,
    ) -> Self:
        matches = ((agent.id, match) for agent, _, judgement in judged for match in judgement.matches)
        coverages = (_coverage(agent, draft, judgement.last_resort) for agent, draft, judgement in judged)
        return cls(
            tx,
            known,
            await Limits.read(tx, workspace_id, matches),
            await standing.candidates(tx, workspace_id, set(filter(None, coverages)) if any_standing else ()),
        )

    async def decide(self, agent: Actor, scope: AgentScope, draft: Draft, judgement: Judgement) -> NewItem:
        """If this refuses, it has counted nothing."""
        requester_id = (
            await people.find_requester(self._tx, draft.requested_by) if draft.requested_by else None
        )
        match = rules.deciding(judgement.matches, partial(self._limits.has_room, agent))
        new = partial(
            NewItem,
            id=uuid4(),
            agent=agent,
            scope=scope,
            requester_id=requester_id,
            rule=match.kept if match else None,
        )
        if match and match.effect is not RuleEffect.ASK:
            # An `ask` that denies for doubt shows the call to those whom it would have asked.
            would_ask = draft.roles if match.rule.effect is RuleEffect.ASK else None
            targets = self._roles(match.rule) or roles.pick(self._known, would_ask)
            return new(
                draft=draft, targets=targets, steps=[], answer=await self._answer_by_rule(agent, match)
            )
        rule = match.rule if match else None
        asked = _on_terms_of(rule, draft) if rule else draft
        targets = (rule and self._roles(rule)) or roles.pick(self._known, draft.roles)
        item = new(draft=asked, targets=targets, steps=self._steps(rule, draft))
        return replace(item, answer=self._standing_answer(item, match)) if self._candidates else item

    async def write(self) -> None:
        standing.use(self._tx, self._used)
        await self._limits.write(self._tx)

    def _roles(self, rule: Rule) -> list[Role]:
        return [role for role in self._known if role.id in rule.role_ids]

    def _steps(self, rule: Rule | None, draft: Draft) -> list[Step]:
        """Where a rule names roles, the agent must not add its own a second later."""
        if rule and (rule.role_ids or rule.escalation is not None):
            return rule.escalation or []
        return [
            Step(step.after_seconds, [role.id for role in roles.pick(self._known, step.roles)])
            for step in draft.escalation
        ]

    async def _answer_by_rule(self, agent: Actor, match: Match) -> AutomaticAnswer:
        if match.effect is RuleEffect.DENY:
            await _DENIALS.spend(self._tx, str(agent.id))
            return AutomaticAnswer(Outcome.DENIED, HUB, match.reason)
        self._limits.count(agent, match)
        return AutomaticAnswer(Outcome.APPROVED, HUB, match.reason)

    def _standing_answer(self, item: NewItem, match: Match | None) -> AutomaticAnswer | None:
        coverage = _coverage(item.agent, item.draft, match)
        for each in self._candidates:
            covers = each.answers(coverage, item.scope.session, item.role_ids)
            if covers and each.uses_left and each.giver.id != item.requester_id:
                each.uses_left -= 1
                self._used.append(each.id)
                return AutomaticAnswer(Outcome.APPROVED, each.giver, standing_id=each.id)
        return None


def _coverage(agent: Actor, draft: Draft, match: Match | None) -> bytes | None:
    if draft.kind is ItemKind.QUESTION or draft.further_approvals:
        return None
    return standing.coverage_of(agent.id, draft.tool, draft.arguments, match)


def _on_terms_of(rule: Rule, draft: Draft) -> Draft:
    further_approvals = max(draft.further_approvals, rule.approvals - 1)
    return replace(
        draft,
        further_approvals=further_approvals,
        editable=draft.editable and rule.editable and not further_approvals,
        priority=draft.priority if rule.priority is None else rule.priority,
        expires_in_seconds=min(
            filter(None, [draft.expires_in_seconds, rule.expires_in_seconds]), default=None
        ),
    )
