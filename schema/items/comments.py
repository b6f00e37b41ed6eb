"""What people say about an item."""

from datetime import datetime

import strawberry

from holdhub.db.items import comments
from holdhub.schema.core.actors import Actor
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, long_text, object_type


@object_type
class Comment:
    """Something that a person said about an item. It never changes."""

    id: strawberry.ID = about("The same as the id of its event.")
    by: Actor = about("Who said it, under the name that they had then.")
    at: datetime = about("When.")
    text: str = long_text("Plain text. Do not trust it as HTML.")
    with_vote: bool = about("Whether it is the text of a vote, on an item that several must approve.")


@object_type
class Mutation:
    @field(Comment | None)
    async def comment_on_item(
        self, info: Info, item_id: strawberry.ID, text: str, idempotency_key: str | None = None
    ) -> comments.Comment:
        """For people who may see the item, open or not. It settles nothing, and its agent is not shown it."""
        return await comments.add(info.context.db, info.context.caller, item_id, text, idempotency_key)
