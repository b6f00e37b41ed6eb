"""Holds, grants, turns and the feed"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "read_marks",
        sa.Column("reader_id", sa.Uuid(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["reader_id"], ["actors.id"], name=op.f("read_marks_reader_id_fkey")),
        sa.PrimaryKeyConstraint("reader_id", name=op.f("read_marks_pkey")),
    )
    op.create_table(
        "turns",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("agent_id", sa.Uuid(), nullable=False),
        sa.Column("session", sa.Text(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("serial_key", sa.Text(), nullable=False),
        sa.Column("state", sa.LargeBinary(), nullable=False),
        sa.Column("item_ids", sa.ARRAY(sa.Uuid()), nullable=False),
        sa.Column(
            "parked_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("blocked_by", sa.Uuid(), nullable=True),
        sa.Column("lease_hash", sa.LargeBinary(), nullable=True),
        sa.Column("lease_ends_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.CheckConstraint("finished_at IS NULL OR lease_ends_at IS NULL", name=op.f("turns_lease")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "agent_id"],
            ["agents.workspace_id", "agents.id"],
            name=op.f("turns_workspace_id_agent_id_fkey"),
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "blocked_by"],
            ["holds.workspace_id", "holds.id"],
            name=op.f("turns_workspace_id_blocked_by_fkey"),
        ),
        sa.PrimaryKeyConstraint("workspace_id", "id", name=op.f("turns_pkey")),
        sa.UniqueConstraint("id", name=op.f("turns_id_key")),
    )
    op.create_index(
        "turns_blocked",
        "turns",
        ["blocked_by"],
        unique=False,
        postgresql_where=sa.text("blocked_by IS NOT NULL"),
    )
    op.create_index(
        "turns_lapsing",
        "turns",
        ["lease_ends_at"],
        unique=False,
        postgresql_where=sa.text("lease_ends_at IS NOT NULL"),
    )
    op.create_index(
        "turns_lease",
        "turns",
        ["lease_hash"],
        unique=True,
        postgresql_where=sa.text("lease_hash IS NOT NULL"),
    )
    op.create_index(
        "turns_ready",
        "turns",
        ["agent_id", "queue", "parked_at"],
        unique=False,
        postgresql_where=sa.text("finished_at IS NULL AND lease_ends_at IS NULL AND blocked_by IS NULL"),
    )
    op.create_index(
        "turns_ready_by_key",
        "turns",
        ["agent_id", "serial_key", "parked_at"],
        unique=False,
        postgresql_where=sa.text("finished_at IS NULL AND lease_ends_at IS NULL AND blocked_by IS NULL"),
    )
    op.create_index(
        "turns_ready_by_session",
        "turns",
        ["agent_id", "session"],
        unique=False,
        postgresql_where=sa.text("finished_at IS NULL AND lease_ends_at IS NULL AND blocked_by IS NULL"),
    )
    op.create_index(
        "turns_running",
        "turns",
        ["agent_id", "serial_key"],
        unique=True,
        postgresql_where=sa.text("lease_ends_at IS NOT NULL"),
    )
    op.create_index(
        "turns_unfinished",
        "turns",
        ["agent_id", "parked_at", "id"],
        unique=False,
        postgresql_where=sa.text("finished_at IS NULL"),
    )
    op.create_table(
        "events",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("position", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("actor_id", sa.Uuid(), nullable=False),
        sa.Column(
            "at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=True),
        sa.Column("audience", sa.Text(), nullable=False),
        sa.Column("subject_id", sa.Uuid(), nullable=True),
        sa.Column("item_id", sa.Uuid(), nullable=True),
        sa.Column("role_ids", sa.ARRAY(sa.Uuid()), nullable=True),
        sa.CheckConstraint(
            "audience IN ('ITEM', 'ROLES', 'MANAGERS', 'MEMBERS', 'WORKSPACE', 'EVERYONE')",
            name=op.f("events_audience"),
        ),
        sa.ForeignKeyConstraint(["actor_id"], ["actors.id"], name=op.f("events_actor_id_fkey")),
        sa.ForeignKeyConstraint(["subject_id"], ["actors.id"], name=op.f("events_subject_id_fkey")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "item_id"],
            ["items.workspace_id", "items.id"],
            name=op.f("events_workspace_id_item_id_fkey"),
        ),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("events_workspace_id_fkey")),
        sa.PrimaryKeyConstraint("workspace_id", "id", name=op.f("events_pkey")),
        sa.UniqueConstraint("position", name=op.f("events_position_key")),
    )
    op.create_index(
        "events_for_all",
        "events",
        ["position"],
        unique=False,
        postgresql_where=sa.text("audience IN ('WORKSPACE', 'EVERYONE')"),
    )
    op.create_index(
        "events_of_item", "events", ["item_id"], unique=False, postgresql_where=sa.text("item_id IS NOT NULL")
    )
    op.create_index(
        op.f("events_subject_id_position_idx"), "events", ["subject_id", "position"], unique=False
    )
    op.create_index(
        op.f("events_workspace_id_position_idx"), "events", ["workspace_id", "position"], unique=False
    )
    op.create_table(
        "parkings",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("agent_id", sa.Uuid(), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.LargeBinary(), nullable=False),
        sa.Column("turn_id", sa.Uuid(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id", "turn_id"],
            ["turns.workspace_id", "turns.id"],
            name=op.f("parkings_workspace_id_turn_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("workspace_id", "agent_id", "idempotency_key", name=op.f("parkings_pkey")),
    )
    op.create_index(op.f("parkings_turn_id_idx"), "parkings", ["turn_id"], unique=False)
    op.create_table(
        "grants",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("item_id", sa.Uuid(), nullable=False),
        sa.Column("redeemed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("attempt", sa.Text(), nullable=True),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("revoked_by", sa.Uuid(), nullable=True),
        sa.Column("reported_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("succeeded", sa.Boolean(), nullable=True),
        sa.Column("text", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "(redeemed_at IS NULL) != (revoked_at IS NULL)", name=op.f("grants_spent_or_revoked")
        ),
        sa.CheckConstraint("reported_at IS NULL OR redeemed_at IS NOT NULL", name=op.f("grants_report")),
        sa.ForeignKeyConstraint(["revoked_by"], ["actors.id"], name=op.f("grants_revoked_by_fkey")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "item_id"],
            ["answers.workspace_id", "answers.item_id"],
            name=op.f("grants_workspace_id_item_id_fkey"),
        ),
        sa.PrimaryKeyConstraint("workspace_id", "item_id", name=op.f("grants_pkey")),
    )
    op.add_column("holds", sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column(
        "holds",
        sa.Column(
            "covers",
            sa.Text(),
            sa.Computed(
                "CASE scope WHEN 'PLATFORM' THEN '' WHEN 'WORKSPACE' THEN workspace_id::text"
                " WHEN 'AGENT' THEN agent_id::text ELSE agent_id::text || '/' || session END",
                persisted=True,
            ),
            nullable=False,
        ),
    )
    op.create_index(
        "holds_covering", "holds", ["covers"], unique=False, postgresql_where=sa.text("released_at IS NULL")
    )
    op.create_index(
        "holds_expiring",
        "holds",
        ["expires_at"],
        unique=False,
        postgresql_where=sa.text("expires_at IS NOT NULL AND released_at IS NULL"),
    )
    op.create_unique_constraint(op.f("holds_id_key"), "holds", ["id"])
    op.create_index(
        "holds_imposed",
        "holds",
        ["workspace_id"],
        unique=False,
        postgresql_where=sa.text("NOT for_item AND released_at IS NULL"),
    )
