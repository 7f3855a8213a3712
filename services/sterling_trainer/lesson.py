"""What one training job learns from, and the fine-tuning stages that it runs."""

import json
import math
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sterling.core import metrics, transfer
from sterling.core.campaign import Campaign
from sterling.core.recipe import Recipe
from sterling.settings import resolve_model
from sterling.store import models, texts
from sterling.store.artifacts import key_for
from sterling.worker import Job
from sterling_trainer import encoders
from sterling_trainer.checkpoints import resumable
from sterling_trainer.finetune import Examples, finetune
from sterling_trainer.running import predict

SOURCE_PASSES = 10_000  # posts seen, after which more epochs on a source add little
POOL_SAMPLE = 400  # posts that show how common each class really is
REPLAY = 800  # source posts that stay in the mix beside the gold ones


def encoder_folder(name: str) -> Path:
    return encoders.fetch(resolve_model(name))


def encoder_identity(folder: Path) -> list[Any]:
    """Differs when the encoder does, at less cost than reading its weights."""
    return [str(folder.resolve()), *((p.name, p.stat().st_size, p.stat().st_mtime) for p in sorted(folder.iterdir()))]


def join(*parts: Examples) -> Examples:
    weights = [np.ones(len(part.texts)) if part.weights is None else part.weights for part in parts]
    all_texts = [text for part in parts for text in part.texts]
    return Examples(all_texts, np.vstack([part.targets for part in parts]), np.concatenate(weights))


def subset(examples: Examples, rows: metrics.Ints) -> Examples:
    return Examples([examples.texts[row] for row in rows], examples.targets[rows])


def _examples(labelled: texts.Labelled) -> Examples:
    return Examples(labelled.texts, labelled.truth.astype(np.float32))


class Lesson:
    def __init__(self, job: Job, campaign: Campaign, recipe: Recipe, scratch: Path) -> None:
        self.job, self.campaign, self.options, self.recipe = job, campaign, campaign.options, recipe
        self.scratch, self.rng = scratch, np.random.default_rng(recipe.seed)
        self.adapted = campaign.progress.adapted if campaign.adapts(job.payload["labels"]) else None
        self.stages: list[dict[str, Any]] = []
        self.planned = 1 + bool(self.options.sources)  # stages, for the progress bar
        with job.db.read() as conn:
            self.parent = models.get(conn, job.payload["parent"]) if job.payload["parent"] else None
            gold = texts.from_gold(conn, campaign, job.payload["labels"])
            self.gold, self._labelled_hashes, self.erased = _examples(gold), gold.text_hashes, gold.erased
            self._pool_sample = texts.from_pool(conn, campaign, POOL_SAMPLE)
            files = {role: pool for role in ("dev", "test") if (pool := getattr(self.options, role))}
            self.held_out = {role: _examples(texts.from_file(conn, campaign, pool)) for role, pool in files.items()}
            sources = [(_examples(texts.from_file(conn, campaign, s.pool, s.mapping)), s) for s in self.options.sources]
        parts = [subset(part, transfer.balanced_rows(part.targets, s.balance, self.rng)) for part, s in sources]
        self.source = join(*parts) if parts else None

    @cached_property
    def encoder(self) -> Path:
        progress = self.campaign.progress
        assert progress.encoder is not None
        return self.job.artifacts.path(self.adapted) if self.adapted else encoder_folder(progress.encoder["name"])

    def unlabelled(self, count: int) -> list[str]:
        with self.job.db.read() as conn:
            pool = texts.from_pool(conn, self.campaign, count, self._labelled_hashes)
        return [pool[i] for i in self.rng.permutation(len(pool))]

    def fit(self, stage: str, start: Path, examples: Examples, out: Path | None = None, **changes: Any) -> Path:
        """Run one stage of fine-tuning, with `changes` to the recipe, and return the model's folder."""
        done, out = len(self.stages), out or self.scratch / f"stage-{len(self.stages)}"
        record = finetune(
            start,
            examples,
            out,
            labels=self.campaign.label_names,
            label_texts=[label.text for label in self.campaign.labels],
            multi_label=self.options.multi_label,
            recipe=replace(self.recipe, **changes),
            dev=self.held_out.get("dev"),
            pool=self._pool_sample if stage == "gold" else None,
            progress=lambda fraction: self.job.progress(min((done + fraction) / self.planned, 0.99)),
        )
        self.stages.append({"stage": stage, **record})
        return out

    def record_scores(self, model: Path) -> None:
        """Add per-class scores to the latest stage. They are for the record, and decide nothing."""
        for role, posts in self.held_out.items():
            predicted = metrics.decide(predict(model, posts.texts, exact=False), self.options.multi_label)
            self.stages[-1][role] = metrics.summary(posts.targets > 0.5, predicted, self.campaign.label_names)

    @cached_property
    def source_model(self) -> Path:
        """Trained on the sources alone. It is the slowest stage, so every model that starts from it shares it."""
        assert self.source is not None
        inputs = encoder_identity(self.encoder), self.source, self.campaign.labels, self.options.multi_label
        key, artifacts = key_for("sources", *inputs, self.held_out.get("dev"), self.recipe), self.job.artifacts
        if artifacts.exists(key):
            self.stages.append(json.loads((artifacts.path(key) / "stage.json").read_text()))
        else:
            with resumable(artifacts, key), artifacts.create(key) as out:
                epochs = self.recipe.epochs
                if self.recipe.min_steps is None:  # the recipe leaves the length open
                    epochs = min(epochs, math.ceil(SOURCE_PASSES / len(self.source.texts)))
                self.fit("source", self.encoder, self.source, out, epochs=epochs)
                (out / "stage.json").write_text(json.dumps(self.stages[-1]))
        return artifacts.path(key)

    def supervised(self) -> Path:
        """The model that the source and gold labels make, with no silver."""
        if self.parent:
            with self.job.db.read() as conn:
                new = texts.from_gold(conn, self.campaign, self.job.payload["labels"], skip=self.parent.labels)
            examples = _examples(new) if new.texts else self.gold  # the new ones may have been erased
            return self.fit("update", self.job.artifacts.path(self.parent.weights), examples)
        if self.source is None:
            return self.fit("gold", self.encoder, self.gold)
        if not self.gold.texts:
            return self.source_model
        replay = subset(self.source, self.rng.permutation(len(self.source.texts))[:REPLAY])
        mix = join(replay, *[self.gold] * (self.recipe.epochs + 1))
        return self.fit("source and gold", self.source_model, mix, epochs=1, min_steps=0)
