"""The queue, people, roles and agents"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "actors",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.CheckConstraint("kind IN ('PERSON', 'AGENT', 'HUB')", name=op.f("actors_kind")),
        sa.PrimaryKeyConstraint("id", name=op.f("actors_pkey")),
    )
    op.create_table(
        "throttles",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("used", sa.Integer(), nullable=False),
        sa.Column("ends_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("throttles_pkey")),
    )
    op.create_index(op.f("throttles_ends_at_idx"), "throttles", ["ends_at"], unique=False)
    op.create_table(
        "workspaces",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("workspaces_pkey")),
        sa.UniqueConstraint("slug", name=op.f("workspaces_slug_key")),
    )
    op.create_table(
        "agents",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("name_key", sa.Text(), nullable=False),
        sa.Column("created_by", sa.Uuid(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["created_by"], ["actors.id"], name=op.f("agents_created_by_fkey")),
        sa.ForeignKeyConstraint(["id"], ["actors.id"], name=op.f("agents_id_fkey")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("agents_workspace_id_fkey")),
        sa.PrimaryKeyConstraint("workspace_id", "id", name=op.f("agents_pkey")),
        sa.UniqueConstraint("id", name=op.f("agents_id_key")),
    )
    op.create_index(
        "agents_name",
        "agents",
        ["workspace_id", "name_key"],
        unique=True,
        postgresql_where=sa.text("revoked_at IS NULL"),
    )
    op.create_table(
        "credentials",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("actor_id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("secret_hash", sa.LargeBinary(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("created_by", sa.Uuid(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint("kind IN ('COOKIE', 'TOKEN')", name=op.f("credentials_kind")),
        sa.ForeignKeyConstraint(["actor_id"], ["actors.id"], name=op.f("credentials_actor_id_fkey")),
        sa.ForeignKeyConstraint(["created_by"], ["actors.id"], name=op.f("credentials_created_by_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("credentials_pkey")),
        sa.UniqueConstraint("secret_hash", name=op.f("credentials_secret_hash_key")),
    )
    op.create_index(op.f("credentials_actor_id_idx"), "credentials", ["actor_id"], unique=False)
    op.create_table(
        "invitations",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("code_hash", sa.LargeBinary(), nullable=False),
        sa.Column("created_by", sa.Uuid(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["created_by"], ["actors.id"], name=op.f("invitations_created_by_fkey")),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("invitations_workspace_id_fkey")
        ),
        sa.PrimaryKeyConstraint("workspace_id", "id", name=op.f("invitations_pkey")),
        sa.UniqueConstraint("code_hash", name=op.f("invitations_code_hash_key")),
    )
    op.create_table(
        "people",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("email", sa.Text(), nullable=True),
        sa.Column("email_key", sa.Text(), nullable=True),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(["id"], ["actors.id"], name=op.f("people_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("people_pkey")),
        sa.UniqueConstraint("email_key", name=op.f("people_email_key_key")),
    )
    op.create_table(
        "roles",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("name_key", sa.Text(), nullable=False),
        sa.Column("authorities", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("is_default", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("roles_workspace_id_fkey")),
        sa.PrimaryKeyConstraint("workspace_id", "id", name=op.f("roles_pkey")),
        sa.UniqueConstraint("workspace_id", "name_key", name=op.f("roles_workspace_id_name_key_key")),
    )
    op.create_index(
        "roles_one_default", "roles", ["workspace_id"], unique=True, postgresql_where=sa.text("is_default")
    )
    op.create_table(
        "holds",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("strength", sa.Text(), nullable=False),
        sa.Column("agent_id", sa.Uuid(), nullable=True),
        sa.Column("session", sa.Text(), nullable=True),
        sa.Column("for_item", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("held_by", sa.Uuid(), nullable=False),
        sa.Column(
            "taken_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("released_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("released_by", sa.Uuid(), nullable=True),
        sa.Column("release_text", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "(agent_id IS NOT NULL) = (scope IN ('AGENT', 'SESSION'))", name=op.f("holds_agent")
        ),
        sa.CheckConstraint("(session IS NOT NULL) = (scope = 'SESSION')", name=op.f("holds_session")),
        sa.CheckConstraint(
            "NOT for_item OR (scope = 'SESSION' AND strength = 'SUSPENDED')", name=op.f("holds_item")
        ),
        sa.CheckConstraint(
            "scope IN ('PLATFORM', 'WORKSPACE', 'AGENT', 'SESSION')", name=op.f("holds_scope")
        ),
        sa.CheckConstraint("strength IN ('SUSPENDED', 'STOPPED')", name=op.f("holds_strength")),
        sa.CheckConstraint("(released_at IS NULL) = (released_by IS NULL)", name=op.f("holds_release")),
        sa.ForeignKeyConstraint(["held_by"], ["actors.id"], name=op.f("holds_held_by_fkey")),
        sa.ForeignKeyConstraint(["released_by"], ["actors.id"], name=op.f("holds_released_by_fkey")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "agent_id"],
            ["agents.workspace_id", "agents.id"],
            name=op.f("holds_workspace_id_agent_id_fkey"),
        ),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("holds_workspace_id_fkey")),
        sa.PrimaryKeyConstraint("workspace_id", "id", name=op.f("holds_pkey")),
    )
    op.create_index(
        "holds_open_items",
        "holds",
        ["workspace_id", "agent_id", "session"],
        unique=False,
        postgresql_where=sa.text("for_item AND released_at IS NULL"),
    )
    op.create_index(
        "holds_settled_items",
        "holds",
        ["workspace_id", "released_at"],
        unique=False,
        postgresql_where=sa.text("for_item AND released_at IS NOT NULL"),
    )
    op.create_table(
        "invitation_roles",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("invitation_id", sa.Uuid(), nullable=False),
        sa.Column("role_id", sa.Uuid(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id", "invitation_id"],
            ["invitations.workspace_id", "invitations.id"],
            name=op.f("invitation_roles_workspace_id_invitation_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "role_id"],
            ["roles.workspace_id", "roles.id"],
            name=op.f("invitation_roles_workspace_id_role_id_fkey"),
        ),
        sa.PrimaryKeyConstraint(
            "workspace_id", "invitation_id", "role_id", name=op.f("invitation_roles_pkey")
        ),
    )
    op.create_table(
        "memberships",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("role_id", sa.Uuid(), nullable=False),
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name=op.f("memberships_person_id_fkey")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "role_id"],
            ["roles.workspace_id", "roles.id"],
            name=op.f("memberships_workspace_id_role_id_fkey"),
        ),
        sa.PrimaryKeyConstraint("workspace_id", "role_id", "person_id", name=op.f("memberships_pkey")),
    )
    op.create_index(
        op.f("memberships_person_id_workspace_id_role_id_idx"),
        "memberships",
        ["person_id", "workspace_id", "role_id"],
        unique=False,
    )
    op.create_table(
        "items",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("hold_id", sa.Uuid(), nullable=False),
        sa.Column("agent_id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("priority", sa.SmallInteger(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=True),
        sa.Column("tool", sa.Text(), nullable=True),
        sa.Column("arguments", sa.Text(), nullable=True),
        sa.Column("metadata", sa.Text(), nullable=True),
        sa.Column("options", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("fingerprint", sa.LargeBinary(), nullable=True),
        sa.CheckConstraint("kind IN ('APPROVAL', 'QUESTION')", name=op.f("items_kind")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "agent_id"],
            ["agents.workspace_id", "agents.id"],
            name=op.f("items_workspace_id_agent_id_fkey"),
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "hold_id"],
            ["holds.workspace_id", "holds.id"],
            name=op.f("items_workspace_id_hold_id_fkey"),
        ),
        sa.PrimaryKeyConstraint("workspace_id", "id", name=op.f("items_pkey")),
        sa.UniqueConstraint("hold_id", name=op.f("items_hold_id_key")),
        sa.UniqueConstraint("id", name=op.f("items_id_key")),
    )
    op.create_index(
        "items_idempotency",
        "items",
        ["agent_id", "idempotency_key"],
        unique=True,
        postgresql_where=sa.text("idempotency_key IS NOT NULL"),
    )
    op.create_table(
        "answers",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("item_id", sa.Uuid(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("option", sa.Text(), nullable=True),
        sa.CheckConstraint("outcome IN ('APPROVED', 'DENIED', 'REPLIED')", name=op.f("answers_outcome")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "item_id"],
            ["items.workspace_id", "items.id"],
            name=op.f("answers_workspace_id_item_id_fkey"),
        ),
        sa.PrimaryKeyConstraint("workspace_id", "item_id", name=op.f("answers_pkey")),
    )
    op.create_table(
        "targets",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("item_id", sa.Uuid(), nullable=False),
        sa.Column("role_id", sa.Uuid(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id", "item_id"],
            ["items.workspace_id", "items.id"],
            name=op.f("targets_workspace_id_item_id_fkey"),
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "role_id"],
            ["roles.workspace_id", "roles.id"],
            name=op.f("targets_workspace_id_role_id_fkey"),
        ),
        sa.PrimaryKeyConstraint("workspace_id", "item_id", "role_id", name=op.f("targets_pkey")),
    )
