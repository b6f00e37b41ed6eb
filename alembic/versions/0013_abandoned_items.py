"""Abandoned items"""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("items", sa.Column("abandoned_at", sa.DateTime(timezone=True), nullable=True))
    op.create_index(
        "items_abandoned", "items", ["workspace_id"], postgresql_where=sa.text("abandoned_at IS NOT NULL")
    )
