"""Whether more labels still help, judged from the models trained so far."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sterling.core.metrics import Bools
from sterling.core.options import Options

MIN_GAIN = 0.005  # of macro-F1
SETTLED_KAPPA = 0.9


@dataclass(frozen=True)
class Point:
    labels: int
    dev: float | None  # macro-F1
    kappa: float | None  # agreement with the model before it, on unlabelled posts


def stability(before: Bools, after: Bools) -> float:
    """Cohen's kappa between two models' labels, averaged over classes so that a rare one counts as much as any."""
    old, new = before.mean(axis=0), after.mean(axis=0)
    by_chance = old + new - 2 * old * new
    used = by_chance > 0  # two models that never give a class have not shown that they agree on it
    return float(np.mean(1 - (before != after).mean(axis=0)[used] / by_chance[used])) if used.any() else 0.0


def _gain(points: Sequence[Point]) -> float | None:
    """The latest dev score, less the best from a model with at most two thirds of its labels."""
    if not points or (last := points[-1]).dev is None:
        return None
    earlier = [p.dev for p in points[:-1] if p.dev is not None and p.labels <= last.labels * 2 / 3]
    return last.dev - max(earlier) if earlier else None


def reason_to_stop(options: Options, points: Sequence[Point]) -> str | None:
    if not points:
        return None
    last, gain = points[-1], _gain(points)
    if options.target is not None and last.dev is not None and last.dev >= options.target:
        return f"The dev score reached its target of {options.target:g}."
    if "plateau" in options.stop and gain is not None and gain < MIN_GAIN:
        return "The dev score stopped rising."
    if "settled" in options.stop and last.kappa is not None and last.kappa >= SETTLED_KAPPA:
        return "The model's predictions have settled."
    return None


def verdict(points: Sequence[Point], labelling: bool = True) -> str:
    if (gain := _gain(points)) is not None:
        state = "are still helping" if gain >= MIN_GAIN else "have stopped helping"
        return f"More labels {state}: the dev score moved by {100 * gain:+.1f} points with the latest ones."
    if points and (kappa := points[-1].kappa) is not None:
        if kappa >= SETTLED_KAPPA:
            return f"More labels are unlikely to help much: the last two models mostly agree (kappa {kappa:.2f})."
        return f"More labels are probably still helping: the last two models often differ (kappa {kappa:.2f})."
    if not labelling:
        return "Too few models were trained to say whether more labels would help."
    return "It is too early to say whether more labels help: that takes two trained models."
