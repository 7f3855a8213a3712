"""What an audit says: each label's share per group, corrected for the model's errors, and the model's own quality."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sterling.core.intervals import Array, Estimate, Groups, Sample, correlation, difference, proportion
from sterling.core.sampling import CERTAIN, OUTSIDE, rates


@dataclass(frozen=True)
class Wave:
    """One draw, the audit itself or a top-up: every post's stratum in it, and the posts that were drawn."""

    stratum: Array
    drawn: Array

    @property
    def asked(self) -> Array:
        return np.concatenate([self.drawn, np.flatnonzero(self.stratum == CERTAIN)])

    def as_shown(self, unseen: Array, repeated: Array) -> "Wave":
        """What is left after an early finish, given which posts nobody saw, and which draws had an answer already.

        The queue is in random order, so the draws that were shown are a smaller sample. Repeated ones needed no
        showing, and are thinned at the same rate, or old answers would pass for new. The certain texts count as
        known only if all were shown.
        """
        if not unseen[self.asked].any():
            return self
        shown = ~unseen[self.drawn]
        rate = (shown & ~repeated).sum() / max((~repeated).sum(), 1)
        kept = np.where(repeated, np.random.default_rng(len(shown)).random(len(shown)) < rate, shown)
        whole = rate > 0 and not unseen[self.stratum == CERTAIN].any()
        return Wave(self.stratum if whole else np.maximum(self.stratum, OUTSIDE), self.drawn[kept])


@dataclass(frozen=True)
class Audit:
    """Posts with their labels, and the draws made from them.

    `predicted` is (posts, labels). `gold[post]` is a row of the (texts, labels) array `answers`, or -1. A post is
    `sampled` if the draws stand for it; any other is known, or beyond reach if it has no gold label.
    """

    predicted: Array
    gold: Array
    answers: Array
    sampled: Array
    drawn: Array
    sample: Sample

    @classmethod
    def of(cls, waves: list[Wave], predicted: Array, gold: Array, answers: Array) -> "Audit":
        """Pool the waves. A draw weighs the inverse of its post's rate over all of them, whichever one drew it."""
        none = np.zeros(0, np.int64)
        posts = np.concatenate([none, *(wave.drawn for wave in waves)])
        rate, strata, (reached, certain) = np.zeros(len(posts)), [none], np.zeros((2, len(gold)), bool)
        for number, wave in enumerate(waves):
            by_stratum = rates(wave.stratum, wave.drawn)
            rate += by_stratum[wave.stratum[posts]]
            reached |= (by_stratum > 0)[wave.stratum]
            certain |= wave.stratum == CERTAIN  # answered or not: the draws cannot stand for the skipped ones alone
            strata.append(wave.stratum[wave.drawn].astype(np.int64) + (number << 16))
        sample = Sample(1 / rate, np.unique(np.concatenate(strata), return_inverse=True)[1])
        # Row -1 of the answers then reads "no label" for the posts without gold.
        padded = np.vstack([answers, np.zeros((1, predicted.shape[1]))]).astype(bool)
        return cls(predicted, gold, padded, reached & ~certain, posts, sample)

    @cached_property
    def answered(self) -> Array:
        return np.asarray(self.sampled[self.drawn] & (self.gold[self.drawn] >= 0))

    @cached_property
    def missing(self) -> Array:
        return np.asarray(self.sampled[self.drawn] & (self.gold[self.drawn] < 0))

    def outcomes(self, label: int) -> tuple[Array, Array, Array]:
        """Per draw: a person gave the label, a person withheld it, the model gave it."""
        truth = self.answers[self.gold[self.drawn], label]
        return self.answered & truth, self.answered & ~truth, self.predicted[self.drawn, label]


class Shares:
    """Estimates for one way of grouping the audit's posts. No group borrows another's error rates."""

    def __init__(self, audit: Audit, groups: Groups, draws: Groups | None = None) -> None:
        """`groups` is over posts. Their draws follow from it, unless `draws` says where each one counts."""
        self.audit, self.groups, self.draws = audit, groups, draws or groups.of(audit.drawn)
        self.posts = groups.total(np.ones(len(audit.gold), bool))
        answered = audit.answered[self.draws.row]
        texts = audit.gold[audit.drawn][self.draws.row[answered]]
        self.labels = np.bincount(
            Groups.merged(texts, self.draws.group[answered], groups.count).group, None, groups.count
        )
        pairs = np.flatnonzero((audit.gold >= 0)[groups.row])
        self._rows = groups.row[pairs]
        self._gold = Groups(np.arange(len(pairs)), groups.group[pairs], groups.weight[pairs], groups.count)
        self.unlabelled = groups.total(audit.gold < 0)
        self._sampled = groups.total(audit.sampled)
        self._known = self._gold.total(~audit.sampled[self._rows])

    def model(self, label: int) -> Array:
        """The share that counting the model's labels would give."""
        return np.asarray(self.groups.total(self.audit.predicted[:, label]) / np.maximum(self.posts, 1e-300))

    def share(self, label: int) -> Estimate:
        audit, posts = self.audit, np.maximum(self.posts, 1e-300)
        yes, no, _ = audit.outcomes(label)
        rest = proportion(audit.sample, self.draws, yes, no, audit.missing, audit.missing)
        truth = audit.answers[audit.gold[self._rows], label]
        known = self._gold.total(truth & ~audit.sampled[self._rows])
        reached = self._known + self._sampled
        value = (known + np.where(self._sampled > 0, rest.value, 0) * self._sampled) / np.maximum(reached, 1e-300)
        low = known + rest.low * self._sampled
        high = known + rest.high * self._sampled + np.maximum(posts - reached, 0)
        # The labels in hand set hard limits, which make a fully labelled group exact.
        least = self._gold.total(truth) / posts
        most = np.minimum(least + self.unlabelled / posts, 1)
        value = np.where((self.unlabelled == 0) & (self.posts > 0), least, np.where(reached > 0, value, np.nan))
        return Estimate(*(np.clip(figure, least, most) for figure in (value, low / posts, high / posts)))

    def difference(self, label: int, first: int, second: int, shares: Estimate) -> Estimate:
        yes, no, _ = self.audit.outcomes(label)
        return difference(shares, first, second, correlation(self.audit.sample, self.draws, yes, no, first, second))

    def precision(self, label: int) -> Estimate:
        yes, no, said = self.audit.outcomes(label)
        unsure = self.audit.missing & said
        return proportion(self.audit.sample, self.draws, yes & said, no & said, unsure, unsure)

    def recall(self, label: int, kept: Array | None = None) -> Estimate:
        """Of the model or, given one boolean per draw, of those among its labels that are `kept`."""
        yes, no, said = self.audit.outcomes(label)
        return self._said_among(yes, no, said if kept is None else said & kept)

    def false_positive_rate(self, label: int) -> Estimate:
        yes, no, said = self.audit.outcomes(label)
        return self._said_among(no, yes, said)

    def _said_among(self, among: Array, others: Array, said: Array) -> Estimate:
        missing = self.audit.missing
        outcomes = among & said, among & ~said, missing & said, missing & ~said, others & ~said
        return proportion(self.audit.sample, self.draws, *outcomes)

    def f1(self, label: int) -> Estimate:
        """F1 rises with the share of agreement among posts that either side labelled, which is a plain proportion."""
        yes, no, said = self.audit.outcomes(label)
        missing = self.audit.missing
        outcomes = yes & said, yes & ~said | no & said, missing & said, missing, no & ~said
        both = proportion(self.audit.sample, self.draws, *outcomes)
        return Estimate(*(2 * figure / (1 + figure) for figure in (both.value, both.low, both.high)))
