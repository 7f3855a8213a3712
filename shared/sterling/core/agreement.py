"""How well annotators agree: Krippendorff's alpha and Cohen's kappa, with 95% intervals."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from sterling.core.metrics import Floats

DRAWS = 1000
Unit = tuple[Hashable, ...]  # one post's answers, in a fixed order of annotators
Votes = Mapping[str, frozenset[str]]  # one post's labels, by annotator


def measure(units: Iterable[Unit]) -> dict[str, Any]:
    """Both coefficients for nominal answers. With more than two annotators, kappa pools all pairs of answers.

    The interval is a Bayesian bootstrap over posts, with two made-up posts of chance agreement spread over the
    categories. For two categories that is Jeffreys' prior. Without it, ten posts in agreement would give [1, 1].
    """
    patterns = Counter(unit for unit in units if len(unit) > 1)
    categories = list(dict.fromkeys(answer for unit in patterns for answer in unit))
    found: dict[str, Any] = {"posts": patterns.total(), "agreed": None, "alpha": None, "kappa": None}
    if patterns:
        found["agreed"] = sum(count for unit, count in patterns.items() if len(set(unit)) == 1) / patterns.total()
    if len(categories) < 2:  # with one category, agreement cannot be told from chance
        return found
    prior = [(a, a) for a in categories] + list(zip(categories, categories[1:] + categories[:1], strict=True))
    counts = np.array([*patterns.values()] + [0] * len(prior), float)
    shape = np.where(counts > 0, counts, 1 / len(categories))
    weights = np.vstack([counts, np.random.default_rng(0).gamma(shape, size=(DRAWS, len(shape)))])
    for name, values in _coefficients([*patterns, *prior], categories, weights).items():
        value, (low, high) = float(values[0]), np.quantile(values[1:], [0.025, 0.975]).clip(-1, 1).tolist()
        found[name] = {"value": value, "low": min(low, value), "high": max(high, value)}
    return found


def _coefficients(units: Sequence[Unit], categories: Sequence[Hashable], weights: Floats) -> dict[str, Floats]:
    """One value for each row of `weights`, which says how often each unit counts."""
    column = {category: i for i, category in enumerate(categories)}
    given, left, right = np.zeros((3, len(units), len(categories)))
    for row, unit in enumerate(units):
        for place, answer in enumerate(unit):
            given[row, column[answer]] += 1
            left[row, column[answer]] += len(unit) - 1 - place  # the pairs in which it comes first
            right[row, column[answer]] += place
    size = given.sum(axis=1)
    unlike = size**2 - (given**2).sum(axis=1)  # ordered pairs that disagree
    totals, answers, pairs = weights @ given, weights @ size, weights @ (size * (size - 1) / 2)
    alpha = 1 - (answers - 1) * (weights @ (unlike / (size - 1))) / (answers**2 - (totals**2).sum(axis=1))
    chance = ((weights @ left) * (weights @ right)).sum(axis=1) / pairs**2
    return {"alpha": alpha, "kappa": 1 - (weights @ unlike) / (2 * pairs) / (1 - chance)}


def report(posts: Iterable[Votes], labels: Sequence[str]) -> dict[str, Any]:
    """Overall and per pair on whole answers; per label on whether it was given."""
    ordered = [sorted(votes.items()) for votes in posts if len(votes) > 1]
    units = [tuple(answer for _, answer in votes) for votes in ordered]
    by_pair: dict[tuple[str, str], list[Unit]] = {}
    for votes in ordered:
        for (first, one), (second, other) in combinations(votes, 2):
            by_pair.setdefault((first, second), []).append((one, other))
    return {
        "overall": measure(units),
        "labels": [
            {"label": label, **measure(tuple(label in answer for answer in unit) for unit in units)} for label in labels
        ],
        "pairs": [{"people": list(pair), **measure(by_pair[pair])} for pair in sorted(by_pair)],
    }
