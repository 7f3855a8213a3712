"""The posts that a campaign wants answered, who holds them, the answers, and the gold labels made from those.

Exact copies of a text share all of these, so they are keyed by its hash.
"""

import sqlalchemy as sa

from sterling.store.tables.base import Int64, Json, created_column, id_column, metadata, owner_column

_current = sa.text("current")

items = sa.Table(
    "items",
    metadata,
    owner_column("campaign_id", "campaigns", primary_key=True),
    sa.Column("text_hash", Int64, primary_key=True),
    sa.Column("post_key", Int64, nullable=False),  # the copy that is shown
    sa.Column("purpose", sa.Text, nullable=False),  # train, pilot, audit, check or benchmark
    sa.Column("round_id", sa.Integer),
    sa.Column("rank", sa.Integer, nullable=False),  # the lowest is handed out first
    sa.Column("handed", sa.Boolean, nullable=False, default=False),
    sa.Column("open", sa.Boolean, nullable=False, default=True),  # it still needs an answer
    sa.Index(None, "campaign_id", "open", "rank"),
    sa.Index(None, "round_id"),
)

# An expired lease stays, to tell a late answer from one that was never asked for.
leases = sa.Table(
    "leases",
    metadata,
    owner_column("campaign_id", "campaigns", primary_key=True),
    sa.Column("text_hash", Int64, primary_key=True),
    owner_column("user_id", "users", primary_key=True),
    sa.Column("expires_at", sa.Double, nullable=False),
    sa.Column("handout", sa.Boolean, nullable=False, default=False),  # it is out in a file, not on the user's screen
)

annotations = sa.Table(
    "annotations",
    metadata,
    id_column(),
    owner_column("campaign_id", "campaigns"),
    sa.Column("text_hash", Int64, nullable=False),
    sa.Column("post_key", Int64, nullable=False),
    sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id"), nullable=False),
    sa.Column("labels", Json),  # label ids as they were then; NULL for a skip
    sa.Column("kind", sa.Text, nullable=False),  # paid; or, at no cost: pilot, skip, late
    sa.Column("confidence", sa.Integer),
    sa.Column("note", sa.Text),
    sa.Column("codebook", sa.Integer, nullable=False),  # the version in force
    sa.Column("current", sa.Boolean, nullable=False, default=True),  # false once changed or withdrawn
    created_column(),
    sa.Index(None, "campaign_id", "text_hash"),
    sa.Index(None, "campaign_id", "kind", "current", "user_id"),
    sa.Index(
        None, "campaign_id", "text_hash", "user_id", unique=True, postgresql_where=_current, sqlite_where=_current
    ),
)

# An admin's decision on a text. The latest overrides its votes.
rulings = sa.Table(
    "rulings",
    metadata,
    id_column(),
    owner_column("campaign_id", "campaigns"),
    sa.Column("text_hash", Int64, nullable=False),
    sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id"), nullable=False),
    sa.Column("labels", Json, nullable=False),
    created_column(),
    sa.Index(None, "campaign_id", "text_hash"),
)

gold = sa.Table(
    "gold",
    metadata,
    id_column(),
    owner_column("campaign_id", "campaigns"),
    sa.Column("text_hash", Int64, nullable=False),
    sa.Column("post_key", Int64, nullable=False),  # the post that was answered; for `given`, in the labelled file
    sa.Column("labels", Json, nullable=False),  # label ids
    sa.Column("purpose", sa.Text, nullable=False),  # the item's, or `given` for a label from a file
    sa.UniqueConstraint("campaign_id", "text_hash"),
    sqlite_autoincrement=True,
)

# The versions that have been replaced. The one in force is in `campaigns`.
codebooks = sa.Table(
    "codebooks",
    metadata,
    owner_column("campaign_id", "campaigns", primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("labels", Json, nullable=False),
    sa.Column("change", sa.Text, nullable=False),  # what replaced it, who did that, and when
    sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id"), nullable=False),
    created_column(),
)
