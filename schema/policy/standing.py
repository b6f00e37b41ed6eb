"""Standing approvals. `answer` gives them."""

from datetime import datetime

import strawberry
from strawberry import Parent

from holdhub.db.policy import standing
from holdhub.db.workspaces.workspaces import Workspace
from holdhub.schema.core.actors import Actor
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, input_type, long_text, object_type

_SAME_ARGUMENTS = (
    "The names of the arguments that must be the same. Null: all of them. Empty: any arguments will do. "
    "If the call has none of those named, all must be the same."
)


@input_type
class StandingInput:
    """How far a standing approval goes. It ends with its time or its uses, whichever is first."""

    seconds: int = about("At most 86,400.", default=3600)
    uses: int = about("At most 1,000. The item that is being approved is not one of them.", default=100)
    this_session_only: bool = about("False: all of the agent's sessions.", default=True)


@object_type
class StandingOffer:
    """What a standing approval would cover: the item's agent and tool, with these arguments."""

    same_arguments: list[str] | None = about(_SAME_ARGUMENTS)


@object_type
class StandingApproval:
    """A person's own approval, given ahead, of one agent's calls of one tool."""

    id: strawberry.ID = about("Never changes.")
    by: Actor = about("Who gave it.")
    agent: Actor = about("Whose calls it answers.")
    tool: str | None = about("The tool that it covers.")
    session: str | None = about("The session that it covers. Null for all of the agent's.")
    same_arguments: list[str] | None = about(_SAME_ARGUMENTS)
    arguments_text: str | None = long_text(
        "The arguments that must be the same, as exact JSON text.", attribute="arguments"
    )
    rule: str | None = about(
        "It answers only items that this rule matches. Null: only those that no rule does."
    )
    item_id: strawberry.ID = about("The item that it was given with.")
    given_at: datetime = about("When it was given.")
    expires_at: datetime = about("When it ends.")
    uses_left: int = about("How many more items it may answer.")


@object_type
class WorkspaceFields:
    @field(list[StandingApproval])
    @staticmethod
    async def standing_approvals(workspace: Parent[Workspace], info: Info) -> list[standing.StandingApproval]:
        """Those in force, newest first: the caller's own, or all of them for a manager."""
        found = await info.context.read(standing.of, workspace.id)
        info.context.count_rows(len(found))
        return found


@object_type
class Mutation:
    @field()
    async def revoke_standing_approval(self, info: Info, id: strawberry.ID) -> bool | None:
        """Ends it, with the approvals that it gave and that are not yet spent. For whoever gave it, and
        managers."""
        await standing.revoke(info.context.db, info.context.caller, id)
        return True
