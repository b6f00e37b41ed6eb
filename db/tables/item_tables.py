"""The tables, as the migrations must leave them.

Every table of a workspace has `workspace_id` in its primary key and in its foreign keys, so Postgres
itself refuses a row that mixes two workspaces.
"""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Computed,
    DateTime,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        "ck": "%(table_name)s_%(constraint_name)s",
    }
)


def _required(name: str, *details: Any, **options: Any) -> Column[Any]:
    return Column(name, *details, nullable=False, **options)


def _key(name: str) -> Column[Any]:
    return Column(name, Uuid, primary_key=True)


def _workspace() -> Column[Any]:
    return Column("workspace_id", Uuid, ForeignKey("workspaces.id"), primary_key=True)


def _in_workspace(column: str, table: str, **options: Any) -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["workspace_id", column], [f"{table}.workspace_id", f"{table}.id"], **options)


def _actor(name: str) -> Column[Any]:
    return _required(name, Uuid, ForeignKey("actors.id"))


def _time(name: str) -> Column[Any]:
    return Column(name, DateTime(timezone=True))


def _stamp(name: str) -> Column[Any]:
    return _required(name, DateTime(timezone=True), server_default=text("clock_timestamp()"))


def _partial(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, postgresql_where=text(where))


def _one_of(column: str, *values: str) -> CheckConstraint:
    return CheckConstraint(f"{column} IN ({', '.join(map(repr, values))})", name=column)


Table(
    "actors",
    metadata,
    _key("id"),
    _required("kind", Text),
    _required("name", Text),
    _one_of("kind", "PERSON", "AGENT", "HUB"),
)

Table(
    "people",
    metadata,
    Column("id", Uuid, ForeignKey("actors.id"), primary_key=True),
    Column("email", Text),
    Column("email_key", Text, unique=True),
    Column("password_hash", Text),
    Column("external_id", Text, unique=True),
    _time("disabled_at"),
    _stamp("created_at"),
)

Table(
    "credentials",
    metadata,
    _key("id"),
    _required("actor_id", Uuid, ForeignKey("actors.id"), index=True),
    _required("kind", Text),
    _required("secret_hash", LargeBinary, unique=True),
    _required("label", Text),
    _actor("created_by"),
    _stamp("created_at"),
    _time("expires_at"),
    _required("delegated", Boolean, server_default="false"),
    _one_of("kind", "COOKIE", "TOKEN"),
)

Table(
    "throttles",
    metadata,
    Column("key", Text, primary_key=True),
    _required("used", Integer),
    _required("ends_at", DateTime(timezone=True), index=True),
)

Table(
    "workspaces",
    metadata,
    _key("id"),
    _required("slug", Text, unique=True),
    _required("name", Text),
    _stamp("created_at"),
    _time("archived_at"),
    Column("item_cap", Integer),
)

Table(
    "roles",
    metadata,
    _workspace(),
    _key("id"),
    _required("name", Text),
    _required("name_key", Text),
    _required("authorities", ARRAY(Text)),
    _required("is_default", Boolean),
    UniqueConstraint("workspace_id", "name_key"),
    _partial("roles_one_default", "workspace_id", where="is_default", unique=True),
)

Table(
    "memberships",
    metadata,
    _key("workspace_id"),
    _key("role_id"),
    Column("person_id", Uuid, ForeignKey("people.id"), primary_key=True),
    _in_workspace("role_id", "roles"),
    Index(None, "person_id", "workspace_id", "role_id"),
)

Table(
    "invitations",
    metadata,
    _workspace(),
    _key("id"),
    _required("code_hash", LargeBinary, unique=True),
    _actor("created_by"),
    _stamp("created_at"),
    _required("expires_at", DateTime(timezone=True)),
)

Table(
    "invitation_roles",
    metadata,
    _key("workspace_id"),
    _key("invitation_id"),
    _key("role_id"),
    _in_workspace("invitation_id", "invitations", ondelete="CASCADE"),
    _in_workspace("role_id", "roles"),
)

