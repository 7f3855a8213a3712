"""The training loop that adaptation and fine-tuning share."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from sterling_trainer.batches import Ints
from sterling_trainer.checkpoints import Checkpoint
from sterling_trainer.device import mixed_precision

Progress = Callable[[float], None]


def shuffled(count: int, batch_size: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Endless batches of indices, each pass in a new order."""
    while True:
        yield from np.array_split(rng.permutation(count), -(-count // batch_size))


class Best:
    """Remembers a module's trained weights at its highest score."""

    def __init__(self, module: nn.Module) -> None:
        self.parameters = [p for p in module.parameters() if p.requires_grad]
        self.score, self.step = -np.inf, 0
        self.kept: list[Tensor] = []

    def offer(self, score: float, step: int) -> None:
        if score >= self.score:
            self.score, self.step, self.kept = score, step, [p.detach().clone() for p in self.parameters]

    def restore(self) -> None:
        for parameter, value in zip(self.parameters, self.kept, strict=False):
            parameter.data.copy_(value)


def train(
    groups: Iterable[tuple[Iterable[nn.Parameter], float]],
    loss: Callable[[Ints], Tensor],
    batches: Iterator[Ints],
    *,
    steps: int,
    warmup: float,
    decay: float,
    best: Best | None = None,
) -> Iterator[int]:
    """AdamW on (parameters, learning rate) groups; the rates rise and fall linearly. Yields the steps done."""
    optimiser = torch.optim.AdamW(
        [{"params": [p for p in params if p.requires_grad], "lr": rate} for params, rate in groups],
        weight_decay=decay,
        fused=True,
    )
    rates = [group["lr"] for group in optimiser.param_groups]
    parameters = [p for group in optimiser.param_groups for p in group["params"]]
    rising, pieces = int(warmup * steps), 1
    checkpoint = Checkpoint(optimiser, best)
    done = checkpoint.restore()
    for step, posts in islice(enumerate(batches), done, steps):
        while True:
            optimiser.zero_grad()
            try:
                for piece in np.array_split(posts, min(pieces, len(posts))):
                    with mixed_precision():
                        value = loss(piece) * len(piece) / len(posts)
                    value.backward()  # type: ignore[no-untyped-call]
                break
            except torch.OutOfMemoryError:
                if pieces >= len(posts):
                    raise
                pieces *= 2  # the same step, in parts that fit the GPU
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * min((step + 1) / (rising + 1), (steps - step) / (steps - rising))
        # Clips the gradient's norm to 1: the fused step divides by `grad_scale`, which saves a pass over memory.
        gradients = [p.grad.flatten() for p in parameters if p.grad is not None]
        optimiser.grad_scale = torch.stack([g @ g for g in gradients]).sum().sqrt().clamp(min=1.0)  # type: ignore[attr-defined]
        optimiser.step()
        yield step + 1
        checkpoint.offer(step + 1)
