"""Platt scaling: turn a model's probabilities into ones that come true as often as they say."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sterling.core.intervals import Array

# A normal prior around "already calibrated" (slope 1, offset 0), so that a handful of labels moves little.
PRIOR_MEAN = np.array([1.0, 0.0])
PRIOR_PRECISION = np.array([1 / 0.5**2, 1 / 2.0**2])


@dataclass(frozen=True)
class Calibration:
    """One slope and offset per label, on the logit scale."""

    slope: Array
    offset: Array
    multi_label: bool

    def __call__(self, probs: Array) -> Array:
        scaled: Array = special.expit(log_odds(probs) * self.slope + self.offset)
        return scaled if self.multi_label else scaled / scaled.sum(axis=1, keepdims=True)


def log_odds(probs: Array) -> Array:
    return np.asarray(special.logit(np.clip(probs.astype(np.float32), 1e-6, 1 - 1e-6)))


def fit_calibration(probs: Array, truth: Array, multi_label: bool, weight: Array | None = None) -> Calibration:
    """Fit on (posts, labels) probabilities and true indicators. With no posts, the result changes nothing."""
    fitted = np.tile(PRIOR_MEAN, (probs.shape[1], 1))
    if len(probs):
        weight = np.ones(len(probs)) if weight is None else weight / weight.mean()
        inputs = np.stack([log_odds(probs), np.ones(probs.shape)], axis=-1)
        fitted[:] = 0  # Newton's method can overshoot from the prior when the model is overconfident, but not from zero
        for _ in range(25):
            predicted = special.expit((inputs * fitted).sum(axis=-1))
            gradient = np.einsum("nl,nli->li", weight[:, None] * (predicted - truth), inputs)
            curvature = np.einsum("nl,nli,nlj->lij", weight[:, None] * predicted * (1 - predicted), inputs, inputs)
            gradient += PRIOR_PRECISION * (fitted - PRIOR_MEAN)
            step = np.linalg.solve(curvature + np.diag(PRIOR_PRECISION), gradient[..., None])[..., 0]
            fitted -= step
            if np.abs(step).max() < 1e-4:
                break
    slope = np.maximum(fitted[:, 0], 0.01)  # calibration may flatten the model's ranking, never reverse it
    return Calibration(slope.astype(np.float32), fitted[:, 1].astype(np.float32), multi_label)


def chance_right(probs: Array, given: Array) -> Array:
    """The chance that all of the labels given to a post apply or, if it was given none, that none does."""
    return np.asarray(np.where(given.any(axis=1), np.where(given, probs, 1).prod(axis=1), (1 - probs).prod(axis=1)))
