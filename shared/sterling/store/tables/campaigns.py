"""Campaigns, their rounds and their models."""

import sqlalchemy as sa

from sterling.store.tables.base import Json, created_column, id_column, metadata, owner_column

campaigns = sa.Table(
    "campaigns",
    metadata,
    id_column(),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("pool_id", sa.Integer, sa.ForeignKey("pools.id"), nullable=False),
    sa.Column("labels", Json, nullable=False),
    sa.Column("budget", sa.Integer, nullable=False),
    sa.Column("options", Json, nullable=False),
    sa.Column("phase", sa.Text, nullable=False, default="labelling"),
    sa.Column("paused", sa.Boolean, nullable=False, default=False),
    sa.Column("error", sa.Text),
    sa.Column("model_id", sa.Integer),  # the frozen model, once the pool is scored
    sa.Column("revision", sa.Integer, nullable=False, default=0),  # counts changes to gold labels and the codebook
    sa.Column("progress", Json, nullable=False),
    created_column(),
    sqlite_autoincrement=True,
)

rounds = sa.Table(
    "rounds",
    metadata,
    id_column(),
    owner_column("campaign_id", "campaigns"),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("strategy", sa.Text, nullable=False),
    sa.Column("learner", sa.Text, nullable=False),  # what ranked the posts
    sa.Column("model_id", sa.Integer),
    sa.Column("labels", sa.Integer, nullable=False),  # how many it had learnt from when the round began
    sa.Column("pick_seconds", sa.Double, nullable=False),
    created_column(),
    sa.UniqueConstraint("campaign_id", "number"),
)

models = sa.Table(
    "models",
    metadata,
    id_column(),
    owner_column("campaign_id", "campaigns"),
    sa.Column("labels", sa.Integer, nullable=False),  # trained on the campaign's first so many answered texts
    sa.Column("label_ids", Json, nullable=False),  # its classes, in column order
    sa.Column("picks", sa.Boolean, nullable=False),  # it helps to pick posts
    sa.Column("finished", sa.Boolean, nullable=False),  # trained as a final model is, self-training included
    sa.Column("final", sa.Boolean, nullable=False),
    sa.Column("weights", sa.Text),  # artifact; like the next two, NULL once cleaned up
    sa.Column("onnx", sa.Text),  # artifact
    sa.Column("scores", sa.Text),  # artifact: probabilities on the working sample
    sa.Column("training", Json, nullable=False),  # the trainer's record: device, recipe, timings
    sa.Column("metrics", Json),  # NULL until the model has been evaluated
    created_column(),
    sa.Index(None, "campaign_id"),
    sqlite_autoincrement=True,
)

shards = sa.Table(
    "shards",
    metadata,
    id_column(),
    owner_column("model_id", "models"),
    sa.Column("artifact", sa.Text, nullable=False),
    sa.Column("posts", sa.Integer, nullable=False),
    sa.Column("late", sa.Boolean, nullable=False),  # scored after the audit was drawn, so outside it
    sa.Index(None, "model_id"),
)
