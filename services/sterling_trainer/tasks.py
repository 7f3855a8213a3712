"""The trainer's jobs."""

import json
import os
import shutil
import tempfile
import time
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import torch._dynamo  # noqa: F401 (an optimiser loads it, which would take each job's process over a second)

from sterling.core.campaign import Campaign
from sterling.core.recipe import RECIPES
from sterling.store import campaigns, models, texts
from sterling.store.artifacts import key_for
from sterling.worker import Handler, Job
from sterling_trainer import encoders, export, silver
from sterling_trainer.adapt import adapt
from sterling_trainer.checkpoints import resumable
from sterling_trainer.device import device
from sterling_trainer.lesson import Lesson, encoder_folder, encoder_identity
from sterling_trainer.standalone import standalone

ADAPTATION_POSTS = 200_000
PARITY_POSTS = 64


def _campaign(job: Job, posts: int) -> tuple[Campaign, list[str]]:
    """The job's campaign, and up to so many of its texts."""
    with job.db.read() as conn:
        campaign = campaigns.get(conn, job.row.campaign_id)
        return campaign, texts.from_pool(conn, campaign, posts)


def fetch(job: Job) -> dict[str, Any]:
    encoder_folder(job.payload["model"])
    return {}


def prepare_encoder(job: Job) -> dict[str, Any]:
    """Choose the campaign's encoder, and export it for embedding."""
    campaign, sample = _campaign(job, encoders.ADAPTED_FROM)
    name = campaign.options.model or encoders.default_encoder(sample)
    folder = encoder_folder(name)
    if not job.artifacts.exists(key := key_for("encoders", encoder_identity(folder))):
        with job.artifacts.create(key) as out:
            export.export(folder, sample[:PARITY_POSTS], out)
    return {
        "name": name,
        "onnx": key,
        "device": device(),
        "adapt": encoders.adapts_by_default(campaign.options, len(sample)),
    }


def adapt_encoder(job: Job) -> dict[str, Any]:
    """The result does not depend on the campaign's seed or labels, so campaigns on one pool share it."""
    campaign, pool = _campaign(job, ADAPTATION_POSTS)
    assert campaign.progress.encoder is not None
    folder, recipe = encoder_folder(campaign.progress.encoder["name"]), RECIPES[campaign.options.recipe]
    if not job.artifacts.exists(key := key_for("adapted", encoder_identity(folder), pool, recipe)):
        with resumable(job.artifacts, key), job.artifacts.create(key) as out:
            adapt(folder, pool, out, recipe, job.progress)
    return {"artifact": key}


def train(job: Job) -> dict[str, Any]:
    campaign, sample = _campaign(job, PARITY_POSTS)
    recipe = replace(RECIPES[campaign.options.recipe], seed=campaign.options.seed)
    key = f"{campaign.folder}/{job.row.id}-{job.row.claim}"
    with resumable(job.artifacts, f"{campaign.folder}/{job.row.id}"), job.artifacts.create(f"{key}-weights") as weights:
        lesson = Lesson(job, campaign, recipe, weights.parent)
        method = campaign.options.silver_method if job.payload["finished"] else "off"
        shutil.copytree(silver.METHODS[method](lesson), weights, copy_function=os.link)  # it may be a cached model
        began = time.monotonic()
        with job.artifacts.create(f"{key}-onnx") as onnx:
            parity = export.export(weights, sample, onnx)
    assert campaign.progress.encoder is not None
    record = {
        "encoder": campaign.progress.encoder["name"],
        "adapted": bool(lesson.adapted),
        "erased": lesson.erased,
        "device": device(),
        "recipe": recipe,
        "versions": {name: version(name) for name in ("torch", "transformers", "onnx")},
        "self_training": method,
        "stages": lesson.stages,
        "export": parity | {"seconds": round(time.monotonic() - began, 2)},
        "seconds": round(time.time() - job.row.started_at, 2),
    }
    return {"weights": f"{key}-weights", "onnx": f"{key}-onnx", "label_ids": campaign.label_ids, "training": record}


def package(job: Job) -> dict[str, Any]:
    """A model as one zip: weights that stock `transformers` loads, the ONNX form, the cleaning and the card."""
    with job.db.read() as conn:
        model = models.get(conn, job.payload["model_id"])
        campaign = campaigns.get(conn, model.campaign_id)
        cleaning = {"preset": campaign.options.cleaning, "names": texts.hidden_names(conn, campaign).spellings}
    if not job.artifacts.exists(key := key_for(campaign.folder, model.id, job.payload["card"], cleaning)):
        with job.artifacts.create(key) as out, tempfile.TemporaryDirectory(dir=out.parent) as scratch:
            folder = Path(scratch) / "model"
            standalone(job.artifacts.path(model.weights), folder)
            shutil.copytree(job.artifacts.path(model.onnx), folder / "onnx")
            names = campaign.label_names  # they may have been renamed since the training
            ids = {name: i for i, name in enumerate(names)}
            _amend(folder / "config.json", id2label=dict(enumerate(names)), label2id=ids)
            _amend(folder / "onnx" / "model.json", labels=names)
            (folder / "README.md").write_text(job.payload["card"], encoding="utf-8")
            (folder / "cleaning.json").write_text(json.dumps(cleaning))
            _zip(folder, out)
    return {"artifact": key}


def _amend(file: Path, **values: object) -> None:
    file.write_text(json.dumps(json.loads(file.read_bytes()) | values, indent=2))


def _zip(folder: Path, out: Path) -> None:
    with ZipFile(out, "w") as archive:  # not compressed: weights hardly shrink
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))


HANDLERS: dict[str, Handler] = {
    "fetch": fetch,
    "encoder": prepare_encoder,
    "adapt": adapt_encoder,
    "train": train,
    "package": package,
}
