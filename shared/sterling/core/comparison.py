"""Comparing two ways of learning on one test set."""

from collections.abc import Sequence

from scipy.stats import binomtest

from sterling.core.metrics import Bools


def mcnemar(first_right: Bools, second_right: Bools) -> float:
    """The exact two-sided p-value for "both are right equally often", from each one's verdict on the same posts."""
    wins, losses = int((first_right & ~second_right).sum()), int((~first_right & second_right).sum())
    return float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def labels_to_reach(score: float, curve: Sequence[tuple[int, float]]) -> int | None:
    """Where a curve of (labels, score) first reaches `score`, between its points. None if that is not among them."""
    if curve and curve[0][1] >= score:
        return curve[0][0] if curve[0][1] == score else None
    for (few, low), (more, high) in zip(curve, curve[1:], strict=False):
        if high >= score:
            return round(few + (more - few) * (score - low) / (high - low))
    return None
