"""What the models can do for an annotator: suggest labels, find similar posts, and point out likely mistakes."""

import math
import re
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from sterling.core import Json
from sterling.core.campaign import Campaign
from sterling.core.errors import Invalid, SterlingError, Unavailable
from sterling.core.metrics import decide
from sterling.store import answers, campaigns, gold, jobs, models, search, selection
from sterling.store.db import Row
from sterling_coordinator.context import Context
from sterling_coordinator.jobs import wait_for
from sterling_coordinator.labelling.showing import shown

SEARCH_WINDOW, SEARCH_SECONDS, SEARCH_TERMS = 50_000, 0.7, 10
SLOW = ("doubt", "curve")  # they fit many models, and picks must not wait for that
SUGGESTION_SECONDS = 3  # after that, the posts go out without


def _ask(ctx: Context, campaign_id: int, kind: str, seconds: float = 60, **payload: Any) -> Json:
    """Put a question to the worker that picks, since it has the working sample in memory."""
    with ctx.db.write() as conn:
        job = jobs.enqueue(
            conn,
            "inference.batch" if kind in SLOW else "inference.interactive",
            kind,
            {"campaign_id": campaign_id, **payload},
        )
    try:
        result = wait_for(ctx, job, seconds)
    finally:
        with ctx.db.write() as conn:
            jobs.forget(conn, job.id)
    if result is None:
        raise Unavailable("The inference service did not answer in time. Check that it is running.")
    return result


def suggestions(ctx: Context, campaign: Campaign, posts: Sequence[Row]) -> dict[int, list[str]]:
    """Label names by post key: for predictions to correct, and for training posts if the campaign asks for it."""
    if keys := [post.key for post in posts if post.purpose == "benchmark"]:
        return _predicted(ctx, campaign, keys)
    if not (campaign.options.suggestions and posts and all(post.purpose == "train" for post in posts)):
        return {}
    keys, hashes = [post.key for post in posts], [post.text_hash for post in posts]
    try:
        guesses = _ask(ctx, campaign.id, "suggest", SUGGESTION_SECONDS, keys=keys, text_hashes=hashes)["guesses"]
    except SterlingError:  # the posts are leased, and can be labelled without
        return {}
    return {key: campaign.names_of(ids) for key, ids in guesses}


def _predicted(ctx: Context, campaign: Campaign, keys: list[int]) -> dict[int, list[str]]:
    """The very labels that an export would hold."""
    with ctx.db.read() as conn:
        shards, found = models.shards_of(conn, campaign.model_id or 0), {}
    for shard in shards:
        with np.load(ctx.artifacts.path(shard.artifact)) as arrays:
            if (wanted := np.isin(stored := arrays["keys"], keys)).any():
                chosen = decide(arrays["probs"][wanted], campaign.options.multi_label)
                for key, marks in zip(stored[wanted].tolist(), chosen, strict=True):
                    found[key] = [name for name, on in zip(campaign.label_names, marks, strict=True) if on]
    return found


def doubts(ctx: Context, campaign: Campaign) -> list[Json]:
    return list(_ask(ctx, campaign.id, "doubt")["doubts"])


def curve(ctx: Context, name: str) -> Json:
    """It is drawn again once there are a tenth more labels, or the codebook has changed."""
    with ctx.db.read() as conn:
        campaign = campaigns.get(conn, name)
        step = int(math.log(1 + gold.answered_count(conn, campaign), 1.1))
    return _curve(ctx, campaign.id, (step, campaign.progress.codebook_version))


@lru_cache(maxsize=64)
def _curve(ctx: Context, campaign_id: int, _: object) -> Json:
    return _ask(ctx, campaign_id, "curve")


def find(ctx: Context, name: str, user: Row, count: int, q: str = "", like: str | None = None, after: int = 0) -> Json:
    """Posts that nobody has labelled or holds: those with every word or "quoted phrase" of `q`, or `like` one post."""
    terms = [phrase or word for phrase, word in re.findall(r'["“”]([^"“”]+)["“”]|([^\s"“”]+)', q)]
    if bool(terms) == (like is not None) or len(terms) > SEARCH_TERMS:
        raise Invalid(f"Give 1 to {SEARCH_TERMS} words to search for, or else a post to find others like.")
    with ctx.db.read() as conn:
        campaign = campaigns.get(conn, name)
        example = answers.standing(conn, campaign, user.id, [like]).get(like) if like is not None else None
    if like is None:
        return _with_terms(ctx, campaign, terms, after, count)
    if example is None or example.erased:
        raise Invalid(f"The campaign has no post with the id {like!r}.")
    keys = _ask(ctx, campaign.id, "similar", key=example.key, text_hash=example.text_hash, count=2 * count)["keys"]
    with ctx.db.read() as conn:
        return {"posts": shown(conn, campaign, search.by_key(conn, keys, campaign)[:count]), "next": None}


def _with_terms(ctx: Context, campaign: Campaign, terms: list[str], after: int, count: int) -> Json:
    """Read on through the pool for a second at most, so that a rare word costs the same in a pool of any size."""
    first, deadline = selection.first_key(campaign.pool_id), time.monotonic() + SEARCH_SECONDS
    start, found = first + after, dict[int, Row]()
    with ctx.db.read() as conn:
        while start <= campaign.last_key and len(found) < count and time.monotonic() < deadline:
            end, limit = start + SEARCH_WINDOW - 1, count - len(found)
            posts = search.containing(conn, campaign, terms, (start, end), limit)
            for post in posts:
                found.setdefault(post.text_hash, post)
            start = 1 + (posts[-1].key if len(posts) == limit else end)
        more = start <= campaign.last_key
        return {"posts": shown(conn, campaign, list(found.values())), "next": start - first if more else None}
