"""Alembic's entry point. `meanmap.store.schema` supplies the connection, and holds the lock."""

from alembic import context

from meanmap.store.records import Record

context.configure(connection=context.config.attributes["connection"], target_metadata=Record.metadata)
with context.begin_transaction():
    context.run_migrations()
