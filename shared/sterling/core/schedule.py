"""When a campaign picks, trains and looks further into the pool, as functions of the number of labels it has."""

import math
from dataclasses import dataclass

from sterling.core.options import Options

SECONDS_PER_ANSWER = 5  # a person's pace
SAMPLE_CHUNK = 4096  # texts embedded by one job


def sample_size(labels: int) -> int:
    """Texts in the working sample. It does not depend on the pool, so neither does the cost of a round."""
    return SAMPLE_CHUNK * min(1 + labels // 50, 12)


def lag(labels: int) -> int:
    """Answers that a person gives while a model is trained on `labels` and scores the working sample on 2 cores."""
    return math.ceil((120 + 0.06 * labels) / SECONDS_PER_ANSWER)


@dataclass(frozen=True)
class Schedule:
    options: Options
    budget: int  # labels that training may spend

    @property
    def continuous(self) -> bool:
        """Both learners pick, and nobody waits. Under the other protocols each round waits for its deep model."""
        return self.options.protocol == "continuous"

    @property
    def lockstep(self) -> bool:
        return self.options.lockstep or not self.continuous

    @property
    def strategy(self) -> str:
        if self.options.protocol in ("random", "upper-bound"):
            return "random"
        return self.options.strategy or ("balanced" if self.continuous else "least-confidence")

    @property
    def steered(self) -> bool:
        """Even the first picks are chosen. Otherwise they are a plain random sample, as a baseline needs."""
        return self.continuous and self.strategy != "random"

    @property
    def initial_size(self) -> int:
        """The first round, which is picked by keyword or at random while there are no embeddings yet."""
        return self.options.initial_size or (10 if self.continuous else max(self.budget // 5, 1))

    def round_size(self, labels: int) -> int:
        if labels < self.initial_size:
            return self.initial_size - labels
        if self.options.protocol in ("two-step", "random", "upper-bound"):
            return max(self.budget - labels, 1)
        if self.continuous:
            return self.options.round_size or min(max(labels // 20, 10), 100)
        size = self.options.round_size or self.initial_size
        return size - (labels - self.initial_size) % size

    def sample_size(self, labels: int) -> int:
        return sample_size(labels) if self.continuous else 500_000

    def lag(self, labels: int) -> int:
        return lag(labels) if self.continuous else 0

    def training_points(self) -> list[int]:
        """Label counts at which a deep model is trained to help pick. None is so late that it could not."""
        if self.continuous:
            points = [0] * bool(self.options.sources or self.options.gold) + [250 << i for i in range(16)]
        elif self.options.protocol == "two-step":
            points = [self.initial_size]
        elif self.options.protocol in ("reinit", "update"):
            points = list(range(self.initial_size, self.budget, self.options.round_size or self.initial_size))
        else:
            points = []
        return [point for point in points if point + self.lag(point) < self.budget]
