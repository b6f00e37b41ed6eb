"""Notices: something for a role to know, not to answer. One takes no hold, no badge and no slot."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import uuid4, uuid5

from holdhub.db import feed, inputs, places, roles, verdicts
from holdhub.db.actors import Caller
from holdhub.db.database import Database
from holdhub.db.errors import Conflict
from holdhub.db.feed import Event
from holdhub.db.journal import Audience, Entry
from holdhub.db.throttles import Throttle

_PER_AGENT = Throttle("notices", 600, timedelta(minutes=1), "An agent may post 600 notices a minute.")


async def post(
    db: Database,
    caller: Caller,
    title: str,
    body: str | None,
    role_names: Sequence[str] | None,
    key: str | None,
) -> Event:
    place, key = places.of(caller, "post notices"), inputs.exact_key(key, "idempotencyKey")
    event_id = uuid4() if key is None else uuid5(caller.id, key)
    title, body = inputs.line(title, "title"), inputs.prose(body, "body")
    wanted = None if role_names is None else roles.keys(role_names)
    async with db.transaction() as tx:
        await verdicts.admit(tx, place)
        told = [role.id for role in roles.pick(await roles.of(tx, place.workspace_id), wanted)]
        await _PER_AGENT.spend(tx, caller.id)  # Its row's lock also lines up notices that share a key.
        earlier = await tx.row(
            "SELECT summary, body, role_ids FROM events WHERE (workspace_id, id) = ($workspace, $id)",
            workspace=place.workspace_id,
            id=event_id,
        )
        if earlier is None:
            tx.append(
                Entry(
                    place.workspace_id,
                    event_id,
                    "notice.posted",
                    caller.id,
                    title,
                    Audience.ROLES,
                    caller.id,
                    role_ids=told,
                    body=body,
                )
            )
        elif tuple(earlier) != (title, body, told):
            raise Conflict("This idempotencyKey was used for a notice with other content. Use a new key.")
    tail = "(event.workspace_id, event.id) = ($workspace, $id)"
    return (await feed.select(db, caller.id, tail, workspace=place.workspace_id, id=event_id))[0]