Table(
    "agents",
    metadata,
    _workspace(),
    Column("id", Uuid, ForeignKey("actors.id"), primary_key=True),
    _required("name_key", Text),
    _actor("created_by"),
    _stamp("created_at"),
    _time("revoked_at"),
    Column("item_cap", Integer),
    UniqueConstraint("id"),
    _partial("agents_name", "workspace_id", "name_key", where="revoked_at IS NULL", unique=True),
)

# A hold on the whole platform is filed under the workspace `platform`.
Table(
    "holds",
    metadata,
    _key("workspace_id"),
    _key("id"),
    _required("scope", Text),
    _required("strength", Text),
    Column("agent_id", Uuid),
    Column("session", Text),
    _required("for_item", Boolean),
    _required("reason", Text),
    _actor("held_by"),
    _stamp("taken_at"),
    _time("released_at"),
    Column("released_by", Uuid, ForeignKey("actors.id")),
    Column("release_text", Text),
    _time("expires_at"),
    # One key for the four scopes, so that a verdict is one look in one index. See `places.Place`.
    _required(
        "covers",
        Text,
        Computed(
            "CASE scope WHEN 'PLATFORM' THEN '' WHEN 'WORKSPACE' THEN workspace_id::text"
            " WHEN 'AGENT' THEN agent_id::text ELSE agent_id::text || '/' || session END",
            persisted=True,
        ),
    ),
    UniqueConstraint("id"),
    _partial("holds_covering", "covers", where="released_at IS NULL"),
    _partial("holds_imposed", "workspace_id", where="NOT for_item AND released_at IS NULL"),
    _partial("holds_expiring", "expires_at", where="expires_at IS NOT NULL AND released_at IS NULL"),
    ForeignKeyConstraint(["workspace_id"], ["workspaces.id"]),
    _in_workspace("agent_id", "agents"),
    _one_of("scope", "PLATFORM", "WORKSPACE", "AGENT", "SESSION"),
    _one_of("strength", "SUSPENDED", "STOPPED"),
    CheckConstraint("(agent_id IS NOT NULL) = (scope IN ('AGENT', 'SESSION'))", name="agent"),
    CheckConstraint("(session IS NOT NULL) = (scope = 'SESSION')", name="session"),
    CheckConstraint("(released_at IS NULL) = (released_by IS NULL)", name="release"),
    CheckConstraint("NOT for_item OR (scope = 'SESSION' AND strength = 'SUSPENDED')", name="item"),
    _partial(
        "holds_open_items", "workspace_id", "agent_id", "session", where="for_item AND released_at IS NULL"
    ),
    _partial(
        "holds_settled_items", "workspace_id", "released_at", where="for_item AND released_at IS NOT NULL"
    ),
)

# An item has no state of its own: it is open while its hold is held.
Table(
    "items",
    metadata,
    _key("workspace_id"),
    _key("id"),
    _required("hold_id", Uuid, unique=True),
    _required("agent_id", Uuid),
    _required("kind", Text),
    _required("priority", SmallInteger),
    _required("title", Text),
    Column("body", Text),
    Column("tool", Text),
    # JSON is kept as text, because jsonb reorders keys, rewrites numbers and refuses NUL.
    Column("arguments", Text),
    Column("metadata", Text),
    _required("options", ARRAY(Text)),
    Column("idempotency_key", Text),
    Column("fingerprint", LargeBinary),
    _required("approvals_required", SmallInteger, server_default="1"),
    Column("requested_by", Uuid, ForeignKey("people.id")),
    _required("editable", Boolean, server_default="false"),
    Column("schema", Text),
    CheckConstraint("approvals_required = 1 OR NOT editable", name="edit"),
    UniqueConstraint("id"),
    _in_workspace("hold_id", "holds"),
    _in_workspace("agent_id", "agents"),
    _one_of("kind", "APPROVAL", "QUESTION"),
    _partial(
        "items_idempotency", "agent_id", "idempotency_key", where="idempotency_key IS NOT NULL", unique=True
    ),
)

Table(
    "targets",
    metadata,
    _key("workspace_id"),
    _key("item_id"),
    _key("role_id"),
    _in_workspace("item_id", "items"),
    _in_workspace("role_id", "roles"),
)

