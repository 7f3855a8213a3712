"""The inference service's jobs."""

from typing import Any

import numpy as np

from sterling.core import metrics, stopping
from sterling.core.campaign import Campaign
from sterling.store import campaigns, models, selection, texts
from sterling.store.db import Row
from sterling.worker import Handler, Job
from sterling_inference import assist, rounds, sample
from sterling_inference.loading import load
from sterling_inference.sample import run_with_progress


def _subject(job: Job) -> tuple[Campaign, Row]:
    with job.db.read() as conn:
        return campaigns.get(conn, job.row.campaign_id), models.get(conn, job.payload["model_id"])


def _probabilities(job: Job, model: Row, cleaned: list[str], *, rough: bool = False) -> metrics.Floats:
    """Each distinct text is run once."""
    row_of = {text: row for row, text in enumerate(dict.fromkeys(cleaned))}
    loaded = load(job.db, job.artifacts, model.onnx, model.campaign_id)
    probs = run_with_progress(job, loaded, list(row_of), rough=rough)
    return probs[[row_of[text] for text in cleaned]]


def _store(job: Job, campaign: Campaign, name: str, **arrays: Any) -> str:
    with job.artifacts.create(key := f"{campaign.folder}/{job.row.id}-{job.row.claim}-{name}") as path:
        models.save_arrays(path, **arrays)
    return key


def evaluate(job: Job) -> dict[str, Any]:
    """Score a new model on the dev and test files, and on the working sample if it is to pick."""
    campaign, model = _subject(job)
    found: dict[str, Any] = {}
    if model.label_ids != campaign.label_ids:  # the labels changed while it trained
        return {"metrics": found}
    multi_label = campaign.options.multi_label
    for role in ("dev", "test"):
        if file := getattr(campaign.options, role):
            with job.db.read() as conn:
                posts = texts.from_file(conn, campaign, file)
            predicted = metrics.decide(_probabilities(job, model, posts.texts), multi_label)
            found[role] = metrics.summary(posts.truth, predicted, campaign.label_names)
            if role == "test":
                found["test_outcome"] = _store(job, campaign, "test", truth=posts.truth, predicted=predicted)
    if not (chunks := job.payload["sample"]):
        return {"metrics": found}

    with job.db.read() as conn:
        cleaned = texts.of_keys(conn, campaign, sample.column(job, chunks, "keys").tolist())
    probs = _probabilities(job, model, cleaned, rough=True)
    if previous := job.payload["previous"]:
        before = models.load_arrays(job.artifacts, previous)["probs"][: len(probs)]
        labels = (metrics.decide(part, multi_label) for part in (before, probs[: len(before)]))
        found["kappa"] = stopping.stability(*labels)
    hashes = sample.column(job, chunks, "text_hashes")
    return {"metrics": found, "scores": _store(job, campaign, "sample", text_hashes=hashes, probs=probs)}


def score(job: Job) -> dict[str, Any]:
    """One shard of silver labels."""
    (campaign, model), payload = _subject(job), job.payload
    campaign.last_key = payload["snapshot"][0]
    with job.db.read() as conn:
        posts = selection.part(conn, campaign, payload["after"], payload["index"], payload["parts"])
        if payload["rematched"]:
            scored = models.pool_scores(job.artifacts, model, models.shards_of(conn, model.id)).keys
            done = np.isin([post.key for post in posts], scored)
            posts = [post for post, skip in zip(posts, done, strict=True) if not skip]
        cleaned = texts.cleaned(conn, campaign, (post.text for post in posts))
    if not posts:
        return {"posts": 0}
    arrays = {
        "keys": np.array([post.key for post in posts]),
        "text_hashes": np.array([post.text_hash for post in posts]),
        "probs": _probabilities(job, model, cleaned),
    }
    if payload["extend"]:
        earlier = models.load_arrays(job.artifacts, payload["extend"])
        arrays = {name: np.concatenate([earlier[name], values]) for name, values in arrays.items()}
    return {"artifact": _store(job, campaign, "shard", **arrays), "posts": len(arrays["keys"])}


def discard(job: Job) -> dict[str, Any]:
    for key in job.payload["artifacts"]:
        job.artifacts.delete(key)
    return {}


HANDLERS: dict[str, Handler] = {
    "pick": rounds.pick,
    "embed": sample.embed,
    "evaluate": evaluate,
    "score": score,
    "discard": discard,
    **assist.HANDLERS,
}
