"""A campaign's posts with their gold or silver labels, a page at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from sqlalchemy import Connection

from sterling.core.calibration import chance_right
from sterling.core.intervals import Array
from sterling.store import columns
from sterling.store.audits import find
from sterling.store.selection import first_key
from sterling_coordinator.results.frozen import Frozen
from sterling_coordinator.results.groups import read_mentions
from sterling_coordinator.results.table import Kind

PAGE = 5000
DECIMALS = 6
# In the order in which `columns.page` returns them, between the text and the user's own columns.
POST_COLUMNS: dict[str, Kind] = {
    "source_id": "text",
    "created_at": "text",
    "author": "text",
    "lang": "text",
    "is_retweet": "flag",
    "file_labels": "list",
}


@dataclass(frozen=True)
class Page:
    rows: Array  # among the scored posts, or -1
    ids: Sequence[str]
    texts: Sequence[str]
    labels: list[Sequence[Any]]  # as in `Pages.label_columns`
    stored: dict[str, Sequence[Any]]
    extras: Sequence[dict[str, Any] | None]
    mentions: tuple[list[int], list[int], list[str | None]]  # places in this page, places in the roster, parties


class Pages:
    """It is made inside a transaction, and read after it: each page takes a short one of its own."""

    def __init__(self, frozen: Frozen, origin: str, min_confidence: float | None, kept: Array | None) -> None:
        self.frozen, self._origin, self._min_confidence = frozen, origin, min_confidence or 0
        self._silver, self._promised = frozen.scores.predicted if kept is None else kept, kept is not None
        self.politicians = frozen.posts.politician_names
        self.own_columns = columns.own_columns(frozen.conn, frozen.campaign)
        probabilities: dict[str, Kind] = {f"p_{name}": "number" for name in frozen.campaign.label_names}
        self.label_columns: dict[str, Kind] = {"labels": "list", "origin": "text", "confidence": "number"}
        self.label_columns |= probabilities | {"model_id": "integer", "audit": "text"}

    def __iter__(self) -> Iterator[Page]:
        frozen, campaign = self.frozen, self.frozen.campaign
        for low in range(first_key(campaign.pool_id), campaign.last_key + 1, PAGE):
            with frozen.ctx.db.read() as conn:
                page = self._page(conn, columns.page(conn, campaign, low, low + PAGE - 1))
            if page:
                yield page

    def _page(self, conn: Connection, posts: list[Sequence[Any]]) -> Page | None:
        if not posts:
            return None
        frozen = self.frozen
        keys, hashes, *values = posts
        rows, gold = find(frozen.scores.keys, np.array(keys)), find(frozen.gold_hashes, np.array(hashes))
        scored, is_gold = rows >= 0, gold >= 0
        given = np.zeros((len(rows), len(frozen.campaign.labels)), bool)
        probs, confidence = np.full(given.shape, np.nan), np.ones(len(rows))
        probs[scored], given[scored] = frozen.scores[rows[scored]], self._silver[rows[scored]]
        confidence[scored] = chance_right(frozen.calibration(probs[scored]), given[scored])
        given[is_gold], confidence[is_gold] = frozen.answers[gold[is_gold]], 1
        keep = is_gold | (given.any(axis=1) if self._promised else scored)
        keep &= confidence.round(DECIMALS) >= self._min_confidence
        if self._origin != "both":
            keep &= is_gold == (self._origin == "gold")
        if not keep.any():
            return None
        ids, texts, *stored, extras = values if keep.all() else [list(compress(v, keep.tolist())) for v in values]
        rows, scored, is_gold = rows[keep], scored[keep], is_gold[keep]
        labels: list[Sequence[Any]] = [
            self._names(given[keep]),
            ["gold" if one else "silver" for one in is_gold.tolist()],
            confidence[keep].round(DECIMALS).tolist(),
            *np.where(scored[:, None], probs[keep].round(DECIMALS), None).T.tolist(),  # type: ignore[call-overload]
            [frozen.campaign.model_id if one else None for one in scored.tolist()],
            self._standing(rows, gold[keep]),
        ]
        found = read_mentions(conn, frozen.campaign, frozen.posts.roster, np.array(keys)[keep], by_party=True)
        parties = [found.parties[number] for number in found.party.tolist()]
        mentions = found.row.tolist(), found.politician.tolist(), parties
        return Page(rows, ids, texts, labels, dict(zip(POST_COLUMNS, stored, strict=True)), extras, mentions)

    def _standing(self, rows: Array, gold: Array) -> list[str]:
        """For gold, why people labelled the text. For silver, whether the audit speaks for the post."""
        silver = gold < 0
        standing = self.frozen.purposes.astype(object)[gold]
        if self.frozen.audited:
            standing[silver] = np.array(["outside", "covered"], object)[self.frozen.covered[rows[silver]].astype(int)]
        else:
            standing[silver] = "unaudited"
        return list(standing)

    def predicted(self, rows: Array) -> list[list[str]]:
        marks = np.zeros((len(rows), len(self.frozen.campaign.labels)), bool)
        marks[rows >= 0] = self.frozen.scores.predicted[rows[rows >= 0]]
        return self._names(marks)

    def _names(self, marks: Array) -> list[list[str]]:
        packed = np.packbits(marks, axis=1)
        _, first, kind = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
        names = [list(compress(self.frozen.campaign.label_names, row)) for row in marks[first]]
        return [names[number] for number in kind.tolist()]
