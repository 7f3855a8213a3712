"""A campaign whose model is frozen, with invented scores in place of a trained model, to test what comes after."""

import csv
import io
import json

import numpy as np

from sterling.core.campaign import Label
from sterling.core.options import Options
from sterling.store import campaigns, erasure, gold, models
from sterling.store.tables.pools import KEY_BITS, mentions, politicians, pools, posts
from sterling_coordinator.campaigns.advance import changing
from sterling_coordinator.results import audit

URL = "/api/v1/campaigns/c"
ROSTER = [
    (f"Person {i}", ("Owls", "Foxes", "Hares")[0 if i < 6 else 1 if i < 11 else 2], "FM"[i % 2]) for i in range(12)
]


class FrozenCampaign:
    """Post i has the id str(i) and, unless `text` says otherwise, a text of its own. The first label is the rarest."""

    def __init__(
        self,
        api,
        ctx,
        size=2000,
        audit_size=150,
        labels=("rude", "civil"),
        text=None,
        rows=None,
        sharpness=3,
        **options,
    ):
        self.api, self.ctx, self.labels, self.size = api, ctx, list(labels), size
        self.rng = rng = np.random.default_rng(0)
        self.text = np.arange(size) if text is None else np.asarray(text)
        prior = np.arange(1, len(labels) + 1) ** 2.0
        truth = rng.choice(len(labels), size, p=prior / prior.sum())[:, None] == np.arange(len(labels))
        truth |= rng.random(truth.shape) < (0.1 if options.get("multi_label") else 0)
        logits = sharpness * (rng.normal(size=truth.shape) + 2.4 * truth - 1.2) + np.log(prior / prior.sum())
        probs = np.exp(logits) / (1 + np.exp(logits) if options.get("multi_label") else np.exp(logits).sum(1)[:, None])
        self.truth, self.probs = truth[self.text], probs[self.text].astype(np.float32)
        popularity = np.array([6, 5, 4, 3, 3, 3, 3, 3, 3, 3, 3, 1]) / 40
        self.who = [set(rng.choice(12, 1 + (i % 5 == 0), p=popularity).tolist()) for i in range(size)]
        with ctx.db.write() as conn:
            conn.execute(pools.insert().values(id=1, name="p", roster_id=1, columns=["region", "Origin"]))
            people = [
                {"id": i + 1, "name": name, "party": party, "extra": {"gender": gender}}
                for i, (name, party, gender) in enumerate(ROSTER)
            ]
            conn.execute(politicians.insert().values(pool_id=1, roster_id=1), people)
            self._store(conn, range(size), rows or {})
            codebook = [Label(i + 1, name) for i, name in enumerate(labels)]
            campaign = campaigns.create(conn, "c", 1, codebook, audit_size, Options(**options))
            known = [(self.key(i), self._hash(i), self.ids(i), "given") for i in range(min(20, size))]
            gold.put(conn, campaign, {row[1]: row for row in known}.values())
            roles = {"picks": False, "finished": True, "final": True, "training": {"device": "cpu"}}
            self.model = models.add(conn, campaign, labels=0, label_ids=campaign.label_ids, **roles).id
        with changing(ctx, "c") as (conn, campaign):
            for part in range(3):
                self._score(conn, campaign, np.flatnonzero(self.text % 3 == part))
            campaign.phase, campaign.progress.audit_reserve = "auditing", audit_size
            audit.start(ctx, conn, campaign, audit_size)

    def key(self, i):
        return (1 << KEY_BITS) + 1 + int(i)

    def _hash(self, i):
        return int(self.text[i]) * 7919 - 10**6

    def ids(self, i):
        return (np.flatnonzero(self.truth[i]) + 1).tolist()

    def names(self, i):
        return [self.labels[label - 1] for label in self.ids(i)]

    def _store(self, conn, numbers, changes):
        rows = [
            {"key": self.key(i), "post_id": str(i), "text": f"Post number {self.text[i]}", "text_hash": self._hash(i)}
            | {"created_at": f"2024-0{3 - i % 3}-05T10:00:00Z", "author": "someone"}
            | {"extra": {"region": ("North", "north ", "South")[i % 3], "Origin": i}}
            | changes.get(i, {})
            for i in numbers
        ]
        conn.execute(posts.insert().values(pool_id=1), rows)
        pairs = [
            {"post_key": self.key(i), "politician_id": who + 1, "party": ROSTER[who][1], "method": method}
            for i in numbers
            for who in self.who[i]
            for method in ("handle", "full_name")[: 1 + i % 2]
        ]
        conn.execute(mentions.insert().values(roster_id=1), pairs)
        conn.execute(pools.update().values(last_key=self.key(numbers[-1])))

    def _score(self, conn, campaign, rows):
        late = campaign.phase == "done"
        with self.ctx.artifacts.create(key := f"shard-{self.rng.integers(10**9)}") as path:
            keys, hashes = (np.array([of(i) for i in rows], np.int64) for of in (self.key, self._hash))
            models.save_arrays(path, keys=keys, text_hashes=hashes, probs=self.probs[rows])
        models.add_shard(conn, self.model, artifact=key, posts=len(rows), late=late)
        campaign.model_id = self.model
        campaign.progress.scoring = {"model_id": self.model, "snapshot": campaign.snapshot, "todo": [], "parts": 1}

    def add_posts(self, count, scored=True):
        """New texts that resemble the last posts."""
        new = range(len(self.text), len(self.text) + count)
        self.text, self.who = np.r_[self.text, new], self.who + self.who[-count:]
        self.truth, self.probs = np.r_[self.truth, self.truth[-count:]], np.r_[self.probs, self.probs[-count:]]
        with self.ctx.db.write() as conn:
            self._store(conn, new, {})
        if scored:
            with changing(self.ctx, "c") as (conn, campaign):
                self._score(conn, campaign, np.array(new))

    def erase(self, ids):
        with self.ctx.db.write() as conn:
            erasure.blank(conn, erasure.with_ids(conn, 1, ids))

    def post(self, path, status=None, **body):
        reply = self.api.post(f"{URL}/{path}", json=body)
        assert reply.status_code == status if status else reply.status_code < 300, reply.json
        return reply.json

    def get(self, path="", status=200, **query):
        reply = self.api.get(f"{URL}/{path}".rstrip("/"), query_string=query)
        assert reply.status_code == status, reply.text
        return reply.json if reply.is_json else reply.data

    def take(self, count=1000):
        return [item["post_id"] for item in self.post("assignments", count=count)["items"]]

    def answer(self, ids=None, skip=()):
        """Answer truthfully: these posts, or all that wait."""
        ids = self.take() + self.take() if ids is None else ids
        answers = [
            {"post_id": i, "skip": True} if i in skip else {"post_id": i, "labels": self.names(int(i))} for i in ids
        ]
        for start in range(0, len(answers), 1000):
            self.post("annotations", annotations=answers[start : start + 1000])
        return ids

    def rows(self, **query):
        data = self.get("export", **query)
        if query.get("format") == "csv":
            return list(csv.DictReader(io.StringIO(data.decode(), newline="")))
        return [json.loads(line) for line in data.splitlines()]

    def shares(self, label="rude", **query):
        return {row["group"]: row for row in self.get("report", **query)["rows"] if row["label"] == label}

    def mentioning(self, column, value):
        return [i for i in range(self.size) if any(ROSTER[who][column] == value for who in self.who[i])]
