"""From probabilities to labels, and from labels to scores. Arrays are [posts, classes]."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Ints = NDArray[np.integer[Any]]


def decide(probs: Floats, multi_label: bool) -> Bools:
    """The most probable label or, under multi-label, every label that reaches one half, which may be none."""
    return probs >= 0.5 if multi_label else np.eye(probs.shape[1], dtype=bool)[probs.argmax(axis=1)]


def lift_top(probs: Floats) -> None:
    """Raise each post's top label to one half, in place: for a multi-label task in which every post has a label."""
    top = np.arange(len(probs)), probs.argmax(axis=1)
    probs[top] = np.maximum(probs[top], 0.5)


def confidence(probs: Floats, multi_label: bool) -> Floats:
    """The probability of the top label, or under multi-label of the least certain yes or no."""
    result: Floats = np.maximum(probs, 1 - probs).min(axis=1) if multi_label else probs.max(axis=1)
    return result


def indicators(answers: Sequence[Sequence[object]], classes: Sequence[object]) -> Bools:
    column = {label: i for i, label in enumerate(classes)}
    marks = np.zeros((len(answers), len(classes)), bool)
    for row, labels in enumerate(answers):
        for label in labels:
            marks[row, column[label]] = True
    return marks


def per_class(truth: Bools, predicted: Bools) -> tuple[Floats, Floats, Floats]:
    """Precision, recall and F1 of each class; 0 where one is undefined."""
    hits, claimed, real = (truth & predicted).sum(axis=0), predicted.sum(axis=0), truth.sum(axis=0)
    return hits / np.maximum(claimed, 1), hits / np.maximum(real, 1), 2 * hits / np.maximum(claimed + real, 1)


def macro_f1(truth: Bools, predicted: Bools) -> float:
    """The mean F1 of the classes that occur in either array."""
    return float(per_class(truth, predicted)[2][(truth | predicted).any(axis=0)].mean())


def summary(truth: Bools, predicted: Bools, names: Sequence[str]) -> dict[str, Any]:
    classes = {
        name: {"precision": float(precision), "recall": float(recall), "f1": float(f1), "posts": int(posts)}
        for name, precision, recall, f1, posts in zip(
            names, *per_class(truth, predicted), truth.sum(axis=0), strict=True
        )
    }
    return {"macro_f1": macro_f1(truth, predicted), "classes": classes}
