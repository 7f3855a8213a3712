"""The audit's design: strata from the model's scores, and draws that spend a budget exactly.

Posts are drawn with replacement, so a text is drawn in proportion to its copies; drawn twice, it counts twice and is
paid for once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sterling.core.intervals import CHUNK, Array, renumber

OUTSIDE = -1  # the stratum of a post that is known already, or that this draw does not cover
CERTAIN = -2  # the stratum of a text so often copied that it is labelled for sure, and then counts as known
LEVELS = 7
PROPORTIONAL = 0.35
DRAWS_PER_STRATUM = 10


class Rows(Protocol):
    """A (posts, labels) array, or something that reads parts of one."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice, /) -> Array: ...


@dataclass(frozen=True)
class Risk:
    """Per post: its likeliest label other than the commonest one, that label's probability, and how unsure it is."""

    lead: Array
    score: Array
    variance: Array

    def take(self, rows: Array) -> "Risk":
        return Risk(self.lead[rows], self.score[rows], self.variance[rows])


@dataclass(frozen=True)
class Design:
    """Each post's stratum, each stratum's share of the draws, and the posts of stratum h at members[h]."""

    stratum: Array
    allocation: Array
    members: list[Array]


def assess(probs: Rows, calibrate: Callable[[Array], Array], multi_label: bool) -> Risk:
    """Summarise (posts, labels) probabilities. Each label's error counts relative to its share, so rare ones matter."""
    shares = np.clip(calibrate(probs[:: len(probs) // CHUNK + 1]).mean(axis=0), 0.005, 0.995)
    lift = 1 / np.sqrt(shares)
    if not multi_label:
        lift[shares.argmax()] = 0
    parts = []
    for start in range(0, len(probs), CHUNK):
        chunk = calibrate(probs[start : start + CHUNK])
        lifted = chunk * lift
        # Confident hits count as doubtful too: models overrate them, and precision is read from them.
        doubt = np.minimum(chunk, 0.5)
        variance = (doubt * (1 - doubt) * lift**2).sum(axis=1)
        parts.append((lifted.argmax(axis=1).astype(np.int16), lifted.max(axis=1), variance))
    return Risk(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def design(text: Array, risk: Risk, eligible: Array, paid: Array, budget: int, group: Array | None = None) -> Design:
    """Stratify the `eligible` posts. `text` numbers the distinct texts, and `paid[text]` marks those that cost nothing.

    A part of the draws goes to strata in proportion to their size, which caps every weight at three times the average
    whatever the model gets wrong. The rest follows Neyman's rule, for the differences between groups if `group` (a
    number per post, -1 for none) is given.
    """
    stratum = np.full(len(text), OUTSIDE, dtype=np.int16)
    certain = _certain(np.bincount(text[eligible], minlength=len(paid)), paid, budget)
    stratum[eligible & certain[text]] = CERTAIN
    rows = np.flatnonzero(eligible & ~certain[text]).astype(np.int32)
    left = budget - int(np.count_nonzero(certain & ~paid))
    if left <= 0 or paid[text[rows]].all():
        return Design(stratum, np.zeros(0), [])
    risk, room = risk.take(rows), max(left // DRAWS_PER_STRATUM, 1)
    cell = np.zeros(len(rows), dtype=np.int32) if group is None else _largest(group[rows], room // 2)
    if group is not None:  # every group counts the same, whatever its size
        risk.variance[:] *= (group[rows] >= 0) * ((len(cell) / np.bincount(cell)) ** 2).astype(np.float32)[cell]
    lead = _largest(risk.lead, room // (3 * (cell.max() + 1)))
    cell = renumber(cell * (lead.max() + 1) + lead)[1]
    levels = int(np.clip(room // (cell.max() + 1), 1, LEVELS))
    stratum[rows] = number = renumber(cell * levels + _levels(risk.score, cell, levels))[1]
    sizes = np.bincount(number)
    neyman = np.sqrt(sizes * np.bincount(number, risk.variance)) + 1e-12
    members = np.split(rows[np.argsort(number, kind="stable")], np.cumsum(sizes)[:-1])
    allocation = PROPORTIONAL * sizes / sizes.sum() + (1 - PROPORTIONAL) * neyman / neyman.sum()
    return Design(stratum, allocation, members)


def uniform(text: Array, eligible: Array, paid: Array, budget: int) -> Design:
    """A design with one stratum."""
    flat = Risk(np.zeros(len(text), np.int16), np.ones(len(text), np.float32), np.ones(len(text), np.float32))
    return design(text, flat, eligible, paid, budget)


def _certain(copies: Array, paid: Array, budget: int) -> Array:
    """The texts that would be drawn at least once on average; all of them if the budget covers them."""
    present = copies > 0
    if np.count_nonzero(present & ~paid) <= budget:
        return np.asarray(present)
    draws = budget + np.count_nonzero(present & paid)
    order = np.argsort(-copies, kind="stable")[:draws]
    before = np.cumsum(copies[order]) - copies[order]
    sure = order[np.logical_and.accumulate(copies[order] * (draws - np.arange(draws)) >= copies.sum() - before)]
    certain = np.zeros(len(copies), dtype=bool)
    certain[sure[np.cumsum(~paid[sure]) < budget]] = True
    return certain


def _largest(values: Array, limit: int) -> Array:
    """At most `limit` cells: the commonest values, and one for the rest and for any under 1% of the posts."""
    values = renumber(values - values.min())[1]
    sizes = np.bincount(values)
    rank = np.argsort(np.argsort(-sizes, kind="stable")).astype(np.int32)
    common = int(np.count_nonzero(sizes >= len(values) / 100))
    return np.asarray(np.minimum(rank, min(max(limit - 1, 0), common))[values])


def _levels(score: Array, cell: Array, levels: int) -> Array:
    """Cut each cell by score into levels with about equal claims on the sample, so that high scores are cut finer."""
    level = np.zeros(len(score), dtype=np.int8)
    for one in range(cell.max() + 1):
        rows = np.flatnonzero(cell == one)
        ordered = np.sort(score[rows]).astype(np.float64)
        claim = np.cumsum(np.sqrt(ordered) + 1e-12)
        cuts = ordered[np.searchsorted(claim, claim[-1] * np.arange(1, levels) / levels)]
        level[rows] = np.searchsorted(cuts, score[rows])
    return level


def spend(plan: Design, text: Array, paid: Array, budget: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The posts drawn, and in random order one post of each text to pay for: `budget` of them, if there are."""
    certain = np.flatnonzero(plan.stratum == CERTAIN)
    certain = certain[~paid[text[certain]]]
    drawn = _draw(plan, text, paid, budget - len(np.unique(text[certain])), rng)
    wanted = np.concatenate([certain, drawn[~paid[text[drawn]]]])
    return drawn, rng.permutation(wanted[np.unique(text[wanted], return_index=True)[1]])


def _draw(plan: Design, text: Array, paid: Array, count: int, rng: np.random.Generator) -> Array:
    """Draw posts until `count` unpaid texts are among them. The design must hold that many."""
    if not plan.members or count <= 0:
        return np.zeros(0, dtype=np.int64)
    size = 2 * count
    blocks: list[list[Array]] = [[] for _ in plan.members]
    while True:
        turns = []
        for block, members, share in zip(blocks, plan.members, plan.allocation, strict=True):
            block.append(rng.choice(members, int(size * share) + 3 - sum(map(len, block))))
            turn = (np.arange(int(size * share) + 3) + 0.5) / share
            turn[:2] = 0  # two draws from every stratum come first, since its variance needs them
            turns.append(turn)
        # Strata take turns, so the allocation holds wherever the budget cuts the sequence off.
        when = np.concatenate(turns)
        order = np.argsort(when, kind="stable")[: np.count_nonzero(when <= size)]
        posts = np.concatenate([part for block in blocks for part in block])[order]
        texts, first = np.unique(text[posts], return_index=True)
        bought = np.sort(first[~paid[texts]])
        if len(bought) >= count:
            return np.asarray(posts[: bought[count - 1] + 1])
        size *= 2


def rates(stratum: Array, drawn: Array) -> Array:
    """How often a post of each stratum was expected to be drawn. Summed over an audit's waves, it is 1 / weight.

    Two zeros come last, where OUTSIDE and CERTAIN index.
    """
    sizes = np.bincount(stratum[stratum >= 0])
    return np.append(np.bincount(stratum[drawn], minlength=len(sizes)) / sizes, [0, 0])
