"""Notices: something for a role to know, not to answer. One takes no hold, no badge and no slot."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import uuid4, uuid5

from holdhub.db import tables
from holdhub.db.core import keyed_content, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.core.event_details.agents import NoticePosted
from holdhub.db.core.statements import CALLER, Statement, param
from holdhub.db.core.throttles import Throttle
from holdhub.db.events import reading
from holdhub.db.events.reading import Event
from holdhub.db.holds import scopes, verdicts
from holdhub.db.workspaces import roles

_PER_AGENT = Throttle("notices", 600, timedelta(minutes=1), "An agent may post 600 notices a minute.")

_CONTENT = Statement(
    "SELECT summary, body, audience_role_ids FROM events WHERE (actor_id, id) = ($caller, $id)"
)
_event = tables.events.c
_OWN_EVENT = Statement(reading.select_unscoped().where(_event.actor_id == CALLER, _event.id == param("id")))


async def post(
    db: Database,
    caller: Caller,
    title: str,
    body: str | None,
    role_names: Sequence[str] | None,
    key: str | None,
) -> Event:
    scope, key = scopes.of(caller, "post notices"), validation.exact_key(key, "idempotencyKey")
    event_id = uuid4() if key is None else uuid5(caller.id, key)
    title, body = validation.line(title, "title"), validation.prose(body, "body")
    wanted = None if role_names is None else roles.name_keys(role_names)
    async with db.transaction() as tx:
        await verdicts.admit(tx, scope)
        audience = roles.pick(await roles.of(tx, scope.workspace_id), wanted)
        role_ids = [role.id for role in audience]
        await _PER_AGENT.spend(tx, caller.id)  # Its row's lock also serializes notices that share a key.
        earlier = await tx.row(_CONTENT, caller=caller.id, id=event_id)
        if earlier is None:
            tx.record(
                NoticePosted(title, roles.names(audience)),
                caller,
                scope.workspace_id,
                subject=caller.id,
                body=body,
                audience_roles=role_ids,
                event_id=event_id,
            )
        else:
            sent = {"title": title, "body": body, "roles": role_ids}
            if differing := [name for name, old in zip(sent, earlier, strict=True) if sent[name] != old]:
                raise keyed_content.conflict("a notice", differing)
    return reading.from_row(await db.one(_OWN_EVENT, caller=caller.id, id=event_id))
