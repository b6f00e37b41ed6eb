"""What a policy would do with one call, in words. It changes nothing."""

from dataclasses import dataclass, replace
from uuid import UUID

from holdhub.db.core import validation
from holdhub.db.core.actors import Actor, Caller
from holdhub.db.core.database import Queries
from holdhub.db.core.statements import Statement
from holdhub.db.policy import judging, rules, versions
from holdhub.db.policy.calls import Call
from holdhub.db.policy.limits import Limits
from holdhub.db.policy.rules import Match, RuleMatch
from holdhub.db.tables.enums import ActorKind, RuleEffect
from holdhub.db.workspaces import access, roles

_NO_AGENT = Actor(UUID(int=0), ActorKind.AGENT, "")
_AGENT_NAME = Statement(
    "SELECT name FROM agents JOIN actors USING (id) WHERE (agents.workspace_id, id) = ($workspace, $agent)"
)


@dataclass(frozen=True, slots=True)
class Example:
    """A call that a manager has made up. `arguments` and `metadata` are JSON text."""

    tool: str | None
    agent_id: str | None
    session: str | None
    arguments: str | None
    metadata: str | None


async def explain(
    db: Queries, caller: Caller, workspace_id: UUID, example: Example, source: str | None
) -> RuleMatch | None:
    """By the draft in `source`, or else the policy in force. Limits apply, and standing approvals do not."""
    await access.require_manager(db, caller, workspace_id)
    agent = await _agent(db, workspace_id, example.agent_id) if example.agent_id else _NO_AGENT
    tool = validation.optional_line(example.tool, "tool")
    session = validation.optional_line(example.session, "session") or ""
    if source is None:
        policy = await versions.in_force_unscoped(db, workspace_id)
    else:
        policy = await versions.draft(db, caller, workspace_id, source)
    call = Call(tool, agent.name, session, example.arguments, example.metadata)
    matches = (await judging.judge(caller, workspace_id, policy, call)).matches
    limits = await Limits.read(db, workspace_id, ((agent.id, match) for match in matches))
    if (match := rules.deciding(matches, lambda each: limits.has_room(agent, each))) is None:
        return None
    passed = [
        f'The rule "{each.rule.name}" matches, but its limit leaves no room.'
        for each in matches[: matches.index(match)]
    ]
    return replace(match.kept, explanation=" ".join([*passed, await _outcome(db, workspace_id, match)]))


async def _agent(db: Queries, workspace_id: UUID, agent_id: str) -> Actor:
    wanted = validation.identifier(agent_id, "agent")
    if (name := await db.value(_AGENT_NAME, workspace=workspace_id, agent=wanted)) is None:
        raise validation.unknown("agent")
    return Actor(wanted, ActorKind.AGENT, name)


async def _outcome(db: Queries, workspace_id: UUID, match: Match) -> str:
    rule = match.rule
    if match.effect is RuleEffect.DENY:
        return f"The agent is told: {match.reason}"
    if match.effect is RuleEffect.ALLOW:
        return "Nobody is asked."
    named = roles.names(role for role in await roles.of(db, workspace_id) if role.id in rule.role_ids)
    who = ", ".join(named) or "the roles that the agent names"
    return f"It goes to {who}" + (
        f", and {rule.approvals} people must approve." if rule.approvals > 1 else "."
    )
