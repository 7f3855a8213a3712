"""Deleting a pool."""

from sterling.core import Json
from sterling.core.errors import Conflict
from sterling.store import campaigns, gold, jobs, pools
from sterling.store.selection import pool_named
from sterling_coordinator.context import Context
from sterling_coordinator.jobs import describe


def delete_pool(ctx: Context, name: str, confirm: str | None) -> Json:
    """The pool and its campaigns vanish at once. The job that is returned removes the posts."""
    with ctx.db.write() as conn:
        pool = pool_named(conn, name)
        if pool.hidden:
            raise Conflict("This is a labelled file. It is removed a day after the last campaign that uses it.")
        its = [campaigns.get(conn, each.id, lock=True) for each in campaigns.every(conn) if each.pool_id == pool.id]
        if its and confirm != name:
            labels = sum(len(gold.every(conn, campaign)) for campaign in its)
            raise Conflict(
                f"The pool's campaigns ({', '.join(campaign.name for campaign in its)}) hold {labels} gold labels. "
                "To delete them too, confirm with the pool's name."
            )
        for campaign in its:
            campaigns.delete(conn, campaign)
        jobs.enqueue(conn, "inference.batch", "discard", {"artifacts": [f"pools/{pool.id}", *(c.folder for c in its)]})
        return describe(conn, pools.retire(conn, pool.id))
