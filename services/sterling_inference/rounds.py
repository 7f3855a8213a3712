"""The job that picks a campaign's next posts."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np
from numpy.random import Generator
from sqlalchemy import Connection

from sterling.core import quick
from sterling.core.campaign import Campaign
from sterling.core.schedule import Schedule
from sterling.store import campaigns, gold, models, queue, search, selection, texts
from sterling.store.db import Row
from sterling.worker import Job
from sterling_inference import picking
from sterling_inference.sample import working_sample

KEYWORD_POSTS = 50_000  # searched for keywords, so that the first pick is as quick in any pool
SCREENED = 500  # texts among which the first picks are made


def pick(job: Job) -> dict[str, Any]:
    with job.db.read() as conn:
        campaign = campaigns.get(conn, job.row.campaign_id)
        labels, taken = gold.answered_count(conn, campaign), queue.taken_hashes(conn, campaign)
        rng = np.random.default_rng([campaign.options.seed, len(taken)])
        choose = _by_model if job.payload["sample"] else _without_model
        return {"labels": labels, **choose(job, conn, campaign, taken, rng)}


def _without_model(job: Job, conn: Connection, campaign: Campaign, taken: set[int], rng: Generator) -> dict[str, Any]:
    """Texts at random. Unless that is the campaign's strategy, those with a label's keywords come first."""
    count, schedule = job.payload["count"], Schedule(campaign.options, campaign.training_budget)
    words = [word for label in campaign.labels for word in label.keywords[:10]]
    keys = (first := selection.first_key(campaign.pool_id)), first + KEYWORD_POSTS
    hits = [search.containing(conn, campaign, [word], keys, count, free=False) for word in words if schedule.steered]
    start = int(np.random.default_rng(campaign.options.seed).integers(-(2**63), 2**63))
    posts = chain(filter(None, chain(*zip_longest(*hits))), selection.distinct_texts(conn, campaign, start))
    fresh: Iterator[Row]
    if schedule.steered:
        some = list(islice(posts, max(SCREENED, 2 * (count + len(taken)))))
        counted = quick.word_counts(texts.cleaned(conn, campaign, (post.text for post in some)))
        fresh = (some[row] for row in picking.screened(counted, np.array([post.text_hash in taken for post in some])))
    else:
        fresh = _new_wording(posts, taken)
    picks = [[post.key, post.text_hash] for post in islice(fresh, count)]
    return {"picks": picks, "strategy": "keywords" if any(hits) else "random", "learner": "none"}


def _new_wording(posts: Iterable[Row], taken: set[int]) -> Iterator[Row]:
    """In a random sample, two posts count as near-duplicates when they differ only in links, handles and signs.

    The order of `posts` is the same in every round, so those taken earlier are met again before their like.
    """
    seen: set[tuple[str, ...]] = set()
    for post in posts:
        words = tuple(re.findall(r"\w+", re.sub(r"^rt\b|@\w+|https?://\S+", "", post.text.casefold()))) or (post.text,)
        if words not in seen and post.text_hash not in taken:
            yield post
        seen.add(words)


def _by_model(job: Job, conn: Connection, campaign: Campaign, taken: set[int], rng: Generator) -> dict[str, Any]:
    schedule = Schedule(campaign.options, campaign.training_budget)
    sample, labelled = working_sample(job, campaign, job.payload["sample"]), texts.from_gold(conn, campaign)
    scores = job.payload["scores"]
    evidence = picking.Evidence(
        sample=sample.features(conn, campaign),
        taken=np.isin(sample.text_hashes, list(taken)),
        labelled=sample.features_of(job, campaign, labelled.texts, labelled.text_hashes),
        truth=labelled.truth,
        label_texts=sample.features_of(job, campaign, [label.text for label in campaign.labels], []),
        deep=models.load_arrays(job.artifacts, scores)["probs"][: len(sample.keys)] if scores else None,
        multi_label=campaign.options.multi_label,
        deep_only=not schedule.continuous,
    )
    while True:  # a post may have been erased, or deselected by a new roster, since it was embedded
        rows, learner = picking.pick(evidence, schedule.strategy, job.payload["count"], rng)
        present = selection.still_selected(conn, campaign, sample.keys[rows].tolist())
        if not (gone := [row for row in rows if sample.keys[row] not in present]):
            break
        evidence.taken[gone] = True
    picks = np.column_stack([sample.keys[rows], sample.text_hashes[rows]]).tolist()
    return {"picks": picks, "strategy": schedule.strategy, "learner": learner}
