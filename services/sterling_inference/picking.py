"""From the working sample and the answers so far to the next posts. No I/O, so experiments can call it too."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.random import Generator
from scipy import special

from sterling.core.metrics import Bools, Floats
from sterling.core.strategies import STRATEGIES, Candidates
from sterling_inference import quick
from sterling_inference.quick import Features

DEEP_WEIGHT = 0.7
NEAR_DUPLICATE = 0.8  # share of their words that two texts have in common


@dataclass(frozen=True)
class Evidence:
    sample: Features
    taken: Bools  # [sample]: labelled, skipped or in somebody's hands
    labelled: Features
    truth: Bools  # [labelled, classes]
    label_texts: Features  # [classes]: names, descriptions and keywords
    deep: Floats | None  # the deep model's probabilities for the first so many texts of the sample
    multi_label: bool
    deep_only: bool = False  # as in the published protocols


def pick(evidence: Evidence, strategy: str, count: int, rng: Generator) -> tuple[list[int], str]:
    """Up to `count` rows of the sample, best first, and the name of the learner that ranked them."""
    probs, learner = _probabilities(evidence)
    free = np.flatnonzero(~evidence.taken)
    junk = evidence.sample.words.getnnz(axis=1)[free] < 2
    useful = free[~junk]
    candidates = Candidates(
        probs[useful], evidence.truth.sum(axis=0), evidence.sample.embeddings[useful], evidence.multi_label
    )
    rank = STRATEGIES["most-probable" if learner == "label texts" else strategy]
    ranking = (int(useful[i]) for i in rank(candidates, rng)) if len(useful) else iter(())
    return list(islice(_unlike(chain(ranking, free[junk].tolist()), evidence), count)), learner


def _probabilities(evidence: Evidence) -> tuple[Floats, str]:
    deep = evidence.deep
    if evidence.deep_only and deep is not None and len(deep) == len(evidence.taken):
        return deep, "deep"
    if evidence.truth.any(axis=0).sum() < 2:
        likeness = evidence.sample.embeddings @ evidence.label_texts.embeddings.T
        probs, learner = special.softmax(20 * likeness, axis=1), "label texts"
    else:
        probs = quick.probabilities(evidence.labelled, evidence.truth, evidence.sample, evidence.multi_label)
        learner = "quick"
    if deep is None:
        return probs, learner
    probs[: len(deep)] = DEEP_WEIGHT * deep + (1 - DEEP_WEIGHT) * probs[: len(deep)]
    return probs, "quick and deep"


def _unlike(ranking: Iterator[int], evidence: Evidence) -> Iterator[int]:
    """Leave out near-duplicates of texts that are taken, or that come earlier in the ranking."""
    words, embeddings = evidence.sample.words, evidence.sample.embeddings
    taken = np.flatnonzero(evidence.taken)
    known, chosen = embeddings[taken], list[int]()

    def word_set(row: int) -> set[int]:
        return set(words.indices[words.indptr[row] : words.indptr[row + 1]].tolist())

    for row in ranking:
        close = [
            *taken[known @ embeddings[row] > 0.9],
            *np.array(chosen, int)[embeddings[chosen] @ embeddings[row] > 0.9],
        ]
        mine = word_set(row)
        if not any(len(mine & theirs) >= NEAR_DUPLICATE * len(mine | theirs) for theirs in map(word_set, close)):
            chosen.append(row)
            yield row
