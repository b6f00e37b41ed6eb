"""The type that names whoever did something."""

import strawberry

from holdhub.db.actors import ActorKind
from holdhub.schema.declare import about, object_type

strawberry.enum(ActorKind, description="What sort of actor it is. HUB is holdhub itself.")


@object_type
class Actor:
    """Who did something. It leads to nothing else about them, on purpose."""

    id: strawberry.ID = about("Never changes.")
    kind: ActorKind = about("A person, an agent or the hub.")
    name: str = about("The name that it has now.")
