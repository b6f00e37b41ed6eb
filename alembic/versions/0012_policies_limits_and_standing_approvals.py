"""Policies, limits and standing approvals"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "policies",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("version", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("rules", sa.Text(), nullable=False),
        sa.Column("role_ids", JSONB(), nullable=False),
        sa.Column("saved_by", sa.Uuid(), nullable=False),
        sa.Column(
            "saved_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(["saved_by"], ["actors.id"], name=op.f("policies_saved_by_fkey")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("policies_workspace_id_fkey")),
        sa.PrimaryKeyConstraint("workspace_id", "version", name=op.f("policies_pkey")),
        sa.UniqueConstraint("id", name=op.f("policies_id_key")),
    )
    op.create_table(
        "rule_uses",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("rule_key", sa.Text(), nullable=False),
        sa.Column("holder_id", sa.Uuid(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("calls_before", sa.BigInteger(), nullable=False),
        sa.Column("calls_after", sa.BigInteger(), nullable=False),
        sa.Column("amount_before", sa.Numeric(), nullable=False),
        sa.Column("amount_after", sa.Numeric(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("rule_uses_workspace_id_fkey")
        ),
        sa.PrimaryKeyConstraint("workspace_id", "rule_key", "holder_id", "at", name=op.f("rule_uses_pkey")),
    )
    op.create_table(
        "standing_approvals",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("item_id", sa.Uuid(), nullable=False),
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("role_ids", sa.ARRAY(sa.Uuid()), nullable=False),
        sa.Column("agent_id", sa.Uuid(), nullable=False),
        sa.Column("tool", sa.Text(), nullable=False),
        sa.Column("session", sa.Text(), nullable=True),
        sa.Column("rule_name", sa.Text(), nullable=True),
        sa.Column("same_arguments", sa.ARRAY(sa.Text()), nullable=True),
        sa.Column("arguments", sa.Text(), nullable=True),
        sa.Column("coverage", sa.LargeBinary(), nullable=False),
        sa.Column(
            "given_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("uses_left", sa.Integer(), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint("uses_left >= 0", name=op.f("standing_approvals_uses")),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name=op.f("standing_approvals_person_id_fkey")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "agent_id"],
            ["agents.workspace_id", "agents.id"],
            name=op.f("standing_approvals_workspace_id_agent_id_fkey"),
        ),
        sa.PrimaryKeyConstraint("workspace_id", "id", name=op.f("standing_approvals_pkey")),
        sa.UniqueConstraint("id", name=op.f("standing_approvals_id_key")),
        sa.UniqueConstraint("item_id", name=op.f("standing_approvals_item_id_key")),
    )
    op.create_index(
        op.f("standing_approvals_workspace_id_expires_at_idx"),
        "standing_approvals",
        ["workspace_id", "expires_at"],
        unique=False,
    )
    op.add_column("items", sa.Column("rule_name", sa.Text(), nullable=True))
    op.add_column("items", sa.Column("rule_effect", sa.Text(), nullable=True))
    op.add_column("items", sa.Column("policy_version", sa.Integer(), nullable=True))
    op.add_column("items", sa.Column("standing_id", sa.Uuid(), nullable=True))
    op.add_column("items", sa.Column("automatic_at", sa.DateTime(timezone=True), nullable=True))
    op.create_index(
        "items_automatic",
        "items",
        ["workspace_id", "automatic_at"],
        unique=False,
        postgresql_include=["tool"],
        postgresql_where=sa.text("automatic_at IS NOT NULL"),
    )
    op.create_check_constraint(op.f("items_rule_effect"), "items", "rule_effect IN ('ALLOW', 'ASK', 'DENY')")
    op.drop_constraint(op.f("events_audience"), "events")
    op.create_check_constraint(
        op.f("events_audience"),
        "events",
        "audience IN ('ITEM', 'ROLES', 'MANAGERS', 'MEMBERS', 'WORKSPACE', 'EVERYONE', 'SUBJECT', "
        "'AUDIT_ONLY')",
    )
