"""Proportions from a weighted, stratified sample, with 95% intervals that hold for rare labels and small groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[Any]
TAIL = 0.025
UNSEEN = 2.0
CHUNK = 50_000  # rows worked on at a time, so that a large pool needs no large temporary arrays


def renumber(values: Array) -> tuple[Array, Array]:
    """As `np.unique` with `return_inverse`, for non-negative integers. It sorts only if they are too large to count."""
    if values.max(initial=0) > 1 << 21:
        return np.unique(values, return_inverse=True)
    present = np.zeros(values.max(initial=0) + 1, bool)
    present[values] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[values]


@dataclass(frozen=True)
class Sample:
    """Draws made with replacement: the posts that each stands for, and its stratum, numbered from 0 without gaps."""

    weight: Array
    stratum: Array


@dataclass(frozen=True)
class Groups:
    """Membership as pairs: item `row[i]` counts in `group[i]` with `weight[i]`. An item may be in any number."""

    row: Array
    group: Array
    weight: Array
    count: int

    @classmethod
    def plain(cls, row: Array, group: Array, count: int) -> "Groups":
        return cls(row, group, np.broadcast_to(np.float32(1), len(row)), count)

    @classmethod
    def one(cls, rows: Array) -> "Groups":
        return cls.plain(rows, np.broadcast_to(np.int32(0), len(rows)), 1)

    @classmethod
    def merged(cls, row: Array, group: Array, count: int) -> "Groups":
        """From pairs that may repeat: an item counts once in a group. It works in place, as pairs run to millions."""
        pair: Array = row.astype(np.int32 if (int(row.max(initial=0)) + 1) * count < 2**31 else np.int64)
        pair *= count
        pair += group
        pair.sort(kind="stable")  # quick, since pairs come nearly sorted
        first = np.ones(len(pair), bool)
        first[1:] = pair[1:] != pair[:-1]
        pair = pair[first]
        group = np.remainder(pair, count, out=np.empty(len(pair), np.int32))
        pair //= count
        return cls.plain(pair.astype(np.int32, copy=False), group, count)

    def total(self, values: Array) -> Array:
        """Sum one value per item within each group."""
        sums = np.zeros(self.count)
        for part in (slice(start, start + CHUNK) for start in range(0, len(self.row), CHUNK)):
            sums += np.bincount(self.group[part], self.weight[part] * values[self.row[part]], self.count)
        return sums

    def of(self, rows: Array) -> "Groups":
        """The membership of the given items, renumbered by their position in `rows`, which may repeat.

        Repeated pairs become one, with their weights added.
        """
        wanted = np.zeros(max(self.row.max(initial=0), rows.max(initial=0)) + 1, bool)
        wanted[rows] = True
        found = np.flatnonzero(wanted[self.row])
        pair, which = np.unique(self.row[found].astype(np.int64) * self.count + self.group[found], return_inverse=True)
        first, last = (np.searchsorted(pair // self.count, rows, side) for side in ("left", "right"))
        sizes = last - first
        chosen = np.arange(sizes.sum()) + np.repeat(last - np.cumsum(sizes), sizes)
        weight = np.bincount(which, self.weight[found])[chosen]
        return Groups(np.repeat(np.arange(len(rows)), sizes), pair[chosen] % self.count, weight, self.count)


@dataclass(frozen=True)
class Estimate:
    """A value and an interval per group. Where nothing was seen the value is NaN, and the interval 0 to 1."""

    value: Array
    low: Array
    high: Array

    def at(self, group: int = 0) -> dict[str, float | None]:
        value = float(self.value[group])
        low, high = float(self.low[group]), float(self.high[group])
        return {"value": None if np.isnan(value) else value, "low": low, "high": high}


def proportion(
    sample: Sample, groups: Groups, hit: Array, miss: Array, may_hit: Array, may_miss: Array, near: Array | None = None
) -> Estimate:
    """Each group's weighted share of hits among its hits and misses, given as one boolean per draw.

    `may_hit` and `may_miss` mark unanswered draws. They stay out of the value; each bound assumes their worst.
    `near` marks draws that are neither hit nor miss, but stand for posts among which misses can hide.
    """
    seen = _korn_graubard(sample, groups, hit, miss, near)
    if not (may_hit.any() or may_miss.any()):
        return seen
    low = _korn_graubard(sample, groups, hit, miss | may_miss, near).low
    high = _korn_graubard(sample, groups, hit | may_hit, miss, None).high
    return Estimate(seen.value, np.minimum(low, seen.low), np.maximum(high, seen.high))


def _linearise(sample: Sample, groups: Groups, hit: Array, miss: Array) -> tuple[Array, Array, Array]:
    """Each group's proportion, and for each pair its part of the group's weight and its pull on the proportion."""
    counted = sample.weight * (hit | miss)
    part = groups.weight * counted[groups.row] / np.maximum(groups.total(counted), 1e-300)[groups.group]
    value = np.minimum(np.bincount(groups.group, part * hit[groups.row], groups.count), 1)
    return value, part, part * (hit[groups.row] - value[groups.group])


def _variance(sample: Sample, groups: Groups, pull: Array) -> Array:
    sizes = np.bincount(sample.stratum)[:, None]
    cell, cells = sample.stratum[groups.row] * groups.count + groups.group, len(sizes) * groups.count
    sums, squares = (np.bincount(cell, values, cells).reshape(-1, groups.count) for values in (pull, pull**2))
    # A stratum of one draw has no spread of its own; left uncentred, it errs on the wide side.
    return np.asarray(np.where(sizes > 1, (sizes * squares - sums**2) / np.maximum(sizes - 1, 1), squares).sum(axis=0))


def _korn_graubard(sample: Sample, groups: Groups, hit: Array, miss: Array, near: Array | None) -> Estimate:
    """Clopper-Pearson bounds at the sample's effective size, which may exceed its real size."""
    value, part, pull = _linearise(sample, groups, hit, miss)
    variance = _variance(sample, groups, pull)
    heavy_hit, heavy_miss = (np.bincount(groups.group, part**2 * x[groups.row], groups.count) for x in (hit, miss))
    seen = heavy_hit + heavy_miss > 0
    kish = 1 / np.where(seen, heavy_hit + heavy_miss, 1)
    size = np.where(variance > 1e-15, value * (1 - value) / np.maximum(variance, 1e-15), kish)
    draws, strata = len(sample.stratum), sample.stratum.max(initial=0) + 1
    size *= (special.stdtrit(max(draws - 1, 1), TAIL) / special.stdtrit(max(draws - strata, 1), TAIL)) ** 2
    if near is not None:
        weight = sample.weight * near
        typical = groups.total(weight**2) / np.maximum(groups.total(weight), 1e-300)
        heavy_hit = np.maximum(heavy_hit, value * typical / np.maximum(groups.total(sample.weight * (hit | miss)), 1))
    low, high = 1 - _upper(1 - value, size, heavy_hit), _upper(value, size, heavy_miss)
    return Estimate(np.where(seen, value, np.nan), np.where(seen, low, 0.0), np.where(seen, high, 1.0))


