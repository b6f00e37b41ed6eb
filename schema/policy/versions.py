"""A workspace's policy: saving it, reading it, and trying a draft."""

from datetime import datetime

import strawberry
from strawberry import Parent

from holdhub.db.core import exact_json
from holdhub.db.core.paging import Page
from holdhub.db.items import replay
from holdhub.db.policy import explaining, limits, rules, versions
from holdhub.db.policy.findings import Findings
from holdhub.db.workspaces.workspaces import Workspace
from holdhub.schema.core.actors import Actor
from holdhub.schema.core.paging import Connection, edges_of
from holdhub.schema.core.scalars import JSON
from holdhub.schema.items.reading import ActionItem
from holdhub.schema.policy.rules import RuleMatch
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, long_text, object_type


@object_type
class Policy:
    """One saved version of a workspace's rules."""

    version: int = about("Counts from 1.")
    source: str = long_text("The YAML, exactly as it was saved.")
    saved_by: Actor = about("Who saved it.")
    saved_at: datetime = about("When.")


@object_type
class PolicyConnection(Connection):
    """A page of a policy's versions, newest first."""

    nodes: list[Policy] = about("The versions on this page.")
    edges: object = edges_of(Policy)


@object_type
class PolicyProblem:
    """Something to correct in a policy."""

    line: int = about("Counts from 1.")
    message: str = about("What is wrong, and what to write instead.")


@object_type
class PolicyCheck:
    """What is wrong with a draft."""

    errors: list[PolicyProblem] = about("The first 20. A draft with any cannot be saved.")
    warnings: list[PolicyProblem] = about(
        "What is allowed, but probably not meant. Empty if there are errors."
    )


@object_type
class PolicyTest:
    """What a draft would have decided. Its limits start at zero, and standing approvals are left out."""

    calls: int = about("How many calls were replayed: the newest 10,000 at most.")
    allowed: int = about("How many it would allow.")
    asked: int = about("How many would go to a person, by a rule or for want of one.")
    denied: int = about("How many it would deny.")
    allowed_but_refused: list[ActionItem] = about(
        "Calls that a person denied or edited, and that the draft would allow. The newest 50."
    )
    unused_rules: list[str] = about("Rules that decided no call.")
    truncated: bool = about("Whether older calls were left out, after 10,000 calls or 20 seconds.")


@object_type
class LimitUsage:
    """How much of an `allow` rule's limit is used, in the span that ends now."""

    rule: str = about("The rule's name.")
    by_agent: bool = about("Whether each agent has the limit to itself.")
    agent: Actor | None = about("Null for the workspace's limit, or if no agent has used any of its own.")
    per_seconds: int = about("The span.")
    calls: int | None = about("The most calls. Null for no bound.")
    calls_used: int = about("How many calls the rule has allowed.")
    total: float | None = about("The most that their amounts may add up to. Null if the limit has no `sum`.")
    total_used: float | None = about("What they add up to.")


@object_type
class WorkspaceFields:
    @field(Policy | None)
    @staticmethod
    async def policy(workspace: Parent[Workspace], info: Info) -> versions.Version | None:
        """The version in force. Null if none was ever saved. For managers."""
        return await info.context.read(versions.newest, workspace.id)

    @field(PolicyConnection)
    @staticmethod
    async def policy_versions(
        workspace: Parent[Workspace], info: Info, first: int = 50, after: str | None = None
    ) -> Page[versions.Version]:
        """Every version that was saved. For managers."""
        return await info.context.read_page(versions.page, workspace.id, first, after)

    @field(PolicyCheck)
    @staticmethod
    async def check_policy(workspace: Parent[Workspace], info: Info, source: str) -> Findings:
        """A draft's errors and warnings. It changes nothing. For managers."""
        return await info.context.read(versions.check, workspace.id, source)

    @field(PolicyTest)
    @staticmethod
    async def test_policy(
        workspace: Parent[Workspace], info: Info, source: str, days: int = 30
    ) -> replay.Replay:
        """What a draft would have decided about the approvals of the last days. It changes nothing.
        For managers."""
        return await info.context.read(replay.replay, workspace.id, source, days)

    @field(RuleMatch | None)
    @staticmethod
    async def explain_call(
        workspace: Parent[Workspace],
        info: Info,
        tool: str | None = None,
        arguments: JSON | None = None,
        agent_id: strawberry.ID | None = None,
        source: str | None = None,
        arguments_text: str | None = None,
        metadata: JSON | None = None,
        session: str | None = None,
    ) -> rules.RuleMatch | None:
        """What the policy, or a draft, would do with one call. Null if no rule would decide it. Limits apply,
        and standing approvals do not. It changes nothing. For managers."""
        texts = (
            await exact_json.either(arguments, arguments_text, "arguments"),
            exact_json.to_text(metadata, "metadata"),
        )
        example = explaining.Example(tool, agent_id, session, *texts)
        return await info.context.read(explaining.explain, workspace.id, example, source)

    @field(list[LimitUsage])
    @staticmethod
    async def policy_limits(workspace: Parent[Workspace], info: Info) -> list[limits.LimitUsage]:
        """The limit of each `allow` rule in force: once, or for each agent that has used it. For managers."""
        usage = await info.context.read(limits.usage, workspace.id)
        info.context.count_rows(len(usage))
        return usage


@object_type
class Mutation:
    @field(Policy | None)
    async def set_policy(
        self, info: Info, workspace: str, source: str, replaces: int | None = None
    ) -> versions.Version:
        """Saves a new version, which binds at once. With `replaces`, it is `conflict` if another version is
        in force; 0 stands for none. For managers."""
        return await versions.save(info.context.db, info.context.caller, workspace, source, replaces)
