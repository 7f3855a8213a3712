"""The people who use Sterling, and their tokens."""

import sqlalchemy as sa

from sterling.store.tables.base import created_column, id_column, metadata, owner_column

users = sa.Table(
    "users",
    metadata,
    id_column(),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("role", sa.Text, nullable=False),  # admin or annotator
    created_column(),
)

tokens = sa.Table(
    "tokens",
    metadata,
    id_column(),
    owner_column("user_id", "users"),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    created_column(),
)
