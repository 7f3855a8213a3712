"""A campaign and its annotators on the real coordinator. Posts are picked at random, and the model is a stand-in."""

import itertools

import numpy as np
import sqlalchemy as sa

from sterling.store import campaigns, gold, jobs, models, selection
from sterling.store.tables.pools import KEY_BITS, pools, posts
from sterling.worker import Job
from sterling_coordinator.campaigns.advance import changing
from sterling_inference import rounds

_numbers = itertools.count(1)


class Caller:
    def __init__(self, desk, token, **person):
        self.desk, self.token, self.person = desk, token, person
        self.http = desk.app.test_client()
        self.http.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"

    def request(self, method, path, **body):
        """A path without a leading slash is within the campaign."""
        url = f"/api/v1{path}" if path.startswith("/") else f"/api/v1/campaigns/{self.desk.name}/{path}".rstrip("/")
        return self.http.open(url, method=method, **{"query_string" if method in ("GET", "DELETE") else "json": body})

    def __call__(self, method, path="", status=None, /, **body):
        reply = self.request(method, path, **body)
        assert reply.status_code == status if status else reply.status_code < 300, reply.text
        return reply.json["error"]["message"] if status else reply.get_json(silent=True)

    def take(self, count=1, **more):
        self.desk.work()
        return [item["post_id"] for item in self("POST", "assignments", count=count, **more)["items"]]

    def answer(self, post_ids, labels=None, status=None, **more):
        """By default truthfully: a post's label goes by its number."""
        answers = [
            {"post_id": i, **({} if "skip" in more else {"labels": self.desk.truth(i) if labels is None else labels})}
            | more
            for i in post_ids
        ]
        return self("POST", "annotations", status, annotations=answers)

    def label(self, count):
        self.answer(taken := self.take(count))
        return taken


class Desk:
    """Post i has the id str(i), and the text `texts[i]` if there is one."""

    def __init__(self, app, budget=50, size=120, labels=("a", "b"), texts=None, **options):
        self.app, self.ctx, self.name, self.labels = app, app.extensions["sterling"], f"c{next(_numbers)}", labels
        self.admin = Caller(self, (self.ctx.settings.data / "admin-token").read_text().strip(), name="admin")
        texts = [(texts or {}).get(i, f"Post number {i}") for i in range(size)]
        with self.ctx.db.write() as conn:
            pool_id = conn.scalar(pools.insert().values(name=self.name).returning(pools.c.id))
            first = (pool_id << KEY_BITS) + 1
            rows = [
                {"key": first + i, "post_id": str(i), "text": text, "text_hash": texts.index(text) * 7919 % 1009 - 500}
                for i, text in enumerate(texts)
            ]
            conn.execute(posts.insert().values(pool_id=pool_id), rows)
            conn.execute(pools.update().where(pools.c.id == pool_id).values(last_key=first + size - 1))
        settings = {"name": self.name, "pool": self.name, "labels": labels, "budget": budget, "strategy": "random"}
        self.admin("POST", "/campaigns", **settings | options)

    def truth(self, post_id):
        return [self.labels[int(post_id) % len(self.labels)]]

    def join(self, name="coder"):
        person = self.admin("POST", "/people", name=f"{name} {next(_numbers)}", campaigns=[self.name])
        return Caller(self, self.admin("POST", f"/people/{person['id']}/tokens")["token"], **person)

    def status(self):
        return self.admin("GET")

    def spend(self):
        budget = self.status()["budget"]
        return budget["spent"], budget["reserved"]

    def gold(self):
        """Label names by post id."""
        with self.ctx.db.read() as conn:
            campaign, ids = (
                campaigns.get(conn, self.name),
                dict(conn.execute(sa.select(posts.c["key", "post_id"])).all()),
            )
            return {ids[row.post_key]: campaign.names_of(row.labels) for row in gold.every(conn, campaign)}

    def work(self, train=False):
        """Do the jobs that wait. Only with `train` does the final model arrive."""
        while True:
            with changing(self.ctx, self.name):
                pass
            with self.ctx.db.read() as conn:
                campaign = campaigns.get(conn, self.name)
                mine = [job for job in jobs.of_campaign(conn, campaign.id) if job.state == "queued"]
            if not (due := [job for job in mine if train or job.kind != "train"]):
                return
            for job in due:
                result = self._result(campaign, job)
                with self.ctx.db.write() as conn:
                    done = {"state": "done", "result": result, "started_at": 0, "finished_at": 0}
                    conn.execute(jobs.jobs.update().where(jobs.jobs.c.id == job.id).values(done))

    def _result(self, campaign, job):
        if job.kind == "pick":
            return rounds.pick(Job(job, self.ctx.db, self.ctx.artifacts))
        if job.kind == "score":
            with self.ctx.db.read() as conn:
                keys, hashes, _ = zip(*selection.part(conn, campaign, job.payload["after"], 0, 1), strict=True)
            probs = np.random.default_rng(0).dirichlet([1] * len(campaign.labels), 1009)[np.add(hashes, 500)]
            with self.ctx.artifacts.create(key := f"{campaign.folder}/{job.id}") as path:
                models.save_arrays(path, keys=keys, text_hashes=hashes, probs=probs.astype(np.float32))
            return {"artifact": key, "posts": len(keys)}
        return {
            "encoder": {"name": "stand-in", "device": "cpu", "onnx": "none", "adapt": False},
            "train": {"label_ids": campaign.label_ids, "training": {"device": "cpu"}},
            "evaluate": {"metrics": {}},
        }[job.kind]
