"""What difference between two groups an audit can detect, worked out before any label is spent."""

import numpy as np
from scipy import special

from sterling.core.intervals import TAIL
from sterling.core.sampling import PROPORTIONAL

POWER = 0.8
ASSUMED_SHARES = (0.05, 0.15, 0.3)
AUDIT_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)


def design_effect(training_labels: int) -> float:
    """The audit's variance relative to a plain sample's: an assumed learning curve, as there is no model yet.

    It passes 0.83 at 250 labels and 0.67 at 1,000; simulated audits give 0.8 at AUC 0.80 and 0.55 at AUC 0.92.
    """
    return 1 - 0.5 * training_labels / (training_labels + 500)


def detectable(share: float, audit: int, training: int, sizes: list[int]) -> float | None:
    """How far above `share` the second largest group must lie for four audits in five to tell it from the largest.

    `sizes` are the posts of every compared group. None means that no difference could be shown.
    """
    ordered = np.sort(sizes)[::-1]
    groups = np.count_nonzero(ordered >= ordered.sum() / 100)
    draws = audit * (PROPORTIONAL * ordered[:2] / ordered.sum() + (1 - PROPORTIONAL) / groups)
    if draws.min() < 2:
        return None
    gaps = np.linspace(0, 1 - share, 2001)[1:]
    variance = design_effect(training) * (
        share * (1 - share) / draws[0] + (share + gaps) * (1 - share - gaps) / draws[1]
    )
    # Exact bounds are wider than the normal approximation by about half a draw in each group.
    needed = (special.ndtri(POWER) - special.ndtri(TAIL)) * np.sqrt(variance) + (0.5 / draws).sum() / np.sqrt(2)
    return float(gaps[np.argmax(gaps >= needed)]) if (gaps >= needed).any() else None


def best_audit_share(budget: int, sizes: list[int]) -> float:
    """The part of the budget that detects the smallest difference. It serves the comparison, not the silver labels."""

    def gap(part: float) -> float:
        audit = round(budget * part)
        return detectable(ASSUMED_SHARES[0], audit, budget - audit, sizes) or 1.0

    return min(AUDIT_SHARES, key=gap)
