"""Long training goes on from its last checkpoint when its worker is lost."""

import itertools
import logging
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

import torch
from safetensors.torch import load_file, save_file

from sterling.store.artifacts import Artifacts
from sterling.worker import give_way

if TYPE_CHECKING:
    from sterling_trainer.loop import Best

log = logging.getLogger(__name__)

_scope: ContextVar[tuple[Artifacts, Iterator[str]] | None] = ContextVar("checkpoints", default=None)


@contextmanager
def resumable(artifacts: Artifacts, key: str) -> Iterator[None]:
    """Keep checkpoints of every training loop that runs while the artifact `key` is being made."""
    folder = f"checkpoints/{key.replace('/', '-')}"
    token = _scope.set((artifacts, (f"{folder}/{loop}" for loop in itertools.count())))
    try:
        yield
        artifacts.delete(folder)
    finally:
        _scope.reset(token)


class Checkpoint:
    """The state of one training loop. Outside `resumable` it does nothing."""

    def __init__(self, optimiser: torch.optim.Optimizer, best: "Best | None" = None) -> None:
        self.optimiser, self.best = optimiser, best
        self.parameters = [p for group in optimiser.param_groups for p in group["params"]]
        scope = _scope.get()
        self.artifacts = scope[0] if scope else None
        self.key = next(scope[1]) if scope else ""
        self.interval = float(os.environ.get("STERLING_CHECKPOINT_SECONDS") or 120)
        self.saved_at = time.monotonic()

    def offer(self, step: int) -> None:
        """Call it after each step, once `best` has seen that step."""
        if not self.artifacts or time.monotonic() - self.saved_at < self.interval:
            return
        kept, score, kept_step = (self.best.kept, self.best.score, self.best.step) if self.best else ([], -math.inf, 0)
        tensors = {"marks": torch.tensor([step, score, kept_step], dtype=torch.float64), "rng": torch.get_rng_state()}
        tensors |= {f"best/{i}": value for i, value in enumerate(kept)}
        for i, parameter in enumerate(self.parameters):
            tensors[f"weights/{i}"] = parameter.data
            tensors |= {f"{name}/{i}": value for name, value in self.optimiser.state[parameter].items()}
        with self.artifacts.create(self.key) as path:
            save_file({name: value.contiguous() for name, value in tensors.items()}, path)
        self.saved_at = time.monotonic()
        give_way()

    def restore(self) -> int:
        """Load the last checkpoint, if there is one, and return the steps that it had done."""
        if not self.artifacts or not self.artifacts.exists(self.key):
            return 0
        saved = load_file(self.artifacts.path(self.key))
        weights = [saved.get(f"weights/{i}", torch.empty(0)) for i in range(len(self.parameters))]
        if [w.shape for w in weights] != [p.shape for p in self.parameters]:
            return 0  # made from other posts, some of which have been erased since
        for i, (parameter, value) in enumerate(zip(self.parameters, weights, strict=True)):
            parameter.data.copy_(value)
            moments = [name for name in ("step", "exp_avg", "exp_avg_sq") if f"{name}/{i}" in saved]
            self.optimiser.state[parameter] = {n: saved[f"{n}/{i}"].to(parameter.device, copy=True) for n in moments}
        step, score, kept_step = saved["marks"].tolist()
        if self.best and kept_step:
            self.best.score, self.best.step = score, int(kept_step)
            self.best.kept = [saved[f"best/{i}"].clone() for i in range(len(self.best.parameters))]
        torch.set_rng_state(saved["rng"])
        log.info("training resumes from a checkpoint", extra={"step": int(step)})
        return int(step)
