"""Shares that are about politicians and not about posts, most of which are aimed at a few of them."""

import numpy as np
from scipy import special

from sterling.core.estimates import Audit, Shares
from sterling.core.intervals import TAIL, Array, Estimate, Groups, renumber

MOST_MENTIONED = 5


class Politicians:
    """From one (post's row, group, politician) triple per mention.

    In `mean` every politician of a group weighs the same. `rest` leaves out the most mentioned politicians of all.
    """

    def __init__(self, audit: Audit, row: Array, group: Array, politician: Array, groups: int) -> None:
        mentions = np.bincount(politician, minlength=1)
        members, member = renumber(politician * groups + group)
        self._group = members % groups
        self._members = Groups.plain(row, member, len(members))
        self._posts = self._members.total(np.ones(len(audit.gold), bool))
        self.count = np.bincount(self._group, minlength=groups)
        self.mean = Shares(audit, Groups(row, group, (1 / self._posts).astype(np.float32)[member], groups))
        rest = (np.argsort(np.argsort(-mentions, kind="stable")) >= MOST_MENTIONED)[politician]
        self.rest = Shares(audit, Groups.merged(row[rest], group[rest], groups))

    def difference(self, label: int, first: int, second: int) -> Estimate:
        """The difference of two means, widened for how much politicians differ within each group."""
        audit = self.mean.audit
        within = self.mean.difference(label, first, second, self.mean.share(label))
        labelled = np.where(audit.gold >= 0, audit.answers[audit.gold, label], audit.predicted[:, label])
        # Errors pull a model's shares together, by its recall less its false-positive rate. Undo that for the spread.
        yes, no, said = audit.outcomes(label)
        recall, false = ((audit.sample.weight @ (x & said)) / max(audit.sample.weight @ x, 1e-9) for x in (yes, no))
        shares = self._members.total(labelled) / self._posts / max(recall - false, 0.3)
        spread = 0.0
        for own in (shares[self._group == group] for group in (first, second)):
            spread += special.stdtrit(len(own) - 1, TAIL) ** 2 * own.var(ddof=1) / len(own) if len(own) > 1 else np.nan
        below, above = (np.sqrt((bound - within.value) ** 2 + spread) for bound in (within.low, within.high))
        value = np.where(np.isnan(spread), np.nan, within.value)  # one politician says nothing about a group of them
        return Estimate(value, np.maximum(value - below, -1), np.minimum(value + above, 1))
