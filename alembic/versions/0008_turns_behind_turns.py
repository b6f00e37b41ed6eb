"""Marks on turns that wait behind other turns"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    """Stored turns start with no such mark, and get one from the first claim that finds them in its way."""
    for index in ("turns_ready", "turns_ready_by_key", "turns_ready_by_session"):
        op.drop_index(index)
    for mark in ("behind_in_session", "behind_in_key"):
        op.add_column("turns", sa.Column(mark, sa.Uuid(), nullable=True))
        op.create_index(f"turns_{mark}", "turns", [mark], postgresql_where=sa.text(f"{mark} IS NOT NULL"))
    op.execute("""
        CREATE INDEX turns_ready ON turns (agent_id, queue, parked_at, id)
        WHERE num_nonnulls(finished_at, lease_ends_at, blocked_by, behind_in_session, behind_in_key) = 0
    """)
    op.execute("""
        CREATE INDEX turns_key_line ON turns (agent_id, serial_key, hashtextextended(queue, 0), parked_at, id)
        WHERE num_nonnulls(finished_at, blocked_by, behind_in_session) = 0
    """)
    op.execute("""
        CREATE INDEX turns_session_line ON turns (
            agent_id, serial_key, hashtextextended(queue, 0), hashtextextended(session, 0), parked_at, id
        ) WHERE num_nonnulls(finished_at) = 0
    """)
