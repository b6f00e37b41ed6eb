"""Items and events as plain JSON, for `/v1`, webhooks and the audit trail."""

from collections.abc import Mapping
from uuid import UUID

import orjson
from pydantic.alias_generators import to_camel

from holdhub.db.core.actors import Actor
from holdhub.db.core.event_details.base import EventDetails
from holdhub.db.events.audit import Identity
from holdhub.db.events.reading import Event
from holdhub.db.holds.verdicts import Verdict
from holdhub.db.items.records import Answer, Item
from holdhub.db.policy.rules import RuleMatch
from holdhub.schema import links

Identities = Mapping[UUID, Identity]


def item(shown: Item[str], public_url: str, identities: Identities | None = None) -> dict[str, object]:
    return {
        "id": str(shown.id),
        "workspace": shown.workspace.slug,
        "kind": shown.kind,
        "title": shown.title,
        "body": shown.body,
        "tool": shown.tool,
        "arguments": _exact(shown.arguments),
        "options": _exact(shown.options),
        "priority": shown.priority.name,
        "metadata": _exact(shown.metadata),
        "session": shown.session,
        "targets": [role.name for role in shown.targets],
        "raisedBy": _actor(shown.raised_by),
        "raisedAt": shown.raised_at,
        "expiresAt": shown.hold.expires_at,
        "requestedBy": _actor(shown.requested_by),
        "approvalsRequired": shown.approvals_required,
        "approvedBy": [_actor(voter, identities) for voter in shown.approved_by],
        "editable": shown.editable,
        "schema": _exact(shown.schema),
        "rule": shown.rule and _rule(shown.rule),
        "answer": shown.answer and _answer(shown.answer, identities),
        "redeemedAt": shown.redeemed_at,
        "revokedAt": shown.revoked_at,
        "revokedBy": _actor(shown.revoked_by, identities),
        "revokeText": shown.revoke_text,
        "abandonedAt": shown.abandoned_at,
        "result": shown.result,
        "url": links.item(public_url, shown.id),
    }


def event(
    shown: Event,
    its_item: Item[str] | None,
    slug: str,
    public_url: str,
    *,
    verdict: Verdict | None = None,
    identities: Identities | None = None,
) -> dict[str, object]:
    """The item is as it stands now, which may be further along than the event."""
    about = item(its_item, public_url, identities) if its_item else None
    if about and verdict:
        about["verdict"] = {"kind": verdict.kind}
    return {
        "id": str(shown.id),
        "kind": shown.kind,
        "at": shown.at,
        "workspace": slug,
        "actor": _actor(shown.actor, identities),
        "subject": _actor(shown.subject, identities),
        "summary": shown.summary,
        "details": _details(shown.details),
        "body": shown.body,
        "item": about,
    }


def _details(details: EventDetails | None) -> object:
    return details and {to_camel(name): value for name, value in vars(details).items()}


def _rule(rule: RuleMatch) -> object:
    return {"name": rule.name, "effect": rule.effect, "policyVersion": rule.policy_version}


def _answer(answer: Answer[str], identities: Identities | None) -> object:
    return {
        "outcome": answer.outcome,
        "by": _actor(answer.by, identities),
        "at": answer.at,
        "text": answer.text,
        "option": answer.option,
        "arguments": _exact(answer.arguments),
        "edited": answer.edited,
        "data": _exact(answer.data),
        "automatic": answer.automatic,
    }


def _actor(who: Actor | None, identities: Identities | None = None) -> object:
    if who is None:
        return None
    known = identities.get(who.id) if identities else None
    identity = {"email": known.email, "externalId": known.external_id} if known else {}
    return {"id": str(who.id), "kind": who.kind, "name": who.name, **identity}


def _exact(text: str | None) -> object:
    return text and orjson.Fragment(text)
