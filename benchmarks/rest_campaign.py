"""A whole campaign through REST alone, answered from a file's labels. It needs httpx, STERLING_URL and STERLING_TOKEN.

python benchmarks/rest_campaign.py POSTS.jsonl --budget 300
"""

import argparse
import json
import os
import sys
import time
from collections import Counter
from pathlib import Path

import httpx

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("posts", type=Path, help="JSON Lines with id, text and labels")
parser.add_argument("--budget", type=int, default=300)
arguments = parser.parse_args()

url, token = os.environ.get("STERLING_URL", "http://127.0.0.1:8400"), os.environ["STERLING_TOKEN"]
http = httpx.Client(base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {token}"}, timeout=300)


def call(method, path, **options):
    if (reply := http.request(method, path, **options)).is_error:
        sys.exit(f"{method} {path}: {reply.text}")
    return reply


began, name = time.monotonic(), f"rest-{time.time_ns()}"
truth = {str(post["id"]): post["labels"] for post in map(json.loads, arguments.posts.read_bytes().splitlines())}
call("POST", "/pools", json={"name": name})
job = call(
    "POST", f"/pools/{name}/imports", files={"file": (arguments.posts.name, arguments.posts.read_bytes())}
).json()
while (job := call("GET", f"/jobs/{job['id']}").json())["state"] != "done":
    if job["state"] not in ("queued", "running"):
        sys.exit(job["error"])
    time.sleep(0.2)

labels = sorted({label for given in truth.values() for label in given})
call("POST", "/campaigns", json={"name": name, "pool": name, "labels": labels, "budget": arguments.budget})
answered = 0
while (status := call("GET", f"/campaigns/{name}").json())["state"] != "done":
    if status["state"] == "failed":
        sys.exit(status["error"])
    if items := call("POST", f"/campaigns/{name}/assignments", json={"count": 20}).json()["items"]:
        answers = [{"post_id": item["post_id"], "labels": truth[item["post_id"]]} for item in items]
        call("POST", f"/campaigns/{name}/annotations", json={"annotations": answers})
        answered += len(answers)
    else:
        time.sleep(0.5)

export = call("GET", f"/campaigns/{name}/export", params={"format": "jsonl"}).content
rows = [json.loads(line) for line in export.splitlines()]
origins = Counter(row["origin"] for row in rows)
print(
    json.dumps({"posts": len(rows), **origins, "budget": status["budget"], "seconds": round(time.monotonic() - began)})
)
assert sorted(row["id"] for row in rows) == sorted(truth), "the export must have every post once"
assert set(origins) == {"gold", "silver"}
assert answered == status["budget"]["spent"] == arguments.budget, "the budget must be spent exactly"
