"""Notices: something for a role to know, not to answer. One takes no hold, no badge and no slot."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import uuid4

from holdhub.db import feed, inputs, places, roles, verdicts
from holdhub.db.actors import Caller
from holdhub.db.database import Database
from holdhub.db.feed import Event
from holdhub.db.journal import Audience, Entry
from holdhub.db.throttles import Throttle

_PER_AGENT = Throttle("notices", 600, timedelta(minutes=1), "An agent may post 600 notices a minute.")


async def post(
    db: Database, caller: Caller, title: str, body: str | None, role_names: Sequence[str] | None
) -> Event:
    place, event_id = places.of(caller, "post notices"), uuid4()
    title, body = inputs.line(title, "title"), inputs.prose(body, "body")
    wanted = None if role_names is None else roles.keys(role_names)
    async with db.transaction() as tx:
        await verdicts.admit(tx, caller, place)
        told = roles.pick(await roles.of(tx, place.workspace_id), wanted)
        await _PER_AGENT.spend(tx, caller.id)
        tx.append(
            Entry(
                workspace_id=place.workspace_id,
                id=event_id,
                kind="notice.posted",
                actor_id=caller.id,
                summary=title,
                audience=Audience.ROLES,
                subject_id=caller.id,
                role_ids=[role.id for role in told],
                body=body,
            )
        )
    tail = "(event.workspace_id, event.id) = ($workspace, $id)"
    return (await feed.select(db, caller.id, tail, workspace=place.workspace_id, id=event_id))[0]
