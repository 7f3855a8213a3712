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
    sa.Column("roster_id", sa.Integer),  # the id of the job that brought it
    sa.Column("roster_doubts", Json, nullable=False, default=[]),
    sa.Column("columns", Json, nullable=False, default=[]),  # the keys that `posts.extra` may hold, in file order
    sa.Column("counts", Json, nullable=False, default={}),  # kept up by every write, since counting takes seconds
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
    sa.Column("author_id", sa.Text),
    sa.Column("lang", sa.Text),  # as the file states it, or else as detected
    sa.Column("platform", sa.Text),  # x, bluesky or mastodon, where known
    sa.Column("accounts", sa.Text),  # ids of the accounts that the platform says are mentioned, space-separated
    sa.Column("is_retweet", sa.Boolean, nullable=False, default=False),
    sa.Column("labels", Json),  # the names in the file's own label column
    sa.Column("extra", Json),
    sa.UniqueConstraint("pool_id", "post_id"),
    sa.Index(None, "pool_id", "text_hash"),
    sa.Index(None, "key", postgresql_where=sa.text("text IS NULL"), sqlite_where=sa.text("text IS NULL")),
)

politicians = sa.Table(
    "politicians",
    metadata,
    id_column(),
    owner_column("pool_id", "pools"),
    sa.Column("roster_id", sa.Integer, nullable=False, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("party", sa.Text),  # the latest
    sa.Column("extra", Json),
    sa.Column("profile", Json, nullable=False, default={}),  # what matching needs: names, accounts, dated parties
)

mentions = sa.Table(
    "mentions",
    metadata,
    sa.Column("roster_id", sa.Integer, primary_key=True),
    sa.Column("post_key", Int64, primary_key=True),
    sa.Column("politician_id", sa.Integer, primary_key=True),
    sa.Column("method", sa.Text, primary_key=True),
    sa.Column("party", sa.Text),  # on the day of the post
    sa.Column("ambiguous", sa.Boolean, nullable=False, default=False),  # one of several who fit; counts for none
    sqlite_with_rowid=False,
)

set_aside = sa.Table(
    "set_aside",
    metadata,
    id_column(),
    owner_column("pool_id", "pools"),
    sa.Column("job_id", sa.Integer, nullable=False),
    sa.Column("file", sa.Text, nullable=False),
    sa.Column("line", Int64, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("content", sa.Text, nullable=False),
    sa.Index(None, "pool_id", "job_id"),
)

# Hashes of what was erased, so that it is refused when it comes again.
tombstones = sa.Table("tombstones", metadata, sa.Column("digest", Int64, primary_key=True, autoincrement=False))

collectors = sa.Table(
    "collectors",
    metadata,
    id_column(),
    owner_column("pool_id", "pools"),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("settings", Json, nullable=False),
    sa.Column("token", sa.Text),  # the platform's; removed when the collector stops
    sa.Column("state", sa.Text, nullable=False, default="running"),  # or stopped, finished, failed
    sa.Column("message", sa.Text),  # why it waits, or why it ended
    sa.Column("cursor", Json, nullable=False, default={}),
    sa.Column("stored", Int64, nullable=False, default=0),
    sa.Column("erased", Int64, nullable=False, default=0),
    sa.Column("spent", sa.Double, nullable=False, default=0.0),  # US dollars
    sa.Column("last_post_at", sa.Double),
    sa.Column("claim", sa.Integer, nullable=False, default=0),
    sa.Column("heartbeat_at", sa.Double, nullable=False, default=0.0),
    created_column(),
    sqlite_autoincrement=True,
)
