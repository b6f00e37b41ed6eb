"""Alembic's entry point. `db/upkeep/migrations.py` gives it a connection that holds the migration lock."""

from alembic import context

from holdhub.db.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