# Who answered, when and with what words is the release of the item's hold.
Table(
    "answers",
    metadata,
    _key("workspace_id"),
    _key("item_id"),
    _required("outcome", Text),
    Column("option", Text),
    Column("edited_arguments", Text),
    Column("data", Text),
    _in_workspace("item_id", "items"),
    _one_of("outcome", "APPROVED", "DENIED", "REPLIED"),
)

# What became of an approval. With no row it is unspent; the primary key lets it be spent or revoked once.
Table(
    "grants",
    metadata,
    _key("workspace_id"),
    _key("item_id"),
    _time("redeemed_at"),
    Column("attempt", Text),
    _time("revoked_at"),
    Column("revoked_by", Uuid, ForeignKey("actors.id")),
    _time("reported_at"),
    Column("succeeded", Boolean),
    Column("text", Text),  # Why it was revoked, or how the run went.
    ForeignKeyConstraint(["workspace_id", "item_id"], ["answers.workspace_id", "answers.item_id"]),
    CheckConstraint("(redeemed_at IS NULL) != (revoked_at IS NULL)", name="spent_or_revoked"),
    CheckConstraint("reported_at IS NULL OR redeemed_at IS NOT NULL", name="report"),
)

_UNLEASED = "finished_at IS NULL AND lease_ends_at IS NULL AND blocked_by IS NULL"

Table(
    "turns",
    metadata,
    _key("workspace_id"),
    _key("id"),
    _required("agent_id", Uuid),
    _required("session", Text),
    _required("queue", Text),
    _required("serial_key", Text),
    _required("state", LargeBinary),
    _required("item_ids", ARRAY(Uuid)),
    _stamp("parked_at"),
    _required("attempt", Integer),
    # Only a note, which keeps claims from looking at this turn. The verdict decides.
    Column("blocked_by", Uuid),
    Column("lease_hash", LargeBinary),
    _time("lease_ends_at"),
    _time("finished_at"),
    Column("error", Text),
    _in_workspace("agent_id", "agents"),
    UniqueConstraint("id"),
    _in_workspace("blocked_by", "holds"),
    CheckConstraint("finished_at IS NULL OR lease_ends_at IS NULL", name="lease"),
    _partial("turns_running", "agent_id", "serial_key", where="lease_ends_at IS NOT NULL", unique=True),
    _partial("turns_lease", "lease_hash", where="lease_hash IS NOT NULL", unique=True),
    _partial("turns_lapsing", "lease_ends_at", where="lease_ends_at IS NOT NULL"),
    _partial("turns_blocked", "blocked_by", where="blocked_by IS NOT NULL"),
    _partial("turns_unfinished", "agent_id", "parked_at", "id", where="finished_at IS NULL"),
    _partial("turns_ready", "agent_id", "queue", "parked_at", where=_UNLEASED),
    _partial("turns_ready_by_key", "agent_id", "serial_key", "parked_at", where=_UNLEASED),
    _partial("turns_ready_by_session", "agent_id", "session", where=_UNLEASED),
)

# Each use of parkTurn that had an idempotency key.
Table(
    "parkings",
    metadata,
    _key("workspace_id"),
    _key("agent_id"),
    Column("idempotency_key", Text, primary_key=True),
    _required("fingerprint", LargeBinary),
    _required("turn_id", Uuid, index=True),
    _in_workspace("turn_id", "turns", ondelete="CASCADE"),
)

# Events about the whole platform, or about a person's credentials, are filed under `platform`.
Table(
    "events",
    metadata,
    _workspace(),
    _key("id"),
    _required("position", BigInteger, Identity(always=True), unique=True),
    _required("kind", Text),
    _actor("actor_id"),
    _stamp("at"),
    _required("summary", Text),
    Column("body", Text),
    _required("audience", Text),
    Column("subject_id", Uuid, ForeignKey("actors.id")),
    Column("item_id", Uuid),
    Column("role_ids", ARRAY(Uuid)),
    _in_workspace("item_id", "items"),
    _one_of("audience", "ITEM", "ROLES", "MANAGERS", "MEMBERS", "WORKSPACE", "EVERYONE"),
    Index(None, "workspace_id", "position"),
    Index(None, "subject_id", "position"),
    UniqueConstraint("id"),
    _partial("events_of_item", "item_id", where="item_id IS NOT NULL"),
    _partial("events_for_all", "position", where="audience IN ('WORKSPACE', 'EVERYONE')"),
)

