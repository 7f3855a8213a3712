"""Handing out posts: the pilot's, the queue's, and those due a second vote. Each lease reserves one label."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain, islice
from typing import Any

from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.core.errors import Conflict
from sterling.store import answers, leases, queue, selection
from sterling.store.db import Row
from sterling_coordinator.campaigns.advance import changing, take_in
from sterling_coordinator.context import Context
from sterling_coordinator.labelling import assist
from sterling_coordinator.labelling.showing import shown


def room(conn: Connection, campaign: Campaign) -> int:
    """Labels that are neither spent nor promised to a lease, nor, once the model is frozen, to a waiting post."""
    spend = queue.spend(conn, campaign)
    if campaign.phase == "labelling":
        return max(campaign.training_budget - spend.spent - spend.reserved, 0)
    return max(campaign.budget - spend.spent - queue.waiting(conn, campaign), 0)


def state_for(campaign: Campaign, user: Row) -> str:
    """Annotators are not told that the audit has begun: its posts must be labelled like any other."""
    return "labelling" if campaign.state == "auditing" and user.role != "admin" else campaign.state


def progress(conn: Connection, campaign: Campaign, user: Row) -> dict[str, Any]:
    """What every reply to an annotator says about the campaign."""
    own = answers.tally(conn, campaign, user.id)[user.id]
    return {
        "state": state_for(campaign, user),
        "pilot": campaign.piloting,
        "budget": {"total": campaign.budget, **asdict(queue.spend(conn, campaign))},
        "answered": own["paid"] + own["pilot"],
        "codebook_version": campaign.progress.codebook_version,
    }


def assign(ctx: Context, name: str, user: Row, count: int, resume: bool = False) -> dict[str, Any]:
    """Lease up to `count` posts. It never waits: with none to give just now, the list is empty."""
    with changing(ctx, name) as (conn, campaign):
        if campaign.state == "labelling":
            take_in(conn, campaign)  # a pick may have finished since the last tick
        posts: Sequence[Row] = []
        if campaign.state == "labelling" and campaign.piloting:
            _draw_pilot(conn, campaign)
            posts = leases.pilot_posts(conn, campaign, user.id)[:count]
        elif campaign.state in ("labelling", "auditing"):
            posts = _lease(conn, campaign, user, count, resume)
        items, reply = shown(conn, campaign, posts), progress(conn, campaign, user)
    suggested = assist.suggestions(ctx, campaign, posts)
    for item, post in zip(items, posts, strict=True):
        if post.key in suggested:
            item["suggested"] = suggested[post.key]
    return {"items": items, **reply}


def _lease(conn: Connection, campaign: Campaign, user: Row, count: int, resume: bool) -> list[Row]:
    """Second votes are offered to whoever asks, and never waited for, so nobody's absence can stall a campaign."""
    held = leases.held(conn, campaign, user.id)[:count] if resume else []
    new: list[Row] = []
    if campaign.phase == "labelling":
        count = min(count, len(held) + room(conn, campaign))
        new += leases.due_a_second_vote(conn, campaign, user.id, count - len(held))
    new += leases.free(conn, campaign, count - len(held) - len(new))
    leases.grant(conn, campaign, user.id, [post.text_hash for post in (*held, *new)])
    return [*held, *new]


def release(ctx: Context, name: str, user: Row, after: float = 0) -> None:
    with changing(ctx, name) as (conn, campaign):
        leases.end(conn, campaign, user.id, after=after)


def _draw_pilot(conn: Connection, campaign: Campaign) -> None:
    """The first picks, since those are the likeliest to show every label; then texts at random."""
    size = campaign.options.pilot
    if leases.pilot_posts(conn, campaign) or not (picked := leases.free(conn, campaign, size)):
        return
    known = queue.taken_hashes(conn, campaign) | {post.text_hash for post in picked}
    more = (post for post in selection.distinct_texts(conn, campaign) if post.text_hash not in known)
    queue.add(conn, campaign, [(post.key, post.text_hash) for post in islice(chain(picked, more), size)], "pilot")


def end_pilot(ctx: Context, name: str) -> None:
    with changing(ctx, name) as (conn, campaign):
        if not campaign.piloting:
            raise Conflict(f"The campaign {name!r} has no pilot under way.")
        queue.close(conn, campaign)
        campaign.progress.pilot_over, campaign.progress.picked = True, None  # pick afresh, by what the pilot taught
