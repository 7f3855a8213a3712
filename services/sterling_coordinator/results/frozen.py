"""A campaign's frozen model with its scores, gold labels and draws: what audits, reports and exports all start from."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from sqlalchemy import Connection

from sterling.core.calibration import Calibration, fit_calibration
from sterling.core.campaign import Campaign
from sterling.core.errors import Conflict
from sterling.core.estimates import Audit, Shares, Wave
from sterling.core.intervals import Array, Groups
from sterling.core.metrics import indicators
from sterling.core.sampling import OUTSIDE
from sterling.store import audits, campaigns, columns, gold, models
from sterling.store.artifacts import Artifacts
from sterling.store.audits import ScoredPosts, find
from sterling.store.db import Row
from sterling_coordinator.context import Context
from sterling_coordinator.results.groups import Grouping, Mentions, Posts

# A report on a million posts works through 100 MB of arrays, and several at once would be no quicker.
ONE_AT_A_TIME = threading.RLock()


@lru_cache(maxsize=1)
def _latest(
    artifacts: Artifacts,
    shards: tuple[Row, ...],
    campaign_id: int,
    roster_id: int | None,
    labels: int,
    multi_label: bool,
) -> tuple[ScoredPosts, dict[bool, Mentions]]:
    """The scores, and a place for their posts' mentions, kept for the next report: reading them is most of its time.

    An erased post's mentions stay here, and count for nothing, since the post is no longer `present`.
    """
    return ScoredPosts(artifacts, shards, labels, multi_label), {}


class Frozen:
    """Arrays have one row per scored post. Each is read when it is first used."""

    def __init__(self, ctx: Context, conn: Connection, campaign: Campaign) -> None:
        self.ctx, self.conn, self.campaign = ctx, conn, campaign
        self.multi_label = campaign.options.multi_label
        shards = models.shards_of(conn, campaign.model_id) if campaign.model_id else []
        about = campaign.id, campaign.roster_id, len(campaign.labels), self.multi_label
        self.scores, mentions = _latest(ctx.artifacts, tuple(shards), *about)
        self.posts = Posts(conn, campaign, self.scores.keys, mentions)
        self.draws = audits.draws_of(conn, campaign.model_id) if campaign.model_id else []
        labelled = sorted(gold.every(conn, campaign), key=lambda row: row.text_hash)
        self.gold_hashes = np.array([row.text_hash for row in labelled], np.int64)
        self.purposes = np.array([row.purpose for row in labelled] + [""])
        self.answers = indicators([row.labels for row in labelled], campaign.label_ids)
        self._under_way = audits.under_way(conn, campaign)
        self._never_shown = audits.never_shown(conn, campaign)
        self._erased = np.isin(self.scores.keys, columns.erased_keys(conn, campaign))

    @cached_property
    def gold(self) -> Array:
        """Each post's row of `answers` and `purposes`, or -1."""
        possible, gold = np.zeros(1 << 16, bool), np.full(len(self.scores), -1, np.int32)
        possible[self.gold_hashes.astype(np.uint16)] = True  # the low bits rule out most posts faster than a search
        rows = np.flatnonzero(possible[self.scores.hashes.astype(np.uint16)])
        gold[rows] = find(self.gold_hashes, self.scores.hashes[rows])
        return gold

    @cached_property
    def corrected(self) -> Array:
        """The post was labelled for the benchmark, with the model's label in view."""
        return np.asarray((self.purposes == "benchmark")[self.gold])

    @cached_property
    def present(self) -> Array:
        """The post still belongs to the campaign: it is not erased, and a new roster has not dropped it."""
        options = self.campaign.options
        if not options.parties and (self.campaign.roster_id is None or options.all_posts):
            return ~self._erased
        mentioning = np.zeros(len(self.scores), bool)
        mentioning[self.posts.mentions().row] = True
        return ~self._erased & mentioning

    def grouping(self, by: Sequence[str]) -> Grouping:
        return self.posts.grouping(by, lambda: self.present & self.covered)

    def finished(self, purpose: str) -> list[Row]:
        """Draws count once their queue is empty. Only the latest can still be waiting."""
        over = self.draws[:-1] if self._under_way else self.draws
        return [draw for draw in over if draw.purpose == purpose]

    def _stored(self, draw: Row) -> tuple[Array | slice, Array, Array]:
        arrays = models.load_arrays(self.ctx.artifacts, draw.artifact)
        same = len(arrays["keys"]) == len(self.scores)
        rows = slice(None) if same else find(self.scores.keys, arrays["keys"])
        return rows, arrays["stratum"], find(self.scores.keys, arrays["drawn"])

    @cached_property
    def _unseen(self) -> Array:
        """The post was drawn, but shown to nobody. One that was erased meanwhile counts as missing instead."""
        return np.asarray(np.isin(self.scores.hashes, self._never_shown) & (self.gold < 0) & ~self._erased)

    def _whole(self, draw: Row) -> Wave:
        rows, stored, drawn = self._stored(draw)
        stratum = np.full(len(self.scores), OUTSIDE, np.int16)
        stratum[rows] = stored
        return Wave(stratum, drawn)

    def wave(self, draw: Row) -> Wave:
        whole, hashes = self._whole(draw), self.scores.hashes
        if not len(self._never_shown):
            return whole
        earlier = self._asked(other for other in self.draws if other.id < draw.id)
        repeated = np.isin(hashes[whole.drawn], hashes[earlier]) & (self.gold[whole.drawn] >= 0)
        return whole.as_shown(self._unseen, repeated)

    def _asked(self, draws: Iterable[Row]) -> Array:
        return np.concatenate([np.zeros(0, np.int64), *(self._whole(draw).asked for draw in draws)])

    def shown(self, draws: Iterable[Row]) -> Array:
        """The posts that these draws put before people."""
        asked = self._asked(draws)
        return np.asarray(asked[~self._unseen[asked]] if len(self._never_shown) else asked)

    @cached_property
    def covered(self) -> Array:
        """The post was there when the audit was drawn. Until there is one, every post counts."""
        first = next((draw for draw in self.draws if draw.purpose == "audit"), None)
        covered = np.zeros(len(self.scores), bool)
        covered[self._stored(first)[0] if first else slice(None)] = True
        return covered

    @cached_property
    def audit(self) -> Audit:
        """A corrected prediction leans towards the model, so where the draws stand for its post, only they count."""
        waves = [self.wave(draw) for draw in self.finished("audit")]
        audit = Audit.of(waves, self.scores.predicted, self.gold, self.answers)
        hidden = self.corrected & audit.sampled
        return replace(audit, gold=np.where(hidden, -1, self.gold)) if hidden.any() else audit

    @property
    def audited(self) -> bool:
        return bool(self.audit.answered.any())

    @property
    def census(self) -> bool:
        """The audit asked for every post, so no draw stands for those that are still without an answer."""
        return not self.audit.sampled.any() and len(self.shown(self.finished("audit"))) > 0

    @cached_property
    def overall(self) -> Shares:
        """All of the audit's posts as one group. A draw erased before it was answered still widens the bounds."""
        rows = np.flatnonzero(self.present & self.covered).astype(np.int32)
        draws = np.flatnonzero(self.present[self.audit.drawn] | (self.audit.missing & self._erased[self.audit.drawn]))
        return Shares(self.audit, Groups.one(rows), Groups.one(draws))

    @cached_property
    def evidence(self) -> tuple[Array, Array, Array]:
        """The answered draws: their probabilities, true labels and weights."""
        rows = self.audit.drawn[self.audit.answered]
        return self.scores[rows], self.answers[self.gold[rows]], self.audit.sample.weight[self.audit.answered]

    @cached_property
    def calibration(self) -> Calibration:
        """Fitted on the audit. It changes confidences only, never a label."""
        probs, truth, weight = self.evidence
        return fit_calibration(probs, truth, self.multi_label, weight)

    @cached_property
    def best_calibration(self) -> Calibration:
        """For planning a draw. Without an audit, earlier models' hits and misses stand in for this one's."""
        if self.audited:
            return self.calibration
        return fit_calibration(*models.held_out(self.conn, self.ctx.artifacts, self.campaign), self.multi_label)


def require_model(campaign: Campaign, hint: str = "") -> int:
    if campaign.model_id is not None:
        return campaign.model_id
    if campaign.phase == "done":
        raise Conflict(f"{campaign.name} ended without a model, so it has only gold labels.")
    finish = " `sterling campaign finish` stops the labelling early." if campaign.phase == "labelling" else ""
    raise Conflict(f"{campaign.name} has no final model yet: it is {campaign.state}.{finish}{hint}")


@contextmanager
def reading(ctx: Context, name: str) -> Iterator[Frozen]:
    with ONE_AT_A_TIME, ctx.db.read() as conn:
        campaign = campaigns.get(conn, name)
        require_model(campaign)
        yield Frozen(ctx, conn, campaign)
