"""What a notification can be about. It is a hint to read again, never the data.

A topic is `kind:id`. Listening to a bare kind hears every topic of that kind.
"""

from collections.abc import Collection
from hashlib import blake2b
from uuid import UUID

CHANNEL = "holdhub"
_PAYLOAD_BYTES = 7999

EVERYTHING = "*"
NUDGES = "nudges"  # One may have come due.
WEBHOOKS = "webhooks"  # Likewise.
ANY_WORKSPACE = "workspace"
ANY_QUEUE = "queue"
ANY_FEED = "feed"
ANY_AGENT = "agent"
ANY_DEADLINE = "deadline"
ANY_PERSON = "person"
ANY_CREDENTIAL = "credential"


def workspace(workspace_id: UUID) -> str:
    """Anything in the workspace may have changed, including who may see it."""
    return f"{ANY_WORKSPACE}:{workspace_id}"


def queue(workspace_id: UUID) -> str:
    """The workspace's open items, or their targets."""
    return f"{ANY_QUEUE}:{workspace_id}"


def item(item_id: UUID) -> str:
    return f"item:{item_id}"


def agent(agent_id: UUID) -> str:
    """The pauses and stops on the agent, or on any of its sessions."""
    return f"{ANY_AGENT}:{agent_id}"


def session(agent_id: UUID, name: str) -> str:
    """The holds of the session's items."""
    return f"session:{blake2b(name.encode(), key=agent_id.bytes, digest_size=12).hexdigest()}"


def turns(agent_id: UUID) -> str:
    """One of the agent's turns may have become ready."""
    return f"turns:{agent_id}"


def feed(workspace_or_subject_id: UUID) -> str:
    return f"{ANY_FEED}:{workspace_or_subject_id}"


def deadline(seconds: int) -> str:
    """Something falls due this long from now."""
    return f"{ANY_DEADLINE}:{seconds}"


def person(person_id: UUID) -> str:
    """The roles that the person holds."""
    return f"{ANY_PERSON}:{person_id}"


def credential(credential_id: UUID) -> str:
    return f"{ANY_CREDENTIAL}:{credential_id}"


def payload(changed: Collection[str], workspaces: Collection[UUID]) -> str:
    """The most exact message that fits in a NOTIFY."""
    if EVERYTHING in changed:
        return EVERYTHING
    if len(exact := " ".join(changed)) <= _PAYLOAD_BYTES:
        return exact
    outside = [topic for topic in changed if topic.startswith((ANY_PERSON, ANY_CREDENTIAL, ANY_DEADLINE))]
    rough = " ".join([*map(workspace, workspaces), *outside])
    return rough if workspaces and len(rough) <= _PAYLOAD_BYTES else EVERYTHING


def subject(topic: str) -> UUID:
    return UUID(topic.partition(":")[2])


def seconds(topic: str) -> int:
    """How far off a deadline is. After `EVERYTHING`, one may be due now."""
    return 0 if topic == EVERYTHING else int(topic.partition(":")[2])
