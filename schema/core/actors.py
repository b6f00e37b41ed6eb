"""The type that names whoever did something."""

import strawberry

from holdhub.db.tables.enums import ActorKind
from holdhub.schema.runtime.declare import about, object_type

strawberry.enum(ActorKind, description="What kind of actor it is. HUB is holdhub itself.")


@object_type
class Actor:
    """Who did something. By design, it exposes nothing else about them."""

    id: strawberry.ID = about("Never changes.")
    kind: ActorKind = about("A person, an agent or the hub.")
    name: str = about(
        "On an event, answer, vote, revocation or hold: the name at that time. Otherwise today's."
    )
