"""Training that is cut off goes on from its checkpoint, and ends where unbroken training does."""

import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file

from sterling.core.recipe import RECIPES
from sterling.store.artifacts import Artifacts
from sterling_trainer.checkpoints import resumable
from sterling_trainer.finetune import Examples, finetune


def test_resumed_training_gives_the_same_weights(tiny_model, example, tmp_path, monkeypatch):
    posts = [json.loads(line) for line in (example / "posts.jsonl").open()][:64]
    targets = np.eye(2)[[int(post["labels"] == ["other"]) for post in posts]]
    train, dev = (Examples([p["text"] for p in posts[part]], targets[part]) for part in (slice(48), slice(48, 64)))
    recipe, seen = replace(RECIPES["default"], epochs=4, min_steps=0, batch_size=16), []
    task = {"labels": ["offensive", "other"], "multi_label": False, "recipe": recipe, "dev": dev}
    artifacts = Artifacts(str(tmp_path / "store"), tmp_path)

    def killed_late(fraction):
        if fraction > 0.7:
            raise KeyboardInterrupt

    finetune(tiny_model, train, tmp_path / "unbroken", progress=lambda fraction: None, **task)
    monkeypatch.setenv("STERLING_CHECKPOINT_SECONDS", "0")
    with pytest.raises(KeyboardInterrupt), resumable(artifacts, "model"):
        finetune(tiny_model, train, tmp_path / "broken", progress=killed_late, **task)
    with resumable(artifacts, "model"):
        finetune(tiny_model, train, tmp_path / "resumed", progress=seen.append, **task)

    assert min(seen) > 0.7
    unbroken, resumed = (load_file(tmp_path / name / "model.safetensors") for name in ("unbroken", "resumed"))
    for name, weights in unbroken.items():
        np.testing.assert_allclose(resumed[name], weights, atol=1e-6)
    assert artifacts.every_key() == set()
