"""Alembic runs this inside the transaction that `Store` has opened."""

from alembic import context

from harness.store.models import Base

context.configure(context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
