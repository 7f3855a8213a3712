"""The people who use Sterling, their campaigns, and their tokens."""

import sqlalchemy as sa

from sterling.store.tables.base import created_column, id_column, metadata, owner_column

users = sa.Table(
    "users",
    metadata,
    id_column(),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("role", sa.Text, nullable=False),  # admin or annotator; or removed, so that their answers keep a name
    created_column(),
)

members = sa.Table(
    "members",
    metadata,
    owner_column("user_id", "users", primary_key=True),
    owner_column("campaign_id", "campaigns", primary_key=True),
)

tokens = sa.Table(
    "tokens",
    metadata,
    id_column(),
    owner_column("user_id", "users"),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("kind", sa.Text, nullable=False),  # api, session (a browser's cookie) or invitation
    sa.Column("parent_id", sa.Integer, sa.ForeignKey("tokens.id", ondelete="CASCADE")),  # the token it signed in with
    sa.Column("expires_at", sa.Double),
    created_column(),
    sqlite_autoincrement=True,
)
