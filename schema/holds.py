"""Holds."""

from datetime import datetime

import strawberry

from holdhub.db.holds import Scope, Strength
from holdhub.schema.actors import Actor
from holdhub.schema.declare import about, later, object_type

strawberry.enum(Scope, name="HoldScope", description="How much a hold covers.")
strawberry.enum(Strength, name="HoldStrength", description="SUSPENDED pauses work, and STOPPED ends it.")


@object_type
class Hold:
    """A reason why work may not go on."""

    id: strawberry.ID = about("Not the same as its item's id.")
    scope: Scope = about("How much it covers.")
    workspace: object = about(
        "The workspace that it covers or lies in.", later("Workspace", "workspaces") | None
    )
    agent: Actor | None = about("The agent that it covers, or whose session it covers.")
    session: str | None = about("The session that it covers.")
    strength: Strength = about("Whether it pauses or stops.")
    reason: str = about("Why. For an item's hold, the item's title, if the caller may see the item.")
    held_by: Actor = about("Who took it.")
    taken_at: datetime = about("When it was taken.")
    released_at: datetime | None = about("Null while it is held.")
