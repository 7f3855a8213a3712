"""A frozen model's scores, and the draws made from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.core.intervals import Array
from sterling.core.metrics import decide
from sterling.store.artifacts import Artifacts
from sterling.store.db import Row
from sterling.store.models import load_arrays
from sterling.store.tables.audits import draws
from sterling.store.tables.campaigns import items


class ScoredPosts:
    """Keys, text hashes and labels in key order. Indexing by rows reads their probabilities, one shard at a time.

    A million posts with thirty labels would otherwise take a third of the coordinator's memory.
    """

    def __init__(self, artifacts: Artifacts, shards: Sequence[Row], labels: int, multi_label: bool) -> None:
        self._artifacts, self._shards = artifacts, shards
        self._starts = np.cumsum([0, *(shard.posts for shard in shards)])
        self._recent: tuple[int, Array] = (-1, np.zeros(0))
        self.keys, self.hashes = np.empty((2, self._starts[-1]), np.int64)
        self.predicted = np.empty((len(self.keys), labels), bool)
        for shard, start, end in zip(shards, self._starts, self._starts[1:], strict=False):
            arrays = load_arrays(artifacts, shard.artifact)
            self.keys[start:end], self.hashes[start:end] = arrays["keys"], arrays["text_hashes"]
            self.predicted[start:end] = decide(arrays["probs"], multi_label)
        self._place = np.arange(len(self.keys), dtype=np.int32)
        if (self.keys[1:] < self.keys[:-1]).any():  # a new roster brought in posts between those scored earlier
            self._place = order = self.keys.argsort().astype(np.int32)
            self.keys, self.hashes, self.predicted = self.keys[order], self.hashes[order], self.predicted[order]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Array | slice) -> Array:
        place = self._place[rows]
        shard = np.searchsorted(self._starts, place, side="right") - 1
        probs = np.empty((len(place), self.predicted.shape[1]), np.float32)
        for number in np.unique(shard):
            if self._recent[0] != number:
                with np.load(self._artifacts.path(self._shards[number].artifact)) as arrays:
                    self._recent = (number, arrays["probs"])
            wanted = np.flatnonzero(shard == number)
            probs[wanted] = self._recent[1][place[wanted] - self._starts[number]]
        return probs


def find(ordered: Array, values: Array) -> Array:
    """The position of each value in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(values), -1, np.int32)
    at = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1).astype(np.int32)
    at[ordered[at] != values] = -1
    return np.asarray(at)


def add_draw(conn: Connection, model_id: int, **values: Any) -> None:
    conn.execute(draws.insert().values(model_id=model_id, **values))


def draws_of(conn: Connection, model_id: int) -> Sequence[Row]:
    return conn.execute(draws.select().where(draws.c.model_id == model_id).order_by(draws.c.id)).all()


def never_shown(conn: Connection, campaign: Campaign) -> Array:
    """The text hashes that were drawn, but that no annotator has seen."""
    unseen = items.c.campaign_id == campaign.id, items.c.purpose != "train", ~items.c.handed
    return np.array(conn.scalars(sa.select(items.c.text_hash).where(*unseen)).all(), np.int64)
