"""The rule that turns several answers to one post into its gold label."""

from collections import Counter
from collections.abc import Sequence


def settle(votes: Sequence[Sequence[int]], multi_label: bool) -> list[int]:
    """The majority wins, and a tie goes to whoever answered first. Under multi-label, label by label.

    `votes` are in the order in which they were first given. If every voter gave a label and none has a majority,
    the first vote stands.
    """
    counts, first = Counter(label for vote in votes for label in vote), votes[0]
    if not multi_label:
        return [counts.most_common(1)[0][0]]  # of equal counts, the one seen first
    winners = sorted(label for label, count in counts.items() if 2 * count + (label in first) > len(votes))
    return winners if winners or not all(votes) else list(first)
