"""Credentials, invitations, and limits on how often something is tried."""

from sqlalchemy import Boolean, Column, DateTime, ForeignKey, Integer, LargeBinary, Table, Text, Uuid

from holdhub.db.tables.columns import (
    actor,
    in_workspace,
    key,
    metadata,
    one_of,
    required,
    time,
    timestamp,
    workspace_key,
)
from holdhub.db.tables.enums import CredentialKind

credentials = Table(
    "credentials",
    metadata,
    key("id"),
    required("actor_id", Uuid, ForeignKey("actors.id"), index=True),
    required("kind", Text),
    required("secret_hash", LargeBinary, unique=True),
    required("label", Text),
    actor("created_by"),
    timestamp("created_at"),
    time("expires_at"),
    required("delegated", Boolean, server_default="false"),
    one_of("kind", CredentialKind),
)

throttles = Table(
    "throttles",
    metadata,
    Column("key", Text, primary_key=True),
    required("used", Integer),
    required("ends_at", DateTime(timezone=True), index=True),
)

invitations = Table(
    "invitations",
    metadata,
    workspace_key(),
    key("id"),
    required("code_hash", LargeBinary, unique=True),
    actor("created_by"),
    timestamp("created_at"),
    required("expires_at", DateTime(timezone=True)),
)

invitation_roles = Table(
    "invitation_roles",
    metadata,
    key("workspace_id"),
    key("invitation_id"),
    key("role_id"),
    in_workspace("invitation_id", "invitations", ondelete="CASCADE"),
    in_workspace("role_id", "roles"),
)
