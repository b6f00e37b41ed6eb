"""Items and events as plain JSON, for `/v1`, webhooks and the audit trail."""

import orjson

from holdhub.db.actors import Actor
from holdhub.db.audit import Line
from holdhub.db.items import Answer, Item
from holdhub.db.verdicts import Verdict
from holdhub.schema import links


def item(shown: Item, public_url: str) -> dict[str, object]:
    return {
        "id": str(shown.id),
        "workspace": shown.workspace.slug,
        "kind": shown.kind,
        "title": shown.title,
        "body": shown.body,
        "tool": shown.tool,
        "arguments": _exact(shown.arguments),
        "options": shown.options,
        "priority": shown.priority.name,
        "metadata": _exact(shown.metadata),
        "session": shown.session,
        "targets": [role.name for role in shown.targets],
        "raisedBy": _actor(shown.raised_by),
        "raisedAt": shown.raised_at,
        "expiresAt": shown.hold.expires_at,
        "requestedBy": _actor(shown.requested_by),
        "approvalsRequired": shown.approvals_required,
        "approvedBy": [_actor(voter) for voter in shown.approved_by],
        "editable": shown.editable,
        "schema": _exact(shown.schema),
        "answer": shown.answer and _answer(shown.answer),
        "redeemedAt": shown.redeemed_at,
        "revokedAt": shown.revoked_at,
        "revokedBy": _actor(shown.revoked_by),
        "revokeText": shown.revoke_text,
        "result": shown.result,
        "url": links.item(public_url, shown.id),
    }


def event(line: Line, slug: str, public_url: str, verdict: Verdict | None = None) -> dict[str, object]:
    """The item is as it stands now, which may be further along than the event."""
    about = line.item and item(line.item, public_url)
    if about and verdict:
        about["verdict"] = {"kind": verdict.kind}
    return {
        "id": str(line.event.id),
        "kind": line.event.kind,
        "at": line.event.at,
        "workspace": slug,
        "actor": _actor(line.event.actor),
        "subject": _actor(line.event.subject),
        "summary": line.event.summary,
        "body": line.event.body,
        "item": about,
    }


def _answer(given: Answer) -> object:
    return {
        "outcome": given.outcome,
        "by": _actor(given.by),
        "at": given.at,
        "text": given.text,
        "option": given.option,
        "arguments": _exact(given.arguments),
        "edited": given.edited,
        "data": _exact(given.data),
    }


def _actor(who: Actor | None) -> object:
    return who and {"id": str(who.id), "kind": who.kind, "name": who.name}


def _exact(text: str | None) -> object:
    return text and orjson.Fragment(text)
