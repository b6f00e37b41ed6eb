"""Checksums that say in which fields a request with a used idempotency key differs"""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("items", sa.Column("field_checksums", sa.Text(), nullable=True))
    op.add_column("parkings", sa.Column("field_checksums", sa.Text(), nullable=True))
