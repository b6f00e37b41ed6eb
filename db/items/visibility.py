"""Who may see an item. Every read of the queue goes through these fragments of SQL."""

from holdhub.db.actors import Actor, ActorKind


def addressed_to(item: str, person: str) -> str:
    """The role match: the person holds, today, a role that the item targets.

    OFFSET 0, here and elsewhere, makes Postgres look up each row, however it guesses the tables' sizes.
    """
    return f"""EXISTS (
        SELECT FROM targets JOIN memberships USING (workspace_id, role_id)
        WHERE workspace_id = {item}.workspace_id AND item_id = {item}.id AND person_id = {person}
        OFFSET 0
    )"""


def asked_of(item: str, person: str) -> str:
    """The item is addressed to the person, who neither requested it nor has voted on it."""
    return f"""({addressed_to(item, person)} AND {item}.requested_by IS DISTINCT FROM {person} AND (
        {item}.approvals_required = 1 OR NOT EXISTS (
            SELECT FROM votes
            WHERE (workspace_id, item_id, person_id) = ({item}.workspace_id, {item}.id, {person})
        )
    ))"""


def visible_to(caller: Actor, item: str = "item") -> str:
    """Whether `$caller` may see the item: an agent sees its own, and a person those addressed to them."""
    if caller.kind is ActorKind.AGENT:
        return f"{item}.agent_id = $caller"
    return addressed_to(item, "$caller")
