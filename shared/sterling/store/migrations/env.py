"""Alembic's entry point. `Database.migrate` supplies the connection and owns the transaction."""

from alembic import context

from sterling.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
