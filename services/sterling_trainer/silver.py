"""Self-training: ways for a model to learn from its own labels on the pool. Each returns the final model's folder."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from sterling.core import quick, transfer
from sterling.core.metrics import Floats, decide
from sterling_trainer.finetune import Examples
from sterling_trainer.lesson import Lesson, encoder_folder, join
from sterling_trainer.running import embed, predict

ANCHORED_POSTS = 4000
MIN_ANCHORED_POSTS = 1000  # with fewer, a pool's own words cannot be told from chance
RAREST_SHARE = 0.15  # by default; with a rarer class the student measured worse than its teacher
FEWEST_FOR_QUICK = 100  # gold labels


def _label(lesson: Lesson, teacher: Path, texts: list[str]) -> Examples:
    return Examples(texts, decide(predict(teacher, texts, exact=False), lesson.options.multi_label).astype(np.float32))


def _teacher(lesson: Lesson) -> tuple[Path, Iterator[tuple[str, list[str]]]]:
    """The supervised model, and a name and a block of pool texts for each iteration. No text is in two blocks."""
    size = lesson.options.silver_block
    pool = lesson.unlabelled(size * lesson.options.silver_iterations)
    blocks = [pool[start : start + size] for start in range(0, len(pool), size)]
    lesson.planned += len(blocks)
    teacher = lesson.supervised()
    lesson.record_scores(teacher)
    return teacher, ((f"iteration {number}", block) for number, block in enumerate(blocks, 1))


def _student(lesson: Lesson) -> Path:
    return encoder_folder(lesson.options.student) if lesson.options.student else lesson.encoder


def _in_place(lesson: Lesson, student: Path | None) -> Path:
    """Predict a block, train on it, and repeat. A `student` takes over from the teacher after the first block."""
    model, blocks = _teacher(lesson)
    for stage, block in blocks:
        model, student = lesson.fit(stage, student or model, _label(lesson, model, block)), None
        lesson.record_scores(model)
    return model


def _afresh(lesson: Lesson, encoder: Path, *known: Examples | None) -> Path:
    """Train a new model for each block, on the `known` examples and all that the teacher has labelled so far."""
    teacher, blocks = _teacher(lesson)
    model, parts = teacher, [part for part in known if part]
    for stage, block in blocks:
        parts.append(_label(lesson, teacher, block))
        model = lesson.fit(stage, encoder, join(*parts))
        lesson.record_scores(model)
    return model


def _anchored(lesson: Lesson) -> Path:
    """One more pass, over the gold labels and silver ones that keep the teacher's class shares."""
    pool = lesson.unlabelled(ANCHORED_POSTS)
    lesson.planned += 1
    teacher = lesson.supervised()
    if len(pool) < MIN_ANCHORED_POSTS:
        return teacher
    probs, truth = predict(teacher, pool, exact=False), lesson.gold.targets > 0.5
    if lesson.options.self_training == "auto" and decide(probs, False).mean(axis=0).min() < RAREST_SHARE:
        return teacher
    lesson.record_scores(teacher)
    second = _quick_opinion(lesson, pool) if len(truth) >= FEWEST_FOR_QUICK else None
    targets = transfer.anchored(probs, pool + lesson.gold.texts, truth, second, lesson.options.multi_label)
    examples = join(Examples(pool, targets), lesson.gold)
    return lesson.fit("silver", teacher, examples, epochs=1, min_steps=0, balance=0.0, pace=0.5)


def _quick_opinion(lesson: Lesson, pool: list[str]) -> Floats:
    """It reads the encoder as it was before fine-tuning, so it errs on other posts than the teacher does."""
    gold, label_texts = lesson.gold, [label.text for label in lesson.campaign.labels]
    parts = gold.texts, label_texts, pool
    embeddings = np.split(embed(lesson.encoder, [*chain(*parts)]), np.cumsum([len(gold.texts), len(label_texts)]))
    labelled, named, others = map(quick.Features, embeddings, map(quick.word_counts, parts))
    return quick.probabilities(labelled, gold.targets > 0.5, named, others, lesson.options.multi_label)


METHODS: dict[str, Callable[[Lesson], Path]] = {
    "off": Lesson.supervised,
    "anchored": _anchored,
    "dynamic": lambda lesson: _in_place(lesson, None),
    "dynamic-student": lambda lesson: _in_place(lesson, _student(lesson)),
    "cumulative": lambda lesson: _afresh(lesson, lesson.encoder, lesson.source, lesson.gold),
    "student": lambda lesson: _afresh(lesson, _student(lesson)),
    "gold-silver": lambda lesson: _afresh(lesson, _student(lesson), lesson.gold),
}
