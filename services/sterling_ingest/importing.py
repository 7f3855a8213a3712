"""The import job. It stores files and a roster out of sight, and shows all of it in one step or none of it."""

from collections import Counter
from contextlib import closing
from dataclasses import asdict
from typing import Any

from sterling.core.errors import Invalid
from sterling.core.reading import Reading
from sterling.store import jobs, pools, rosters, uploads
from sterling.store.db import Row
from sterling.store.selection import first_key
from sterling.worker import Job
from sterling_ingest import erasing, feeding, identity
from sterling_ingest.items import Deletion, Item, Post, SetAside
from sterling_ingest.roster.building import Roster
from sterling_ingest.roster.reading import read_roster
from sterling_ingest.storing import Appender, Mentions

_SHOWN = 10
_COUNTED = "rows stored duplicates set_aside blocked deletions not_posts erased renamed labelled"


def run(job: Job) -> dict[str, Any]:
    pool_id = job.payload["pool_id"]
    discard_unseen(job.write, pool_id)  # what an interrupted attempt left
    try:
        result: dict[str, Any] = job.row.result or _Import(job).run()
    except Invalid:
        discard_unseen(job.write, pool_id)
        if job.payload["new_pool"]:
            with job.write() as conn:
                pools.remove_if_unused(conn, pool_id)
        job.artifacts.delete(job.payload["upload"])
        raise
    if result["roster"]:
        discard_unseen(job.write, pool_id)  # the old one
    job.artifacts.delete(job.payload["upload"])
    return result


def discard_unseen(write: erasing.Write, pool_id: int) -> None:
    """Delete unpublished posts, and rosters that are not the pool's own."""
    while True:
        with write() as conn:
            if not (pools.discard_some(conn, pool_id) or rosters.discard_some(conn, pool_id)):
                return pools.discard_set_aside(conn, pool_id)


class _Import:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.upload = uploads.load(job.artifacts, job.payload["upload"])
        self.options = Reading(**job.payload["options"])
        with job.write() as conn:
            self.pool: Row = pools.get(conn, job.payload["pool_id"], lock=True)
        self.summaries: list[dict[str, Any]] = []
        self.deletions: list[Deletion] = []
        self.set_aside: list[SetAside] = []  # the first few
        self.tally: Counter[str] = Counter()
        self.first_labels: dict[tuple[str, int], str] = {}

    def run(self) -> dict[str, Any]:
        job, pool = self.job, self.pool
        roster = self._store_roster()
        with job.db.read() as conn:
            mentions = Mentions(conn, job.row.id if roster else pool.roster_id)
        appender = Appender(pool, mentions)
        # In bytes, for progress: matching a stored post takes about as long as importing 60 bytes.
        matching = 60 * (pool.last_key - first_key(pool.id)) if roster else 0
        total = max(1, matching + sum(path.stat().st_size for _, path in self.upload.files))
        if roster:
            self._match_again(mentions, matching / total)
        with closing(feeding.portions(self.upload.files, self.options, pools.STEP)) as portions:
            for portion in portions:
                self._store(appender, portion.items)
                self.summaries += [portion.summary] if portion.summary else []
                job.progress((matching + portion.position) / total)
        if pool.hidden and not appender.tally["labelled"]:
            raise Invalid(f"{self.upload.files[0][0]} has no labels. Fill in a column called `label` or `labels`.")
        self.tally.update(appender.tally, erased=erasing.erase(job.db, job.write, pool, self.deletions))
        return self._publish(roster, mentions.roster_id, appender.last_key)

    def _store_roster(self) -> Roster | None:
        if self.upload.roster is None:
            return None
        name, path = self.upload.roster
        roster = read_roster(path, name, self.options.date_order)
        with self.job.write() as conn:
            rosters.add(conn, self.pool.id, self.job.row.id, [person.to_row() for person in roster.politicians])
        return roster

    def _match_again(self, mentions: Mentions, share: float) -> None:
        starts = range(first_key(self.pool.id) + 1, self.pool.last_key + 1, pools.STEP)
        for number, start in enumerate(starts, 1):
            with self.job.db.read() as conn:
                posts = pools.for_matching(conn, start, start + pools.STEP - 1)
            rows = mentions.rows((post.key, post) for post in posts)
            with self.job.write() as conn:
                rosters.add_mentions(conn, rows)
            self.job.progress(share * number / len(starts))

    def _store(self, appender: Appender, items: list[Item]) -> None:
        posts = [item for item in items if isinstance(item, Post)]
        bad = [item for item in items if isinstance(item, SetAside)]
        self.deletions += (item for item in items if isinstance(item, Deletion))
        self.set_aside += bad[: _SHOWN - len(self.set_aside)]
        self.tally.update(rows=len(items), set_aside=len(bad))
        if self.pool.hidden:
            identity.tell_answers_apart(posts, self.first_labels)
        with self.job.db.read() as conn:
            batch = appender.prepare(conn, posts)
        with self.job.write() as conn:
            batch.write(conn)
            pools.add_set_aside(conn, self.pool.id, self.job.row.id, list(map(asdict, bad)))

    def _publish(self, roster: Roster | None, roster_id: int | None, last_key: int) -> dict[str, Any]:
        job, pool = self.job, self.pool
        if roster or self.tally["stored"] > pools.STEP:
            with job.write() as conn:
                pools.refresh_statistics(conn)
        with job.db.read() as conn:
            counts = pools.count(
                conn, roster_id, range((first_key(pool.id) if roster else pool.last_key) + 1, last_key + 1)
            )
        switch = {"roster_id": roster_id, "roster_doubts": roster.doubts[:1000]} if roster else {}
        columns = [column for file in self.summaries for column in file["other_columns"] if self.tally["stored"]]
        other = sum(file["not_posts"] for file in self.summaries)
        self.tally.update(rows=other, not_posts=other, deletions=len(self.deletions))
        with job.write() as conn:
            published = pools.publish(conn, pool.id, counts, columns, last_key=last_key, **switch)
            result = self._result(roster) | {"pool": pools.describe(published)}
            jobs.amend(conn, job.row.id, result=result)  # in the same step, so that a crash cannot repeat the import
        return result

    def _result(self, roster: Roster | None) -> dict[str, Any]:
        return {
            **{name: self.tally[name] for name in _COUNTED.split()},
            "problems": [{"file": row.file, "line": row.line, "reason": row.reason} for row in self.set_aside],
            "files": self.summaries,
            "roster": {"politicians": len(roster.politicians), "doubts": roster.doubts[:1000]} if roster else None,
            "job_id": self.job.row.id,
        }
