"""What the sample agents ask. Every order, service and figure here is invented."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

WORKSPACES = {"support": "Support (sample)", "infra": "Infra (sample)"}

REFUNDS, OUTREACH = "sample-refunds", "sample-outreach"
DEPLOYS, JANITOR = "sample-deploys", "sample-janitor"
AGENTS = {REFUNDS: "support", OUTREACH: "support", DEPLOYS: "infra", JANITOR: "infra"}

POLICIES = {
    "support": """\
rules:
  - name: small refunds
    tool: payments.refund
    when: args.amount_cents > 0 && args.amount_cents < 10000
    then: allow
    limit: { per: 1d, calls: 200, sum: args.amount_cents, total: 200000 }
  - name: everything else
    then: ask
    roles: [approver]
""",
    "infra": """\
rules:
  - name: never drop a table
    tool: postgres.execute
    when: args.sql.matches(r'(?i)\\bdrop\\s+table\\b')
    then: deny
    reason: Ask the database team.
  - name: old snapshots
    tool: storage.delete_snapshot
    then: ask
    roles: [approver]
    standing: []
  - name: everything else
    then: ask
    roles: [approver]
""",
}


@dataclass(frozen=True, slots=True)
class Request:
    agent: str
    fields: dict[str, object]
    """A `RaiseInput`."""
    result: str = ""
    """What the agent reports after an approved run."""
    succeeds: bool = True


def refund(order: int, euros: int, why: str) -> Request:
    fields: dict[str, object] = {
        "title": f"Refund €{euros} on order {order}",
        "body": why,
        "session": f"order-{order}",
        "tool": "payments.refund",
        "arguments": {"order": order, "amount_cents": euros * 100, "currency": "EUR", "notify": True},
    }
    return Request(REFUNDS, fields, f"Refunded €{euros} to the card that paid.")


def deploy(version: str) -> Request:
    body = (
        "This release fixes the **double charge** on retried payments. "
        "It has run on staging for two hours.\n\n"
        "| Check | Result |\n|---|---|\n"
        "| Tests | 1,284 passed |\n| Errors on staging | 0.02%, down from 0.31% |\n\n"
        "If errors pass 1%, I roll back without asking."
    )
    fields: dict[str, object] = {
        "title": f"Deploy checkout {version} to production",
        "body": body,
        "priority": "HIGH",
        "session": f"release-{version}",
        "tool": "deploy.rollout",
        "arguments": {"service": "checkout", "version": version, "canary_percent": 10},
    }
    return Request(DEPLOYS, fields, f"checkout {version} is live on all 12 instances.")


def _snapshot(number: int) -> Request:
    name = f"staging-db-{number:03}"
    fields: dict[str, object] = {
        "title": f"Delete snapshot {name}",
        "body": "It is older than 90 days, and nothing refers to it.",
        "priority": "LOW",
        "session": name,
        "tool": "storage.delete_snapshot",
        "arguments": {"snapshot": name},
    }
    return Request(JANITOR, fields, f"Deleted {name}.")


def _question(agent: str, title: str, body: str, *options: str) -> Request:
    return Request(agent, {"kind": "QUESTION", "title": title, "body": body, "options": options or None})


# Answered before the visitor comes, so that there is a history to look at.
EARLIER = [
    (refund(48102, 129, "The carrier confirms that the parcel was lost."), "APPROVE", None),
    (refund(48117, 940, "The customer says that the order never came."), "DENY", "It was signed for."),
]

# The policies answer these.
AUTOMATIC = [
    *(refund(48120 + n, euros, "It came late.") for n, euros in enumerate([12, 45, 8, 30, 19, 64, 25])),
    Request(
        JANITOR,
        {
            "title": "Drop the table of old carts",
            "tool": "postgres.execute",
            "arguments": {"database": "shop", "sql": "DROP TABLE carts_2023"},
        },
    ),
]

OPENING = [
    deploy("2.41.0"),
    refund(48213, 249, "The espresso machine arrived with a cracked tank. The photos match the order."),
    _question(
        DEPLOYS,
        "Which region should get the new read replica?",
        "Slow reads come mostly from Europe (58%) and Asia (31%). The price is about the same everywhere.",
        "eu-central-1",
        "ap-southeast-1",
        "us-east-2",
    ),
    Request(
        OUTREACH,
        {
            "title": "E-mail 312 customers about the late shipments",
            "body": "Their orders are over three days late, and 41 of them have already written to us.",
            "tool": "mail.send_campaign",
            "arguments": {
                "segment": "late-shipments",
                "subject": "Your order is running late",
                "text": "Hello,\n\nYour order will leave our warehouse by Friday. We are sorry for the wait.",
            },
        },
        "Sent 312 messages. 3 bounced.",
    ),
    _question(
        OUTREACH,
        "What should I tell a reseller who asks for 60-day terms?",
        "Our policy says 30 days, and names no exceptions. They have paid 14 invoices, all on time.",
    ),
    Request(
        DEPLOYS,
        {
            "title": "Drop the unused index on orders",
            "body": "No query has used it for 30 days, and it takes 18 GB.",
            "tool": "postgres.execute",
            "arguments": {"database": "shop", "sql": "DROP INDEX CONCURRENTLY orders_legacy_status"},
        },
        "Timed out waiting for a lock. The index is still there.",
        succeeds=False,
    ),
    *map(_snapshot, range(1, 13)),
]

NOTICES = [
    (DEPLOYS, "Renewed the certificate for shop.example.com", "It is good for 90 days."),
    (REFUNDS, "Made 7 small refunds today", "They come to **€203**, and a rule allowed each of them."),
]


def later_requests() -> Iterator[Request]:
    for step in count(1):
        yield refund(48213 + 7 * step, 110 + 37 * step % 300, "The customer was charged twice.")
        yield deploy(f"2.41.{step}")
