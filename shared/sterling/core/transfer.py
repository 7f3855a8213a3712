"""Class shares in transfer and self-training. Arrays are [posts, classes]."""

import numpy as np
from numpy.random import Generator

from sterling.core.metrics import Floats, Ints


def balanced_rows(targets: Floats, how: str, rng: Generator) -> Ints:
    """Rows that make the classes equal in size, by `under`- or `up`-sampling. A post counts for its rarest label."""
    if how == "none":
        return np.arange(len(targets))
    rarest = np.where(targets > 0, targets.sum(axis=0), np.inf).argmin(axis=1)
    groups = [rng.permutation(np.flatnonzero(rarest == label)) for label in np.unique(rarest)]
    size = (min if how == "under" else max)(map(len, groups))
    return np.sort(np.concatenate([np.resize(group, size) for group in groups]))
