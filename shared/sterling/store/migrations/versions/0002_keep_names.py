"""The default cleaning hides the roster's names. Campaigns whose models have learnt with names keep them."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    conn, campaigns = op.get_bind(), sa.table("campaigns", sa.column("id"), sa.column("options", sa.JSON))
    for campaign in conn.execute(campaigns.select()).all():
        if campaign.options.get("cleaning", "default") == "default":
            options = campaign.options | {"cleaning": "keep-names"}
            conn.execute(campaigns.update().where(campaigns.c.id == campaign.id).values(options=options))
