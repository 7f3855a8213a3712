"""How much faster two single-core inference workers score a pool than one. Linux only.

python benchmarks/worker_scaling.py DATA_FOLDER    (it reads goemotions/train.jsonl)
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from sterling import example
from sterling.store import jobs
from sterling.store.db import Database
from sterling_cli.embedded import Stack

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--posts", type=int, default=65_536)
arguments = parser.parse_args()
texts = [json.loads(line)["text"] for line in (arguments.data / "goemotions" / "train.jsonl").open()]
truth = {post["id"]: post["labels"] for post in map(json.loads, example.POSTS.open())}
cores = sorted(os.sched_getaffinity(0))


def seconds_to_score(stack, workers):
    """New posts join a finished campaign. The clock runs from the first shard's start to the last one's end."""
    client, db = stack.client(), Database(stack.env["STERLING_DATABASE_URL"])
    posts = [
        {"id": f"{workers}-{n}", "text": f"{texts[n % len(texts)]} {workers} {n // len(texts)}"}
        for n in range(arguments.posts)
    ]
    (file := stack.data / "posts.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts))
    with ExitStack() as running:
        for core in cores[:workers]:
            own = {"STERLING_DATA": str(stack.data), "STERLING_BIND": "127.0.0.1:0", "STERLING_THREADS": "1"}
            command = ["taskset", "-c", str(core), sys.executable, "-m", "sterling_inference"]
            worker = subprocess.Popen(command, env={**os.environ, **stack.env, **own})
            running.callback(worker.wait)
            running.callback(worker.terminate)
        time.sleep(jobs.WORKER_SECONDS)  # they are up
        client.import_files(file, "pool")
        shards, mine = {}, []
        while not shards or any(job.state in jobs.ACTIVE for job in mine):
            time.sleep(0.5)
            with db.read() as conn:
                mine = [job for job in jobs.of_campaign(conn, 1) if job.kind == "score"]
            shards |= {job.id: job.started_at for job in mine if job.started_at}
        return time.time() - min(shards.values())


with tempfile.TemporaryDirectory() as data, Stack(Path(data), env={"STERLING_LOG": "warning"}) as stack:
    stack.client().import_files(example.POSTS, "pool")
    stack.client().create_campaign("c", "pool", example.LABELS, 40, audit=0, self_training="off", recipe="paper-active")
    stack.client().answer_all("c", lambda item: truth[item["post_id"]])
    stack.stop("inference")
    one, two = (seconds_to_score(stack, workers) for workers in (1, 2))
print(f"{arguments.posts:,} posts: {one:.1f} s with one worker, {two:.1f} s with two, {one / two:.2f} times as fast")
