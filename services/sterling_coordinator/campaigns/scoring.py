"""Scoring the pool with the final model, in shards, and again for posts that arrive later."""

import math

from sterling.store import models
from sterling.store.db import Row
from sterling.store.selection import first_key
from sterling_coordinator.campaigns.step import Step

SHARD_POSTS = 8192
SHARDS_AT_ONCE = 6  # enough for several workers, and few enough that another campaign's job gets its turn


def keep_scoring(step: Step) -> bool:
    """Start the shards that are due, and say whether every post has its score."""
    campaign, scoring = step.campaign, step.campaign.progress.scoring
    assert scoring is not None
    if not scoring["todo"] and (before := scoring["snapshot"]) != campaign.snapshot:
        if before and campaign.model_id is None:
            return True  # a pool that keeps growing must not hold up the audit
        rematched = bool(before) and before[1] != campaign.snapshot[1]
        after = before[0] if before and not rematched else first_key(campaign.pool_id)
        parts = max(math.ceil((campaign.last_key - after) / SHARD_POSTS), 1)
        scoring.update(snapshot=campaign.snapshot, after=after, parts=parts, rematched=rematched, todo=[*range(parts)])
    for index in scoring["todo"][:SHARDS_AT_ONCE]:
        if not step.running("score", index=index):
            shared = {name: value for name, value in scoring.items() if name != "todo"}
            step.start("score", index=index, extend=_shard_to_extend(step, scoring["parts"]), **shared)
    return not scoring["todo"]


def _shard_to_extend(step: Step, parts: int) -> str | None:
    """A collector adds a few posts at a time, and each few should not become a shard."""
    last = models.shards_of(step.conn, step.campaign.model_id)[-1:] if step.campaign.model_id and parts == 1 else []
    return next((shard.artifact for shard in last if shard.late and shard.posts < SHARD_POSTS), None)


def took_shard(step: Step, job: Row) -> None:
    assert step.campaign.progress.scoring is not None
    step.campaign.progress.scoring["todo"].remove(job.payload["index"])
    if job.result["posts"]:
        if extended := job.payload["extend"]:
            models.drop_shard(step.conn, extended)
            step.discard(extended)
        models.add_shard(step.conn, job.payload["model_id"], late=step.campaign.model_id is not None, **job.result)
