"""Saying how a draft differs from the item that its idempotency key already names."""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any
from uuid import UUID

import orjson

from holdhub.db.core import exact_json, heavy_work, keyed_content, large_text, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.core.errors import Conflict
from holdhub.db.core.statements import Statement
from holdhub.db.items import reading
from holdhub.db.items.drafts import API_NAMES, Draft
from holdhub.db.items.records import Item

_MOST_ARGUMENTS_NAMED, _NAME_CHARACTERS = 5, 60
_TERMS = "priority", "expires_in_seconds", "further_approvals", "editable"  # A rule can replace these.


class KeyReused(Conflict):
    """Raised under the cap's lock. `explained` does the slow part afterwards."""

    def __init__(self, item_id: UUID, draft: Draft) -> None:
        super().__init__("This idempotencyKey was used for an item with other content. Use a new key.")
        self.item_id, self.draft = item_id, draft


_STORED = Statement("""
    SELECT fingerprint, field_checksums, (SELECT external_id FROM people WHERE id = requested_by)
    FROM items WHERE (id, agent_id) = ($item, $caller)
""")


async def explained(db: Database, caller: Caller, reused: KeyReused) -> Conflict:
    sent, found = reused.draft, await reading.by_ids(db, caller, [reused.item_id])
    if not (found and (row := await db.row(_STORED, item=reused.item_id, caller=caller.id))):
        return keyed_content.conflict("an item", [])  # It has just been pruned.
    (item,), (fingerprint, checksums, external_id) = found, row
    one_of: list[str] = []
    if checksums:
        fields = (await heavy_work.run_if_large(sent.size, sent.content)).differing_from(checksums)
    else:
        (whole,) = await reading.with_texts(db, [replace(item, answer=None)])
        infer = partial(_inferred, sent, whole, fingerprint, external_id)
        fields, one_of = await heavy_work.of_process().run(sent.size, infer)
    parts = {}
    if "arguments" in fields:
        earlier = await large_text.load(db, item.arguments)
        compare = partial(_differing_arguments, earlier or "", sent.arguments or "")
        if names := await heavy_work.run_if_large(len(earlier or "") + sent.size, compare):
            parts["arguments"] = _listed(names)
    return keyed_content.conflict("an item", fields, parts=parts, one_of=one_of, itemId=str(item.id))


def _differing_arguments(earlier: str, sent: str) -> list[str]:
    if not (earlier.startswith("{") and sent.startswith("{")):
        return []
    old, new = exact_json.canonical_members(earlier), exact_json.canonical_members(sent)
    return [name for name in new | old if old.get(name) != new.get(name)]


def _listed(names: list[str]) -> str:
    """Quoted as JSON, so that a name cannot pass for a part of the message."""
    shown = [orjson.dumps(name[:_NAME_CHARACTERS]).decode() for name in names[:_MOST_ARGUMENTS_NAMED]]
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")


def _inferred(
    sent: Draft, item: Item[str], fingerprint: bytes, external_id: str | None
) -> tuple[list[str], list[str]]:
    """For an item from before format 0014: the fields that differ, and others of which at least one does.

    Its row shows most of what was asked. For the rest, the fingerprint tells whether a guess is right.
    """
    wanted, stored = sent.content(), _as_stored(sent, item)
    guesses: dict[str, list[Any]] = {name: [getattr(sent, name), getattr(stored, name)] for name in _TERMS}
    guesses |= {
        "session": [item.session, None],
        "roles": [sent.roles, None, sorted(validation.key(role.name) for role in item.targets)],
        "requested_by": [stored.requested_by],
        "escalation": [sent.escalation, []],
    }
    if item.requested_by:
        guesses["requested_by"] += [str(item.requested_by.id), external_id]
    distinct = ([each for at, each in enumerate(some) if each not in some[:at]] for some in guesses.values())
    for guess in product(*distinct):
        earlier = replace(stored, **dict(zip(guesses, guess, strict=True))).content()
        if earlier.fingerprint == fingerprint:
            return wanted.differing_from(earlier.checksums), []
    unknown = ["roles", "escalation", *(["requested_by"] if item.requested_by else [])]
    one_of = [API_NAMES[name] for name in (*unknown, *(_TERMS if item.rule else ()))]
    return [name for name in wanted.differing_from(stored.content().checksums) if name not in one_of], one_of


def _as_stored(sent: Draft, item: Item[str]) -> Draft:
    """The draft, with what the item's row shows in place of what was sent."""
    expires_at = item.hold.expires_at
    return replace(
        sent,
        title=item.title,
        kind=item.kind,
        body=item.body,
        session=sent.session and item.session,
        tool=item.tool,
        arguments=exact_json.keeping_canonical(item.arguments),
        options=orjson.loads(item.options),
        priority=item.priority,
        metadata=exact_json.keeping_canonical(item.metadata),
        expires_in_seconds=round((expires_at - item.raised_at).total_seconds()) if expires_at else None,
        further_approvals=item.approvals_required - 1,
        requested_by=sent.requested_by if item.requested_by else None,
        editable=item.editable,
        schema=exact_json.keeping_canonical(item.schema),
    )
