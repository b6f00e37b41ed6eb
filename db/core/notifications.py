"""The notification of a transaction: a list of keys. `pubsub/keys.py` says what each key stands for."""

from collections.abc import Collection
from uuid import UUID

CHANNEL = "holdhub"
_PAYLOAD_BYTES = 7900  # Postgres takes 7,999, and `notifier` adds a prefix.

EVERYTHING = "*"
ANY_WORKSPACE = "workspace"
ANY_FEED = "feed"
ANY_CREDENTIAL = "credential"


class HubWideKey(str):
    """A key that no workspace's key stands in for."""


def workspace(workspace_id: UUID) -> str:
    """Anything in the workspace may have changed, including who may see it."""
    return f"{ANY_WORKSPACE}:{workspace_id}"


def feed(workspace_or_subject_id: UUID) -> str:
    """There is a new event in this workspace, or about this actor."""
    return f"{ANY_FEED}:{workspace_or_subject_id}"


def member_feeds(workspace_id: UUID) -> str:
    """There is a new event that the workspace's members may be shown. An automatic answer has none."""
    return f"members:{workspace_id}"


def credential(credential_id: UUID) -> str:
    """The credential has ended."""
    return HubWideKey(f"{ANY_CREDENTIAL}:{credential_id}")


def payload(changed: Collection[str], workspaces: Collection[UUID]) -> str:
    """The most exact message that fits in a NOTIFY."""
    if EVERYTHING in changed:
        return EVERYTHING
    if len(exact := " ".join(changed)) <= _PAYLOAD_BYTES:
        return exact
    rough = " ".join([*map(workspace, workspaces), *(key for key in changed if isinstance(key, HubWideKey))])
    return rough if workspaces and len(rough) <= _PAYLOAD_BYTES else EVERYTHING
