"""The working sample: the part of the pool that is embedded, and from which posts are picked."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse
from sqlalchemy import Connection

from sterling.core import quick
from sterling.core.campaign import Campaign
from sterling.core.metrics import Floats, Ints
from sterling.store import campaigns, models, selection, texts
from sterling.store.artifacts import key_for
from sterling.worker import Job
from sterling_inference.loading import load
from sterling_inference.runtime import Model

STEP = 2048  # texts between two reports of progress


def run_with_progress(job: Job, model: Model, cleaned: list[str], *, rough: bool = False) -> Floats:
    parts = []
    for start in range(0, len(cleaned), STEP):
        job.progress(start / len(cleaned))
        parts.append(model.run(cleaned[start : start + STEP], rough=rough))
    return np.vstack(parts) if parts else np.zeros((0, len(model.labels or ())), np.float32)


def column(job: Job, chunks: list[str], name: str) -> Ints:
    """`keys` or `text_hashes` of the sample."""
    parts = [np.zeros(0, np.int64)]
    for chunk in chunks:
        with np.load(job.artifacts.path(chunk)) as arrays:
            parts.append(arrays[name])
    return np.concatenate(parts)


def embed(job: Job) -> dict[str, Any]:
    """Add a chunk. Its name comes from its posts, so other campaigns on the pool find it done."""
    known = set(column(job, job.payload["sample"], "text_hashes").tolist())
    with job.db.read() as conn:
        campaign = campaigns.get(conn, job.row.campaign_id)
        fresh = (post for post in selection.distinct_texts(conn, campaign) if post.text_hash not in known)
        posts = list(islice(fresh, job.payload["count"]))
        cleaned = texts.cleaned(conn, campaign, (post.text for post in posts))
    assert campaign.progress.encoder is not None
    encoder = campaign.progress.encoder["onnx"]
    keys, hashes = [post.key for post in posts], [post.text_hash for post in posts]
    key = key_for(f"pools/{campaign.pool_id}", encoder, keys, cleaned)
    if posts and not job.artifacts.exists(key):
        embeddings = run_with_progress(job, load(job.db, job.artifacts, encoder, campaign.id), cleaned)
        with job.artifacts.create(key) as path:
            models.save_arrays(path, keys=keys, text_hashes=hashes, embeddings=embeddings.astype(np.float16))
    return {"artifact": key, "posts": len(posts)}


@dataclass
class Sample:
    """Held in memory between picks, and extended as chunks arrive."""

    chunks: list[str]
    keys: Ints
    text_hashes: Ints
    embeddings: Floats
    outside: dict[str, Floats]  # embeddings of other texts: label names, and gold posts that were not picked
    counted: quick.Features | None  # of the first so many texts. Only picking needs their words, which take a while

    def features(self, conn: Connection, campaign: Campaign) -> quick.Features:
        words = [self.counted.words] if self.counted else []
        if new := self.keys[words[0].shape[0] if words else 0 :].tolist():
            words.append(quick.word_counts(texts.of_keys(conn, campaign, new)))
            self.counted = quick.Features(self.embeddings, sparse.vstack(words, format="csr"))
        assert self.counted is not None
        return self.counted

    def features_of(self, job: Job, campaign: Campaign, cleaned: list[str], hashes: list[int]) -> quick.Features:
        row_of = dict(zip(self.text_hashes.tolist(), range(len(self.keys)), strict=True)) if hashes else {}
        rows = [row_of.get(text_hash) for text_hash in hashes] or [None] * len(cleaned)
        if new := sorted({text for text, row in zip(cleaned, rows, strict=True) if row is None} - self.outside.keys()):
            assert campaign.progress.encoder is not None
            encoder = load(job.db, job.artifacts, campaign.progress.encoder["onnx"], campaign.id)
            self.outside.update(zip(new, encoder.run(new), strict=True))
        embeddings = np.empty((len(cleaned), self.embeddings.shape[1]), np.float32)
        for i, (text, row) in enumerate(zip(cleaned, rows, strict=True)):
            embeddings[i] = self.outside[text] if row is None else self.embeddings[row]
        return quick.Features(embeddings, quick.word_counts(cleaned))


_recent: dict[int, Sample] = {}  # by campaign, least recently used first
CAMPAIGNS_IN_MEMORY = 3


def working_sample(job: Job, campaign: Campaign, chunks: list[str]) -> Sample:
    held = _recent.pop(campaign.id, None)
    if held is None or held.chunks != chunks:
        kept = held if held and held.chunks == chunks[: len(held.chunks)] else None
        new = (models.load_arrays(job.artifacts, chunk) for chunk in chunks[len(kept.chunks) if kept else 0 :])
        parts = [*([kept.embeddings] if kept else []), *(arrays["embeddings"] for arrays in new)]
        keys, hashes = column(job, chunks, "keys"), column(job, chunks, "text_hashes")
        earlier = (kept.outside, kept.counted) if kept else ({}, None)
        held = Sample(chunks, keys, hashes, np.vstack(parts, dtype=np.float32), *earlier)
    _recent[campaign.id] = held
    if len(_recent) > CAMPAIGNS_IN_MEMORY:
        del _recent[next(iter(_recent))]
    return held
