"""A frozen model's scores, and the draws made from them."""

import tempfile
import weakref
from collections.abc import Callable, Sequence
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
from sterling.store.queue import WAITING
from sterling.store.tables.answers import annotations, items, leases
from sterling.store.tables.audits import draws

WINDOW_VALUES = 1 << 21


class ScoredPosts:
    """Keys, text hashes and labels in key order. Indexing by rows gives their probabilities.

    Those stay in a temporary file: for a million posts and thirty labels they would fill a third of the coordinator.
    """

    def __init__(self, artifacts: Artifacts, shards: Sequence[Row], labels: int, multi_label: bool) -> None:
        keys, hashes = np.empty((2, sum(shard.posts for shard in shards)), np.int64)
        predicted, start = np.empty((len(keys), labels), bool), 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for shard in shards:
            arrays, rows = load_arrays(artifacts, shard.artifact), slice(start, start := start + shard.posts)
            keys[rows], hashes[rows] = arrays["keys"], arrays["text_hashes"]
            predicted[rows] = decide(arrays["probs"], multi_label)
            self._file.write(arrays["probs"].astype(np.float32).tobytes())
        self._file.flush()
        self._place = order = keys.argsort().astype(np.int32)
        self.keys, self.hashes, self.predicted = keys[order], hashes[order], predicted.take(order, axis=0)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Array | slice) -> Array:
        return self.take(rows, slice(None))

    def take(self, rows: Array | slice, labels: int | slice) -> Array:
        """The file is mapped a window at a time, since mapped pages count as the process's memory."""
        place, width = self._place[rows], self.predicted.shape[1]
        probs, window = np.empty((len(place), *np.empty(width)[labels].shape), np.float32), WINDOW_VALUES // width
        for start in range(0, len(self), window):
            inside = np.flatnonzero((place >= start) & (place < start + window))
            mapped = np.memmap(self._file, np.float32, "r", 4 * start * width, (min(window, len(self) - start), width))
            probs[inside] = mapped[place[inside] - start, labels]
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


def _drawn_at(campaign: Campaign, which: Callable[[Any], Any]) -> sa.ScalarSelect[float]:
    return sa.select(which(draws.c.created_at)).where(draws.c.model_id == campaign.model_id).scalar_subquery()


def _untouched(campaign: Campaign, *counting: sa.ColumnElement[bool]) -> sa.Select[Any]:
    """The drawn texts that nobody has answered or skipped since the model's first draw."""
    same = annotations.c.campaign_id == campaign.id, annotations.c.text_hash == items.c.text_hash
    since = annotations.c.created_at >= _drawn_at(campaign, sa.func.min)
    touched = sa.exists().where(*same, since, annotations.c.kind != "late", *counting)
    return sa.select(items.c.text_hash).where(items.c.campaign_id == campaign.id, items.c.purpose != "train", ~touched)


def never_shown(conn: Connection, campaign: Campaign) -> Array:
    return np.array(conn.scalars(_untouched(campaign).where(~items.c.handed)).all(), np.int64)


def take_back_unreached(conn: Connection, campaign: Campaign) -> None:
    """At an early finish, a post in somebody's hands counts as shown only if they went on to answer a later one."""
    later = items.alias()
    passed_over = sa.exists().where(
        *(table.c.campaign_id == campaign.id for table in (leases, annotations, later)),
        leases.c.text_hash == items.c.text_hash,
        annotations.c.user_id == leases.c.user_id,
        annotations.c.created_at >= _drawn_at(campaign, sa.func.max),
        later.c.text_hash == annotations.c.text_hash,
        later.c.rank > items.c.rank,
    )
    waiting = items.c.campaign_id == campaign.id, items.c.open, items.c.handed
    conn.execute(items.update().where(*waiting, ~passed_over).values(handed=False))


def under_way(conn: Connection, campaign: Campaign) -> bool:
    """Whether the latest draw still waits for answers. One that is taken back does not start its draw again."""
    settled = (annotations.c.kind == "paid") | (annotations.c.created_at >= _drawn_at(campaign, sa.func.max))
    return conn.scalar(_untouched(campaign, settled).where(WAITING).limit(1)) is not None
