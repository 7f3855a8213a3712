"""The random draws that judge a frozen model."""

import sqlalchemy as sa

from sterling.store.tables.base import Json, created_column, id_column, metadata, owner_column

draws = sa.Table(
    "draws",
    metadata,
    id_column(),
    owner_column("model_id", "models"),
    sa.Column("purpose", sa.Text, nullable=False),  # audit (the first, then top-ups), check or benchmark
    sa.Column("artifact", sa.Text, nullable=False),  # every post's key and stratum, and the keys drawn
    sa.Column("texts", sa.Integer, nullable=False),  # how many it put in the queue
    sa.Column("detail", Json, nullable=False),  # a top-up's group, or a check's label
    created_column(),
    sa.Index(None, "model_id"),
)
