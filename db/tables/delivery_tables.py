"""Web push, presence and webhooks."""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    ForeignKey,
    Identity,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
)

from holdhub.db.tables.columns import (
    actor,
    in_workspace,
    key,
    metadata,
    partial_index,
    required,
    time,
    timestamp,
    workspace_key,
)

# One row: the hub's VAPID key, and how far along the feed the senders have looked for people to nudge.
push_state = Table(
    "push_state",
    metadata,
    Column("id", Boolean, primary_key=True),
    required("private_key", LargeBinary),
    required("position", BigInteger),
    CheckConstraint("id", name="one_row"),
)

devices = Table(
    "devices",
    metadata,
    key("id"),
    required("person_id", Uuid, ForeignKey("people.id"), index=True),
    required("credential_id", Uuid, ForeignKey("credentials.id", ondelete="CASCADE"), index=True),
    required("endpoint", Text, unique=True),
    required("service", Text),
    required("p256dh", LargeBinary),
    required("auth", LargeBinary),
    Column("label", Text),
    timestamp("created_at"),
    time("delivered_at"),
    time("failed_at"),
    Column("failure", Text),
    required("failures", Integer, server_default="0"),
    time("resting_until"),
)

# Devices that their owner removed, so that a browser does not subscribe again by itself.
removed_devices = Table(
    "removed_devices",
    metadata,
    Column("person_id", Uuid, ForeignKey("people.id"), primary_key=True),
    key("device_id"),
)

# The next push to a device about a workspace. `wanted`, `urgent` and `covered` are positions in the feed.
nudges = Table(
    "nudges",
    metadata,
    workspace_key(),
    Column("device_id", Uuid, ForeignKey("devices.id", ondelete="CASCADE"), primary_key=True, index=True),
    Column("is_test", Boolean, primary_key=True),
    required("wanted", BigInteger),
    required("urgent", BigInteger),
    required("covered", BigInteger),
    time("calm_until"),
    required("hurried", Boolean, server_default="false"),
    time("held_until"),
    partial_index("nudges_owed", "device_id", where="wanted > covered"),
)

# What one server process knows about whether a person is looking at their badge.
sightings = Table(
    "sightings",
    metadata,
    Column("person_id", Uuid, ForeignKey("people.id"), primary_key=True),
    key("process_id"),
    required("seen_until", DateTime(timezone=True)),
    required("looking_until", DateTime(timezone=True)),
)

# `position` is the last event that it was sent. Its secret is stored as it is, since it signs.
webhooks = Table(
    "webhooks",
    metadata,
    workspace_key(),
    key("id"),
    required("url", Text),
    Column("kinds", ARRAY(Text)),
    required("secret", LargeBinary),
    actor("created_by"),
    timestamp("created_at"),
    required("position", BigInteger),
    required("redeliveries", ARRAY(Uuid), server_default="{}"),
    required("failures", Integer, server_default="0"),
    Column("lease", Uuid),
    time("held_until"),
    UniqueConstraint("id"),
)

webhook_attempts = Table(
    "webhook_attempts",
    metadata,
    key("workspace_id"),
    key("webhook_id"),
    Column("number", BigInteger, Identity(always=True), primary_key=True),
    required("event_id", Uuid),
    required("kind", Text),
    timestamp("at"),
    Column("status", SmallInteger),
    Column("failure", Text),
    in_workspace("webhook_id", "webhooks", ondelete="CASCADE"),
)