def _upper(value: Array, size: Array, heavy_miss: Array) -> Array:
    """The upper bound, widened for hits that the sample may have passed by.

    A sharp model leaves a few hits in its large, thinly sampled strata. When none is drawn the variance looks tiny,
    and the plain bound covers as little as 85%. `heavy_miss` is what one miss turning into a hit would add; the part of
    it that the effective size does not allow for is added to the margin. With equal weights that part is zero.
    """
    rest = size * (1 - value)
    bound = np.where(rest > 1e-9, special.betaincinv(size * value + 1, np.maximum(rest, 1e-9), 1 - TAIL), 1.0)
    unseen = np.maximum(heavy_miss - (1 - value) / size, 0)
    return np.asarray(np.minimum(value + np.hypot(bound - value, UNSEEN * unseen), 1))


def correlation(sample: Sample, groups: Groups, hit: Array, miss: Array, first: int, second: int) -> float:
    """How two groups' proportions move together, through the draws and strata that they share."""
    pull, draws = _linearise(sample, groups, hit, miss)[2], len(hit)
    one, other = (np.bincount(groups.row, pull * (groups.group == group), draws) for group in (first, second))
    a, b, both = (_variance(sample, Groups.one(np.arange(draws)), values)[0] for values in (one, other, one + other))
    return float(np.clip((both - a - b) / (2 * np.sqrt(a * b)), -1, 1)) if min(a, b) > 1e-15 else 0.0


def difference(estimate: Estimate, first: int, second: int, rho: float) -> Estimate:
    """`first` minus `second` by MOVER, which keeps the skew of each interval."""
    one, other = [first], [second]
    below, above = estimate.value - estimate.low, estimate.high - estimate.value

    def margin(a: Array, b: Array) -> Array:
        # With few hits the correlation is too noisy to narrow an interval by much, so it counts for half at most.
        return np.asarray(np.sqrt(a**2 + b**2 - 2 * min(rho, 0.5) * a * b))

    value = estimate.value[one] - estimate.value[other]
    # fmax and fmin also supply the bounds where a group has no value.
    low = np.fmax(value - margin(below[one], above[other]), estimate.low[one] - estimate.high[other])
    high = np.fmin(value + margin(above[one], below[other]), estimate.high[one] - estimate.low[other])
    return Estimate(value, low, high)
