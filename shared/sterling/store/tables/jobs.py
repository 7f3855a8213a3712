"""Jobs, the workers that take them, and the secrets that services share."""

import sqlalchemy as sa

from sterling.store.tables.base import Json, created_column, id_column, metadata

_running = sa.text("state = 'running'")

jobs = sa.Table(
    "jobs",
    metadata,
    id_column(),
    sa.Column("queue", sa.Text, nullable=False),  # service.lane
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("payload", Json, nullable=False),
    sa.Column("serial", sa.Text),  # jobs that share it run one at a time, in order
    sa.Column("campaign_id", sa.Integer, sa.ForeignKey("campaigns.id", ondelete="CASCADE")),
    sa.Column("state", sa.Text, nullable=False, default="queued"),
    sa.Column("claim", sa.Integer, nullable=False, default=0),
    sa.Column("failures", sa.Integer, nullable=False, default=0),  # each counts by its jobs.Setback
    sa.Column("progress", sa.Double, nullable=False, default=0.0),
    sa.Column("result", Json),
    sa.Column("error", sa.Text),
    created_column(),
    sa.Column("due_at", sa.Double, nullable=False, default=0.0),  # its place in the queue; it is not started earlier
    sa.Column("sent_at", sa.Double),
    sa.Column("started_at", sa.Double),
    sa.Column("heartbeat_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Index(None, "state", "queue"),
    sa.Index(None, "campaign_id"),
    sa.Index(None, "serial", unique=True, postgresql_where=_running, sqlite_where=_running),
    sqlite_autoincrement=True,
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("queue", sa.Text, nullable=False),
    sa.Column("seen_at", sa.Double, nullable=False),
)

secrets = sa.Table(
    "secrets",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)
