"""Class shares in transfer and self-training. Arrays are [posts, classes]."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit, log_expit, softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from sterling.core.metrics import Floats, Ints

RIDGE = 3.0
LEXICAL_WEIGHT = 2.0
SHARPNESS = 2.0  # a student of soft targets drifts toward the common class


def balanced_rows(targets: Floats, how: str, rng: Generator) -> Ints:
    """Rows that make the classes equal in size, by `under`- or `up`-sampling. A post counts for its rarest label."""
    if how == "none":
        return np.arange(len(targets))
    rarest = np.where(targets > 0, targets.sum(axis=0), np.inf).argmin(axis=1)
    groups = [rng.permutation(np.flatnonzero(rarest == label)) for label in np.unique(rarest)]
    size = (min if how == "under" else max)(map(len, groups))
    return np.sort(np.concatenate([np.resize(group, size) for group in groups]))


def anchored(probs: Floats, texts: list[str], multi_label: bool) -> Floats:
    """Silver targets that rank posts better than the teacher's `probs`, and keep its share of every class.

    A linear model of the teacher's scores on character n-grams finds the pool's own words for each class, and evens
    out the teacher's slips. Its ranking is blended in, and the posts then get the teacher's scores back in the new
    order, so a rare class cannot fade.
    """
    clipped = np.clip(probs, 1e-6, 1 - 1e-6)
    scores = np.log(clipped / (1 - clipped))
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), max_features=50_000, sublinear_tf=True)
    features = grams.fit_transform(texts)
    lexical = Ridge(RIDGE).fit(features, scores).predict(features)
    blend = scores / (scores.std(axis=0) + 1e-9) + LEXICAL_WEIGHT * lexical / (lexical.std(axis=0) + 1e-9)
    moved = np.take_along_axis(np.sort(scores, axis=0), blend.argsort(axis=0).argsort(axis=0), axis=0)
    if multi_label:
        targets: Floats = expit(SHARPNESS * moved)
    else:
        targets = softmax(SHARPNESS * log_expit(moved), axis=1)
    return targets
