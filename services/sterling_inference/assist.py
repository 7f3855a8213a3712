"""The quick learner's help for annotators: similar posts, suggestions, doubtful labels and a learning curve."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sterling.core import metrics, quick
from sterling.core.campaign import Campaign
from sterling.core.errors import Conflict
from sterling.core.metrics import Bools, Floats, Ints
from sterling.store import campaigns, queue, texts
from sterling.worker import Handler, Job
from sterling_inference.loading import load
from sterling_inference.sample import working_sample

FOLDS = 5
LEAST_LABELS = 20  # with fewer, cross-validation says more about chance than about the labels
MOST_DOUBTS = 2000
CURVE_POINTS, CURVE_TESTS = 4, 500  # a page waits for the curve, so it uses no more folds than it needs


def _campaign(job: Job) -> Campaign:
    with job.db.read() as conn:
        return campaigns.get(conn, job.payload["campaign_id"])


def _chunks(campaign: Campaign) -> list[str]:
    return [chunk["artifact"] for chunk in campaign.progress.sample]


def _features(job: Job, campaign: Campaign, cleaned: list[str], hashes: list[int]) -> quick.Features:
    if chunks := _chunks(campaign):
        return working_sample(job, campaign, chunks).features_of(job, campaign, cleaned, hashes)
    if not campaign.progress.encoder:
        raise Conflict("The encoder is still being prepared. Try again in a minute.")
    encoder = load(job.db, job.artifacts, campaign.progress.encoder["onnx"], campaign.id)
    return quick.Features(encoder.run(cleaned), quick.word_counts(cleaned))  # picking at random embeds no sample


@dataclass(frozen=True)
class Learner:
    campaign: Campaign
    text_hashes: list[int]
    truth: Bools
    features: quick.Features  # of the labelled texts, then of any others
    label_texts: quick.Features

    def fit_and_score(self, rows: Ints) -> Floats:
        """Learn from some of the labelled texts, and score all texts."""
        part = quick.Features(self.features.embeddings[rows], self.features.words[rows])
        multi_label = self.campaign.options.multi_label
        return quick.probabilities(part, self.truth[rows], self.label_texts, self.features, multi_label)

    def cross_validated(self, share: float = 1, folds: int = FOLDS) -> tuple[Floats, Bools]:
        """Probabilities and truth for the texts in the first folds, from models of a share of the other folds."""
        fold, probs = np.arange(len(self.truth)) % FOLDS, np.zeros(self.truth.shape, np.float32)
        for held in range(folds):
            others = np.flatnonzero(fold != held)
            probs[fold == held] = self.fit_and_score(others[: round(share * len(others))])[fold == held]
        return probs[fold < folds], self.truth[fold < folds]


def _learner(job: Job, keys: list[int], least: int) -> Learner | None:
    campaign = _campaign(job)
    with job.db.read() as conn:
        labelled, others = texts.from_gold(conn, campaign), texts.of_keys(conn, campaign, keys)
    if len(labelled.texts) < least or labelled.truth.any(axis=0).sum() < 2:
        return None
    parts = [_features(job, campaign, labelled.texts, labelled.text_hashes)]
    parts += [_features(job, campaign, others, job.payload["text_hashes"])] if keys else []
    features = quick.Features(
        np.vstack([part.embeddings for part in parts]), sparse.vstack([part.words for part in parts], format="csr")
    )
    label_texts = _features(job, campaign, [label.text for label in campaign.labels], [])
    return Learner(campaign, labelled.text_hashes, labelled.truth, features, label_texts)


def _ids(campaign: Campaign, marks: Bools) -> list[int]:
    return [label for label, on in zip(campaign.label_ids, marks, strict=True) if on]


def suggest(job: Job) -> dict[str, Any]:
    keys = job.payload["keys"]
    if not (learner := _learner(job, keys, least=2)):
        return {"guesses": []}
    # A post that is due a second vote has a label already, and the guess must not give that away.
    others = np.flatnonzero(~np.isin(learner.text_hashes, job.payload["text_hashes"]))
    probs = learner.fit_and_score(others)[-len(keys) :]
    chosen = metrics.decide(probs, learner.campaign.options.multi_label)
    return {"guesses": [[key, _ids(learner.campaign, marks)] for key, marks in zip(keys, chosen, strict=True)]}


def doubt(job: Job) -> dict[str, Any]:
    """The labels that the model contradicts, from the one to which it gives the least probability."""
    if not (learner := _learner(job, [], LEAST_LABELS)):
        return {"doubts": []}
    (probs, truth), multi_label = learner.cross_validated(), learner.campaign.options.multi_label
    chosen = metrics.decide(probs, multi_label)
    support = np.where(truth, probs, 1 - probs if multi_label else 1).min(axis=1)
    rows = [row for row in support.argsort() if (chosen[row] != truth[row]).any()][:MOST_DOUBTS]
    return {
        "doubts": [
            {"text_hash": learner.text_hashes[row], "labels": _ids(learner.campaign, chosen[row])}
            | {"probability": float(support[row])}
            for row in rows
        ]
    }


def curve(job: Job) -> dict[str, Any]:
    """Every point is tested on the same posts, so the points can be compared although later picks are harder."""
    if not (learner := _learner(job, [], LEAST_LABELS)):
        return {"points": []}
    size, points = len(learner.truth), []
    for share in np.arange(1, CURVE_POINTS + 1) / CURVE_POINTS:
        probs, truth = learner.cross_validated(share, min(math.ceil(CURVE_TESTS * FOLDS / size), FOLDS))
        chosen = metrics.decide(probs, learner.campaign.options.multi_label)
        resamples = np.random.default_rng(0).integers(len(truth), size=(50, len(truth)))
        std = float(np.std([metrics.macro_f1(truth[rows], chosen[rows]) for rows in resamples]))
        labels = round(share * size * (1 - 1 / FOLDS))
        points.append({"labels": labels, "macro_f1": metrics.macro_f1(truth, chosen), "std": std})
    return {"points": points}


def similar(job: Job) -> dict[str, Any]:
    """The working sample's nearest texts that nobody has been given."""
    campaign, payload = _campaign(job), job.payload
    if not (chunks := _chunks(campaign)):
        raise Conflict("No posts have been embedded yet, so similar ones cannot be found. Search by keyword instead.")
    sample = working_sample(job, campaign, chunks)
    with job.db.read() as conn:
        cleaned, taken = texts.of_keys(conn, campaign, [payload["key"]]), queue.taken_hashes(conn, campaign)
    example = sample.features_of(job, campaign, cleaned, [payload["text_hash"]]).embeddings[0]
    order = (sample.embeddings @ -example).argsort()
    fresh = order[~np.isin(sample.text_hashes[order], [*taken, payload["text_hash"]])]
    return {"keys": sample.keys[fresh[: payload["count"]]].tolist()}


HANDLERS: dict[str, Handler] = {"suggest": suggest, "doubt": doubt, "curve": curve, "similar": similar}
