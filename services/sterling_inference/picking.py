"""From the working sample and the answers so far to the next posts. No I/O, so experiments can call it too."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.random import Generator
from scipy import sparse

from sterling.core import quick
from sterling.core.metrics import Bools, Floats
from sterling.core.quick import Features
from sterling.core.strategies import Candidates, named

DEEP_WEIGHT = 0.7
NEAR_DUPLICATE = 0.8  # share of their words and pieces of words that two texts have in common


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
    sample, free = evidence.sample, ~evidence.taken
    if not free.any():
        return [], "none"
    probs, learner = _probabilities(evidence)
    junk = _junk(sample)
    useful = np.flatnonzero(free & ~junk)
    embeddings = sample.embeddings[useful] if strategy == "diverse" else sample.embeddings[:0]  # a large copy
    counts, rank = evidence.truth.sum(axis=0), named(strategy)
    if learner == "label texts":  # every answer has been the same, so look only for the other classes
        counts, rank = 10**6 * counts, named("most-probable")
    candidates = Candidates(probs[useful], counts, embeddings, evidence.multi_label)
    ranking = chain((int(useful[i]) for i in rank(candidates, rng)), np.flatnonzero(free & junk).tolist())
    known = sparse.vstack([sample.words[evidence.taken], evidence.labelled.words], format="csr")
    return list(islice(_unlike(ranking, sample.words, known), count)), learner


def screened(words: sparse.csr_matrix, taken: Bools) -> Iterator[int]:
    """For want of a model, the free rows as they come, but with junk last and no near-duplicates."""
    if not len(taken):
        return iter(())
    order = np.argsort(_junk(Features(np.zeros((len(taken), 0)), words)), kind="stable")
    return _unlike(iter(order[~taken[order]].tolist()), words, words[taken])


def _probabilities(evidence: Evidence) -> tuple[Floats, str]:
    deep, truth = evidence.deep, evidence.truth
    if evidence.deep_only and deep is not None and len(deep) == len(evidence.taken):
        return deep, "deep"
    probs = quick.probabilities(evidence.labelled, truth, evidence.label_texts, evidence.sample, evidence.multi_label)
    if deep is None:
        # Until two different answers have come there is no boundary to be unsure about.
        return probs, "quick" if (truth != truth[:1]).any() else "label texts"
    probs[: len(deep)] = DEEP_WEIGHT * deep + (1 - DEEP_WEIGHT) * probs[: len(deep)]
    return probs, "quick and deep"


def _junk(sample: Features) -> Bools:
    """Texts with next to no words, or mostly words that no other text has. Models are unsure of them, to no use."""
    words = sample.words.getnnz(axis=1)
    familiar = sample.words @ (sample.frequency > 1).astype(np.float32) / np.maximum(words, 1)
    return np.asarray((words < 3) | (familiar < np.median(familiar) / 2))


def _alike(some: sparse.csr_matrix, others: sparse.csr_matrix) -> Bools:
    """[some, others]: whether the two are near-duplicates."""
    shared = (others @ some.T).toarray().T
    return np.asarray(shared >= NEAR_DUPLICATE * (some.getnnz(axis=1)[:, None] + others.getnnz(axis=1) - shared))


def _unlike(ranking: Iterator[int], words: sparse.csr_matrix, known: sparse.csr_matrix) -> Iterator[int]:
    """Leave out near-duplicates of `known` texts, and of those that come earlier in the ranking."""
    while rows := list(islice(ranking, 128)):
        block = words[rows]
        dropped, alike = np.asarray(_alike(block, known).any(axis=1)), _alike(block, block)
        for i, row in enumerate(rows):
            if not dropped[i]:
                dropped[i + 1 :] |= alike[i, i + 1 :]
                yield row
        known = sparse.vstack([known, block[~dropped]], format="csr")
