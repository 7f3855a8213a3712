"""How the deep learner is trained: plain JSON values, so that a recipe can be stored and be part of a cache key."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """Training settings. None means "choose by the encoder and the data"; docs/learning.md gives the rules."""

    seed: int = 0
    max_length: int = 256  # tokens kept of a post

    epochs: int = 3
    batch_size: int = 32
    min_steps: int | None = None  # few labels need more passes than `epochs`
    learning_rate: float | None = None
    pace: float = 1.0  # what the body's rate is multiplied by
    head_learning_rate: float | None = 1e-3  # None: the body's rate
    warmup: float = 0.1  # share of the steps
    weight_decay: float = 0.01
    dropout: float = 0.1
    freeze: bool = True  # the word embeddings and, on a CPU, all but the top six layers
    balance: float = 0.5  # rare classes weigh (1 / share) ** balance in the loss
    informed_head: bool = True  # start a new head from the label texts and class shares, not at random

    mlm_epochs: int = 5
    mlm_batch_size: int = 32
    mlm_learning_rate: float = 5e-5
    mlm_mask_share: float = 0.15
    mlm_cpu_steps: int | None = 400  # the most steps taken on a CPU; None: no cap


def _plain(*, batch_size: int, learning_rate: float, warmup: float) -> Recipe:
    """Textbook fine-tuning, as both papers did it: five epochs, every weight at one rate, an unweighted loss."""
    return Recipe(
        epochs=5,
        batch_size=batch_size,
        min_steps=0,
        learning_rate=learning_rate,
        head_learning_rate=None,
        warmup=warmup,
        weight_decay=0.0,
        freeze=False,
        balance=0.0,
        informed_head=False,
        mlm_batch_size=64,
        mlm_learning_rate=1e-4,
        mlm_cpu_steps=None,
    )


RECIPES: dict[str, Recipe] = {
    "default": Recipe(),
    "paper-active": _plain(batch_size=32, learning_rate=5e-5, warmup=0.0),
    # This paper used the defaults of the simpletransformers library.
    "paper-transfer": _plain(batch_size=16, learning_rate=4e-5, warmup=0.06),
}
