"""A campaign's deep models, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.core.errors import NotFound
from sterling.core.metrics import Bools, Floats, Ints, indicators
from sterling.store import gold
from sterling.store.artifacts import Artifacts
from sterling.store.db import Row
from sterling.store.tables.campaigns import models, shards


def add(conn: Connection, campaign: Campaign, **values: Any) -> Row:
    return conn.execute(models.insert().values(campaign_id=campaign.id, **values).returning(models)).one()


def update(conn: Connection, model_id: int, **values: Any) -> None:
    conn.execute(models.update().where(models.c.id == model_id).values(values))


def get(conn: Connection, model_id: int) -> Row:
    if model := conn.execute(models.select().where(models.c.id == model_id)).first():
        return model
    raise NotFound(f"There is no model {model_id}.")


def current(conn: Connection, campaign: Campaign) -> list[Row]:
    """The models that know the campaign's present set of labels, oldest first."""
    rows = conn.execute(models.select().where(models.c.campaign_id == campaign.id).order_by(models.c.id))
    return [model for model in rows if model.label_ids == campaign.label_ids]


def add_shard(conn: Connection, model_id: int, **values: Any) -> None:
    conn.execute(shards.insert().values(model_id=model_id, **values))


def drop_shard(conn: Connection, artifact: str) -> None:
    conn.execute(shards.delete().where(shards.c.artifact == artifact))


def shards_of(conn: Connection, model_id: int) -> Sequence[Row]:
    return conn.execute(shards.select().where(shards.c.model_id == model_id).order_by(shards.c.id)).all()


def save_arrays(path: Path, **arrays: Any) -> None:
    with path.open("wb") as file:
        np.savez(file, **arrays)


def load_arrays(artifacts: Artifacts, key: str) -> dict[str, Any]:
    with np.load(artifacts.path(key)) as arrays:
        return dict(arrays)


@dataclass(frozen=True)
class Scores:
    """A model's verdict on posts, in key order. Posts may have been erased or deselected since."""

    keys: Ints
    text_hashes: Ints
    probs: Floats  # [posts, classes], in the order of the model's `label_ids`
    late: Bools  # scored after the audit was drawn


def pool_scores(artifacts: Artifacts, model: Row, parts: Sequence[Row]) -> Scores:
    """`parts` is `shards_of(model)`."""
    none = np.zeros(0, np.int64)
    loaded = [{"keys": none, "text_hashes": none, "probs": np.zeros((0, len(model.label_ids)), np.float32)}]
    loaded += [load_arrays(artifacts, part.artifact) for part in parts]
    keys, hashes, probs = (np.concatenate([part[name] for part in loaded]) for name in ("keys", "text_hashes", "probs"))
    late = np.repeat(np.array([part.late for part in parts], bool), [part.posts for part in parts])
    order = keys.argsort()  # shards divide the pool by text, so that each is scored once
    return Scores(keys[order], hashes[order], probs[order], late[order])


def held_out(conn: Connection, artifacts: Artifacts, campaign: Campaign) -> tuple[Floats, Bools]:
    """Probabilities and truth for training labels, each from the last model trained before the label arrived."""
    answered = [row for row in gold.for_training(conn, campaign) if row.purpose != "given"]
    probs = np.full((len(answered), len(campaign.labels)), np.nan, np.float32)
    for model in current(conn, campaign):
        if model.scores and model.labels < len(answered):
            scores = load_arrays(artifacts, model.scores)
            row_of = {text_hash: i for i, text_hash in enumerate(scores["text_hashes"].tolist())}
            for i, row in enumerate(answered[model.labels :], model.labels):
                if row.text_hash in row_of:
                    probs[i] = scores["probs"][row_of[row.text_hash]]
    known = ~np.isnan(probs[:, 0])
    return probs[known], indicators([row.labels for row in answered], campaign.label_ids)[known]
