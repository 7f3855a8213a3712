"""Which posts to label next. A strategy ranks candidates, best first; the caller takes as many as it needs."""

import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from sterling.core.metrics import Floats, Ints
from sterling.core.options import STRATEGIES


@dataclass(frozen=True)
class Candidates:
    probs: Floats  # [posts, classes]
    counts: Ints  # [classes]: gold labels so far
    embeddings: Floats  # [posts, dimensions], of unit length
    multi_label: bool


Strategy = Callable[[Candidates, Generator], Iterator[int]]


def least_confidence(probs: Floats, multi_label: bool) -> Floats:
    """Like each score below: [posts], higher for a post that the model is less sure of."""
    result: Floats = -np.abs(probs - 0.5).mean(axis=1) if multi_label else 1 - probs.max(axis=1)
    return result


def margin(probs: Floats, multi_label: bool) -> Floats:
    if multi_label:
        closest: Floats = -np.abs(2 * probs - 1).min(axis=1)
        return closest
    top = np.partition(probs, -2, axis=1)
    return top[:, -2] - top[:, -1]


def entropy(probs: Floats, multi_label: bool) -> Floats:
    """In nats; under multi-label, summed over the labels."""
    outcomes = np.clip(np.hstack([probs, 1 - probs]) if multi_label else probs, 1e-12, 1)
    result: Floats = -(outcomes * np.log(outcomes)).sum(axis=1)
    return result


def _by(score: Callable[[Floats, bool], Floats]) -> Strategy:
    return lambda posts, rng: iter(np.argsort(-score(posts.probs, posts.multi_label), kind="stable").tolist())


def _in_turns(distance: Floats, counts: Ints, rng: Generator) -> Iterator[int]:
    """Classes take turns, rare ones more often, each taking the free post that is nearest in its column."""
    weights = (counts + 10.0) ** -0.5
    credit = rng.random(len(counts)) * weights.mean()
    queues: dict[int, Iterator[int]] = {}
    taken: set[int] = set()
    while len(taken) < len(distance):
        credit += weights / weights.sum()
        turn = int(credit.argmax())
        credit[turn] -= 1
        if turn not in queues:
            queues[turn] = map(int, np.argsort(distance[:, turn], kind="stable"))
        taken.add(post := next(post for post in queues[turn] if post not in taken))
        yield post


def random(posts: Candidates, rng: Generator) -> Iterator[int]:
    return map(int, rng.permutation(len(posts.probs)))


def most_probable(posts: Candidates, rng: Generator) -> Iterator[int]:
    return _in_turns(-posts.probs, posts.counts, rng)


def balanced(posts: Candidates, rng: Generator) -> Iterator[int]:
    return _in_turns(np.abs(posts.probs - 0.5), posts.counts, rng)


def diverse(posts: Candidates, rng: Generator) -> Iterator[int]:
    """Of each five balanced picks, the one least like the batch so far. The others come last."""
    ranking, chosen, passed = balanced(posts, rng), list[int](), list[int]()
    while group := [post for _, post in zip(range(5), ranking, strict=False)]:
        likeness = (posts.embeddings[group] @ posts.embeddings[chosen].T).max(axis=1, initial=-1)
        chosen.append(group.pop(int(likeness.argmin())))
        passed += group
        yield chosen[-1]
    yield from passed


by_least_confidence, by_margin, by_entropy = map(_by, (least_confidence, margin, entropy))


def named(name: str) -> Strategy:
    strategy: Strategy = pkgutil.resolve_name(STRATEGIES[name])
    return strategy
