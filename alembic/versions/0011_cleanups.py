"""Cleanups after archiving a workspace or revoking an agent"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "cleanups",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("hold_id", sa.Uuid(), nullable=False),
        sa.Column("agent_id", sa.Uuid(), nullable=True),
        sa.Column("delegated", sa.Boolean(), nullable=False),
        sa.Column("abandoned_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id", "agent_id"],
            ["agents.workspace_id", "agents.id"],
            name=op.f("cleanups_workspace_id_agent_id_fkey"),
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "hold_id"],
            ["holds.workspace_id", "holds.id"],
            name=op.f("cleanups_workspace_id_hold_id_fkey"),
        ),
        sa.PrimaryKeyConstraint("workspace_id", "hold_id", name=op.f("cleanups_pkey")),
    )
    op.create_index(op.f("cleanups_abandoned_at_idx"), "cleanups", ["abandoned_at"])
