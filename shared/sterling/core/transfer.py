"""Class shares in transfer and self-training. Arrays are [posts, classes]."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit, log_expit, softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from sterling.core.calibration import log_odds
from sterling.core.metrics import Bools, Floats, Ints, lift_top

RIDGE = 3.0
GOLD_WEIGHT, GOLD_REACH = 3.0, 1.5  # beside a silver post: a gold one's weight, and the size of its score
QUICK_WEIGHT, QUICK_LABELS = 0.7, 150  # the quick learner's say beside the teacher's, half of it at so many labels
SHARPNESS = 2.0  # a student of soft targets drifts toward the common class


def balanced_rows(targets: Floats, how: str, rng: Generator) -> Ints:
    """Rows that make the classes equal in size, by `under`- or `up`-sampling. A post counts for its rarest label."""
    if how == "none":
        return np.arange(len(targets))
    rarest = np.where(targets > 0, targets.sum(axis=0), np.inf).argmin(axis=1)
    groups = [rng.permutation(np.flatnonzero(rarest == label)) for label in np.unique(rarest)]
    size = (min if how == "under" else max)(map(len, groups))
    return np.sort(np.concatenate([np.resize(group, size) for group in groups]))


def anchored(probs: Floats, texts: list[str], truth: Bools, quick: Floats | None, multi_label: bool) -> Floats:
    """Silver targets that rank posts better than the teacher's `probs`, and keep its share of every class.

    `texts` are those posts and then the gold ones, whose labels are `truth`. Two other rankings are blended with the
    teacher's: the `quick` learner's, and that of a linear model on character n-grams, which finds the pool's own words
    for each class. The posts then get the teacher's scores back in the new order, so a rare class cannot fade.
    """
    scores = log_odds(probs)
    said, size = scores > 0, np.abs(scores)
    yes, no = ((GOLD_REACH * (size * side).sum(axis=0) + 1) / (side.sum(axis=0) + 1) for side in (said, ~said))
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), max_features=50_000, sublinear_tf=True)
    features, weights = grams.fit_transform(texts), np.repeat([1, GOLD_WEIGHT], [len(probs), len(truth)])
    lexical = Ridge(RIDGE).fit(features, np.vstack([scores, np.where(truth, yes, -no)]), weights)
    blend = _standard(scores) + _standard(lexical.predict(features[: len(probs)]))
    if quick is not None:
        blend += QUICK_WEIGHT * len(truth) / (len(truth) + QUICK_LABELS) * _standard(log_odds(quick))
    moved = np.take_along_axis(np.sort(scores, axis=0), blend.argsort(axis=0).argsort(axis=0), axis=0)
    targets: Floats = expit(moved) if multi_label else softmax(SHARPNESS * log_expit(moved), axis=1)
    if multi_label and (probs.max(axis=1) >= 0.5).all():  # the teacher labels every post, and so must the student
        lift_top(targets)
    return targets


def _standard(scores: Floats) -> Floats:
    return np.asarray(scores / (scores.std(axis=0) + 1e-9))
