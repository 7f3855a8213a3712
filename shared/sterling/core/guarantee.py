"""A score threshold above which a label's precision is guaranteed, by Learn-then-Test.

Thresholds are fixed from scores alone and tested from the strictest down. The evidence is the audit, thinned to equal
probabilities, or one fresh check.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sterling.core.intervals import Array

# The 5% risk is shared between the two kinds of evidence, since a user may try both, and then between the labels.
AUDIT_RISK = 0.015
CHECK_RISK = 0.035
LARGEST_CHECK = 2000
# The thresholds, as the parts of the sample that lie above them. A pass hands its risk on to the next threshold and a
# failure loses it (the fallback procedure). Three starts keep a few errors among the top scores from ending the search.
STEPS = np.geomspace(0.1, 1, 25)
STARTS = {6: 0.3, 13: 0.35, 19: 0.35}


@dataclass(frozen=True)
class Candidates:
    """The posts that the model gave a label: its score, whether a person has labelled the post, and agreed."""

    score: Array
    known: Array
    right: Array


@dataclass(frozen=True)
class CheckPlan:
    """Draw `size` posts from those scored `floor` or more; `precision` is what the better half of them should show."""

    floor: float
    size: int
    precision: float


def threshold(posts: Candidates, drawn: Array, rate: Array, target: float, risk: float, seed: int) -> float | None:
    """The lowest score from which the silver labels have `target` precision, or None if none can be promised.

    `drawn` indexes `posts`, and `rate` is how often each post was expected to be drawn. No answer counts as wrong.
    """
    if not len(drawn):
        return None
    order = np.argsort(-posts.score)
    scores = np.sort(posts.score[drawn])[::-1]
    cuts = np.append(scores[np.ceil(STEPS[:-1] * len(drawn)).astype(int) - 1], posts.score.min())
    above = np.searchsorted(-posts.score[order], -cuts, side="right")
    # Keep each draw with probability (lowest rate above the cut) / (its own rate): what is left is a uniform sample.
    lowest = np.minimum.accumulate(rate[order])[above - 1]
    luck = np.random.default_rng(seed).random(len(drawn)) * rate[drawn]
    kept = (posts.score[drawn] >= cuts[:, None]) & (luck < lowest[:, None])
    size, right = kept.sum(axis=1), (kept & posts.right[drawn]).sum(axis=1)
    # Labelled posts leave as gold, so the whole must be good enough for the silver remainder to reach the target.
    known, agreed = (np.cumsum(values[order])[above - 1] for values in (posts.known, posts.right))
    needed = np.maximum((target * (above - known) + agreed) / above, target)
    chance = np.where(right > 0, special.betainc(np.maximum(right, 1), size - right + 1, needed), 1)
    best, held = None, 0.0
    for step, cut in enumerate(cuts):
        held += risk * STARTS.get(step, 0)
        if held and chance[step] <= held:
            best = float(cut)
        else:
            held = 0.0
    return best


def plan_check(score: Array, chance: Array, target: float, risk: float, size: int | None = None) -> CheckPlan:
    """Aim a fresh check at the posts whose precision, expected from their calibrated `chance`, reaches the target."""
    order = np.argsort(-score)
    expected = np.cumsum(chance[order], dtype=np.float64) / np.arange(1, len(order) + 1)
    enough = int(np.count_nonzero(expected >= target + (1 - target) / 10))
    if size is None:
        # Nine chances in ten to pass with the best third of the sample. Calibration is trusted only so far.
        hoped = target + (1 - target) * np.clip(0.7 * (expected[enough // 2] - target) / (1 - target), 0.4, 0.7)
        spread = -special.ndtri(risk) * np.sqrt(target * (1 - target)) + 1.28 * np.sqrt(hoped * (1 - hoped))
        size = min(int(np.ceil(3 * (spread / (hoped - target)) ** 2 / 10)) * 10, LARGEST_CHECK)
    posts = min(max(enough, 2 * size), len(order))
    return CheckPlan(float(score[order[posts - 1]]), size, float(expected[(posts - 1) // 2]))