Table(
    "read_marks",
    metadata,
    Column("reader_id", Uuid, ForeignKey("actors.id"), primary_key=True),
    _required("position", BigInteger),
)

# One row: the hub's VAPID key, and how far along the feed the senders have looked for people to nudge.
Table(
    "push_state",
    metadata,
    Column("id", Boolean, primary_key=True),
    _required("private_key", LargeBinary),
    _required("position", BigInteger),
    CheckConstraint("id", name="one_row"),
)

Table(
    "devices",
    metadata,
    _key("id"),
    _required("person_id", Uuid, ForeignKey("people.id"), index=True),
    _required("credential_id", Uuid, ForeignKey("credentials.id", ondelete="CASCADE"), index=True),
    _required("endpoint", Text, unique=True),
    _required("service", Text),
    _required("p256dh", LargeBinary),
    _required("auth", LargeBinary),
    Column("label", Text),
    _stamp("created_at"),
    _time("delivered_at"),
    _time("failed_at"),
    Column("failure", Text),
    _required("failures", Integer, server_default="0"),
    _time("resting_until"),
)

# Devices that their owner removed, so that a browser can tell that from a loss which it should mend.
Table(
    "removed_devices",
    metadata,
    Column("person_id", Uuid, ForeignKey("people.id"), primary_key=True),
    _key("device_id"),
)

# What a device is owed for a workspace. `wanted`, `urgent` and `covered` are positions in the feed.
Table(
    "nudges",
    metadata,
    _workspace(),
    Column("device_id", Uuid, ForeignKey("devices.id", ondelete="CASCADE"), primary_key=True, index=True),
    Column("is_test", Boolean, primary_key=True),
    _required("wanted", BigInteger),
    _required("urgent", BigInteger),
    _required("covered", BigInteger),
    _time("calm_until"),
    _required("hurried", Boolean, server_default="false"),
    _time("held_until"),
    _partial("nudges_owed", "device_id", where="wanted > covered"),
)

# What one server process knows about whether a person is looking at their badge.
Table(
    "sightings",
    metadata,
    Column("person_id", Uuid, ForeignKey("people.id"), primary_key=True),
    _key("process_id"),
    _required("seen_until", DateTime(timezone=True)),
    _required("looking_until", DateTime(timezone=True)),
)

# Approvals of an item that needs several. The primary key counts a person once.
Table(
    "votes",
    metadata,
    _key("workspace_id"),
    _key("item_id"),
    Column("person_id", Uuid, ForeignKey("people.id"), primary_key=True, index=True),
    _stamp("at"),
    _in_workspace("item_id", "items"),
)

# Steps that have not come due. Firing one deletes it.
Table(
    "escalations",
    metadata,
    _key("workspace_id"),
    _key("item_id"),
    Column("step", SmallInteger, primary_key=True),
    _required("due_at", DateTime(timezone=True), index=True),
    _required("role_ids", ARRAY(Uuid)),
    _in_workspace("item_id", "items"),
)

# `position` is how far along the feed it has been served. Its secret is stored as it is, since it signs.
Table(
    "webhooks",
    metadata,
    _workspace(),
    _key("id"),
    _required("url", Text),
    Column("kinds", ARRAY(Text)),
    _required("secret", LargeBinary),
    _actor("created_by"),
    _stamp("created_at"),
    _required("position", BigInteger),
    _required("redeliveries", ARRAY(Uuid), server_default="{}"),
    _required("failures", Integer, server_default="0"),
    Column("lease", Uuid),
    _time("held_until"),
    UniqueConstraint("id"),
)

Table(
    "webhook_attempts",
    metadata,
    _key("workspace_id"),
    _key("webhook_id"),
    Column("number", BigInteger, Identity(always=True), primary_key=True),
    _required("event_id", Uuid),
    _required("kind", Text),
    _stamp("at"),
    Column("status", SmallInteger),
    Column("failure", Text),
    _in_workspace("webhook_id", "webhooks", ondelete="CASCADE"),
)
