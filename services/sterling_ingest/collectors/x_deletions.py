"""Asks X, through its compliance jobs, which of a pool's posts are gone, and erases them."""

import tempfile
import time
from typing import Any

import httpx
import orjson

from sterling.core.errors import Invalid, Unavailable
from sterling.store import collectors
from sterling_ingest.collectors.run import Run, body
from sterling_ingest.collectors.x_search import sat_out_limit
from sterling_ingest.formats import compliance
from sterling_ingest.items import Deletion


def collect(run: Run) -> None:
    # The upload and download addresses are signed and belong to another host, so they never get the token.
    with run.http() as http, httpx.Client(timeout=run.settings["timeout"]) as storage:
        while True:
            run.wait(run.cursor.get("checked", 0) + run.settings["interval"] - time.time())
            if not run.cursor.get("job"):
                run.cursor["job"] = _submit(run, http, storage)
                run.save([])
            job, pause = _call(run, http, "GET", f"/2/compliance/jobs/{run.cursor['job']}"), 0.25
            while job["status"] in ("created", "in_progress"):
                run.wait(pause := min(2 * pause, 60), "X is checking the posts.")
                job = _call(run, http, "GET", f"/2/compliance/jobs/{run.cursor['job']}")
            if job["status"] != "complete":
                run.update(cursor={})
                raise Unavailable("X's compliance job failed or expired.")
            lines = storage.get(job["download_url"]).raise_for_status().content.split(b"\n")
            notices = (notice for line in lines if line.strip() for notice in compliance.rows(orjson.loads(line)))
            run.cursor = {"checked": time.time()}
            run.save([Deletion(post=notice.post) for notice in notices])


def _submit(run: Run, http: httpx.Client, storage: httpx.Client) -> str:
    with tempfile.TemporaryFile() as file:
        with run.db.read() as conn:
            ids = collectors.source_ids(conn, run.row.pool_id, "x", or_unknown=run.settings["all_ids"])
            file.writelines(f"{each}\n".encode() for each in ids if each.isdigit())
        if not file.tell():
            raise Invalid("The pool has no posts known to be from X. If its ids are X's, start again with --all-ids.")
        file.seek(0)
        job = _call(run, http, "POST", "/2/compliance/jobs", json={"type": "tweets"})
        storage.put(job["upload_url"], content=file, headers={"Content-Type": "text/plain"}).raise_for_status()
    return str(job["id"])


def _call(run: Run, http: httpx.Client, method: str, path: str, **options: Any) -> Any:
    while sat_out_limit(run, reply := http.request(method, path, **options)):
        continue
    return body(reply, dict)["data"]
