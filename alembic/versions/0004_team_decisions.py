"""Team decisions"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "webhooks",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("kinds", sa.ARRAY(sa.Text()), nullable=True),
        sa.Column("secret", sa.LargeBinary(), nullable=False),
        sa.Column("created_by", sa.Uuid(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("redeliveries", sa.ARRAY(sa.Uuid()), server_default="{}", nullable=False),
        sa.Column("failures", sa.Integer(), server_default="0", nullable=False),
        sa.Column("lease", sa.Uuid(), nullable=True),
        sa.Column("held_until", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["created_by"], ["actors.id"], name=op.f("webhooks_created_by_fkey")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("webhooks_workspace_id_fkey")),
        sa.PrimaryKeyConstraint("workspace_id", "id", name=op.f("webhooks_pkey")),
        sa.UniqueConstraint("id", name=op.f("webhooks_id_key")),
    )
    op.create_table(
        "webhook_attempts",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("webhook_id", sa.Uuid(), nullable=False),
        sa.Column("number", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column("event_id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column(
            "at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.Column("status", sa.SmallInteger(), nullable=True),
        sa.Column("failure", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace_id", "webhook_id"],
            ["webhooks.workspace_id", "webhooks.id"],
            name=op.f("webhook_attempts_workspace_id_webhook_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("workspace_id", "webhook_id", "number", name=op.f("webhook_attempts_pkey")),
    )
    op.create_table(
        "escalations",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("item_id", sa.Uuid(), nullable=False),
        sa.Column("step", sa.SmallInteger(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("role_ids", sa.ARRAY(sa.Uuid()), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id", "item_id"],
            ["items.workspace_id", "items.id"],
            name=op.f("escalations_workspace_id_item_id_fkey"),
        ),
        sa.PrimaryKeyConstraint("workspace_id", "item_id", "step", name=op.f("escalations_pkey")),
    )
    op.create_index(op.f("escalations_due_at_idx"), "escalations", ["due_at"], unique=False)
    op.create_table(
        "votes",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("item_id", sa.Uuid(), nullable=False),
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column(
            "at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name=op.f("votes_person_id_fkey")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "item_id"],
            ["items.workspace_id", "items.id"],
            name=op.f("votes_workspace_id_item_id_fkey"),
        ),
        sa.PrimaryKeyConstraint("workspace_id", "item_id", "person_id", name=op.f("votes_pkey")),
    )
    op.create_index(op.f("votes_person_id_idx"), "votes", ["person_id"], unique=False)
    op.add_column("agents", sa.Column("item_cap", sa.Integer(), nullable=True))
    op.add_column("answers", sa.Column("edited_arguments", sa.Text(), nullable=True))
    op.add_column("answers", sa.Column("data", sa.Text(), nullable=True))
    op.add_column("credentials", sa.Column("delegated", sa.Boolean(), server_default="false", nullable=False))
    op.create_unique_constraint(op.f("events_id_key"), "events", ["id"])
    op.add_column(
        "items", sa.Column("approvals_required", sa.SmallInteger(), server_default="1", nullable=False)
    )
    op.add_column("items", sa.Column("requested_by", sa.Uuid(), nullable=True))
    op.add_column("items", sa.Column("editable", sa.Boolean(), server_default="false", nullable=False))
    op.add_column("items", sa.Column("schema", sa.Text(), nullable=True))
    op.create_foreign_key(op.f("items_requested_by_fkey"), "items", "people", ["requested_by"], ["id"])
    op.add_column("people", sa.Column("external_id", sa.Text(), nullable=True))
    op.add_column("people", sa.Column("disabled_at", sa.DateTime(timezone=True), nullable=True))
    op.create_unique_constraint(op.f("people_external_id_key"), "people", ["external_id"])
    op.add_column("workspaces", sa.Column("archived_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("workspaces", sa.Column("item_cap", sa.Integer(), nullable=True))
    op.create_check_constraint(op.f("items_edit"), "items", "approvals_required = 1 OR NOT editable")
