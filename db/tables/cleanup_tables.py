"""What is still to be done after archiving a workspace or revoking an agent."""

from sqlalchemy import Boolean, Column, DateTime, Table, Uuid

from holdhub.db.tables.columns import in_workspace, key, metadata, required

# A row lasts until the work is done. Its hold is the stop that was taken, which says by whom and why.
cleanups = Table(
    "cleanups",
    metadata,
    key("workspace_id"),
    key("hold_id"),
    Column("agent_id", Uuid),  # Null for a whole workspace.
    required("delegated", Boolean),
    required("abandoned_at", DateTime(timezone=True), index=True),  # Unless a further batch has begun.
    in_workspace("hold_id", "holds"),
    in_workspace("agent_id", "agents"),
)
