"""Pools, their posts, and the politicians those mention."""

import sqlalchemy as sa

from sterling.store.tables.base import Int64, Json, created_column, id_column, metadata, owner_column

KEY_BITS = 32  # a post's key is pool_id << KEY_BITS | its number in the pool, so a pool is one range of keys

pools = sa.Table(
    "pools",
    metadata,
    id_column(),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("hidden", sa.Boolean, nullable=False, default=False),  # holds a labelled file for a campaign
    sa.Column("last_key", Int64, nullable=False, default=0),  # posts above it are still being imported
    sa.Column("roster_id", sa.Integer),
    created_column(),
    sqlite_autoincrement=True,
)

posts = sa.Table(
    "posts",
    metadata,
    sa.Column("key", Int64, primary_key=True, autoincrement=False),
    sa.Column("pool_id", sa.Integer, nullable=False),
    sa.Column("post_id", sa.Text, nullable=False),
    sa.Column("source_id", sa.Text),
    sa.Column("text", sa.Text),  # NULL once erased
    sa.Column("text_hash", Int64, nullable=False),
    sa.Column("created_at", sa.Text),  # ISO 8601 in UTC, which sorts as text
    sa.Column("author", sa.Text),
    sa.Column("lang", sa.Text),
    sa.Column("is_retweet", sa.Boolean, nullable=False, default=False),
    sa.Column("labels", Json),  # the names in the file's own label column
    sa.Column("extra", Json),
    sa.UniqueConstraint("pool_id", "post_id"),
    sa.Index(None, "pool_id", "text_hash"),
)

politicians = sa.Table(
    "politicians",
    metadata,
    id_column(),
    owner_column("pool_id", "pools"),
    sa.Column("roster_id", sa.Integer, nullable=False, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("party", sa.Text),
    sa.Column("extra", Json),
)

mentions = sa.Table(
    "mentions",
    metadata,
    sa.Column("roster_id", sa.Integer, primary_key=True),
    sa.Column("post_key", Int64, primary_key=True),
    sa.Column("politician_id", sa.Integer, primary_key=True),
    sa.Column("method", sa.Text, primary_key=True),
    sa.Column("party", sa.Text),  # on the day of the post
    sa.Column("ambiguous", sa.Boolean, nullable=False, default=False),
    sqlite_with_rowid=False,
)
