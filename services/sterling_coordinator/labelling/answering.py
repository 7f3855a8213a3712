"""Handing out posts and taking answers, without ever passing the budget."""

from typing import Any

from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.core.errors import Conflict, Invalid
from sterling.store import answers, gold, queue
from sterling.store.db import Row
from sterling_coordinator.campaigns.advance import advance, changing
from sterling_coordinator.context import Context


def _room(conn: Connection, campaign: Campaign) -> int:
    spend = queue.spend(conn, campaign)
    limit = campaign.training_budget if campaign.phase == "labelling" else campaign.budget
    return max(limit - spend.spent - spend.reserved, 0)


def assign(ctx: Context, name: str, user: Row, count: int, resume: bool = False) -> dict[str, Any]:
    """Lease up to `count` posts. It never waits: with none to give just now, the list is empty."""
    with changing(ctx, name) as (conn, campaign):
        advance(ctx, conn, campaign)  # a pick may have finished since the last tick
        posts: list[Row] = []
        if campaign.state in ("labelling", "auditing"):
            posts = [*answers.held(conn, campaign, user.id)][:count] if resume else []
            posts += answers.free(conn, campaign, min(count - len(posts), _room(conn, campaign)))
            answers.lease(conn, campaign, user.id, [post.key for post in posts])
    return {"items": [{"post_id": post.post_id, "text": post.text} for post in posts], "state": campaign.state}


def annotate(ctx: Context, name: str, user: Row, annotations: list[dict[str, Any]]) -> dict[str, Any]:
    """Store all of the answers or none. Repeating one changes nothing; a different one replaces it."""
    with changing(ctx, name) as (conn, campaign):
        latest = {answer["post_id"]: answer for answer in annotations}
        posts, room, given = answers.standing(conn, campaign, user.id, list(latest)), _room(conn, campaign), []
        for post_id, answer in latest.items():
            if not (post := posts.get(post_id)):
                raise Invalid(f"The campaign has no post with the id {post_id!r}.")
            ids, confidence = campaign.ids_of(answer["labels"]), answer.get("confidence")
            if post.id is None and post.holder != user.id:
                if post.has_gold or post.holder:
                    raise Conflict(f"Post {post_id} has been answered by, or given to, somebody else.")
                if not (post.open or campaign.phase == "labelling"):
                    raise Conflict(f"The labelling has ended, and post {post_id} is not part of the audit.")
                if (room := room - 1) < 0:
                    raise Conflict(f"No budget is left for post {post_id}.")
            if (post.labels, post.confidence) != (ids, confidence):
                given.append((post, ids, confidence))
        answers.record(conn, campaign, user.id, given)
        gold.put(conn, campaign, [(post.key, post.text_hash, ids, post.purpose or "train") for post, ids, _ in given])
        spend = queue.spend(conn, campaign)
    budget = {"total": campaign.budget, "spent": spend.spent, "reserved": spend.reserved}
    return {"saved": len(given), "unchanged": len(latest) - len(given), "budget": budget, "state": campaign.state}
