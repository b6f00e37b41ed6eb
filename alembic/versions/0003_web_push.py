"""Web push"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "push_state",
        sa.Column("id", sa.Boolean(), nullable=False),
        sa.Column("private_key", sa.LargeBinary(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.CheckConstraint("id", name=op.f("push_state_one_row")),
        sa.PrimaryKeyConstraint("id", name=op.f("push_state_pkey")),
    )
    op.create_table(
        "devices",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("credential_id", sa.Uuid(), nullable=False),
        sa.Column("endpoint", sa.Text(), nullable=False),
        sa.Column("service", sa.Text(), nullable=False),
        sa.Column("p256dh", sa.LargeBinary(), nullable=False),
        sa.Column("auth", sa.LargeBinary(), nullable=False),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("delivered_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("failed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("failure", sa.Text(), nullable=True),
        sa.Column("failures", sa.Integer(), server_default="0", nullable=False),
        sa.Column("resting_until", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["credential_id"], ["credentials.id"], name=op.f("devices_credential_id_fkey"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name=op.f("devices_person_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("devices_pkey")),
        sa.UniqueConstraint("endpoint", name=op.f("devices_endpoint_key")),
    )
    op.create_index(op.f("devices_credential_id_idx"), "devices", ["credential_id"], unique=False)
    op.create_index(op.f("devices_person_id_idx"), "devices", ["person_id"], unique=False)
    op.create_table(
        "removed_devices",
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("device_id", sa.Uuid(), nullable=False),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name=op.f("removed_devices_person_id_fkey")),
        sa.PrimaryKeyConstraint("person_id", "device_id", name=op.f("removed_devices_pkey")),
    )
    op.create_table(
        "sightings",
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("process_id", sa.Uuid(), nullable=False),
        sa.Column("seen_until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("looking_until", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name=op.f("sightings_person_id_fkey")),
        sa.PrimaryKeyConstraint("person_id", "process_id", name=op.f("sightings_pkey")),
    )
    op.create_table(
        "nudges",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("device_id", sa.Uuid(), nullable=False),
        sa.Column("is_test", sa.Boolean(), nullable=False),
        sa.Column("wanted", sa.BigInteger(), nullable=False),
        sa.Column("urgent", sa.BigInteger(), nullable=False),
        sa.Column("covered", sa.BigInteger(), nullable=False),
        sa.Column("calm_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("hurried", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("held_until", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["device_id"], ["devices.id"], name=op.f("nudges_device_id_fkey"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("nudges_workspace_id_fkey")),
        sa.PrimaryKeyConstraint("workspace_id", "device_id", "is_test", name=op.f("nudges_pkey")),
    )
    op.create_index(op.f("nudges_device_id_idx"), "nudges", ["device_id"], unique=False)
    op.create_index(
        "nudges_owed", "nudges", ["device_id"], unique=False, postgresql_where=sa.text("wanted > covered")
    )
