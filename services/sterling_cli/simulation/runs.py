"""One simulated campaign, run on the product itself through its client."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

from sterling import Client
from sterling.client.base import route
from sterling.core import Json
from sterling.core.campaign import fold
from sterling.core.errors import SterlingError
from sterling_ingest.items import Post

POOL = "train"


def training_budget(body: Json) -> int:
    return int(body["budget"] - round(body["audit"] * body["budget"]))


def run(client: Client, name: str, body: Json, posts: Sequence[Post], draw: Callable[[float], None]) -> Json:
    """Answer the campaign from the posts' own labels, going on from where an earlier try stopped."""
    began = time.monotonic()
    by_id, by_text = {post.id: post for post in posts}, {post.text: post for post in reversed(posts)}
    if name not in [campaign["name"] for campaign in client.campaigns()]:
        client.create_campaign(name, POOL, **body, lockstep=True)

    def answer(item: Json) -> list[str]:
        post = by_id.get(item["post_id"])
        return (post if post and post.text == item["text"] else by_text[item["text"]]).labels or []

    idle = 0
    while True:
        if items := client.assignments(name, 5000, resume=True):
            spend, idle = client.annotate(name, {item["post_id"]: answer(item) for item in items})["budget"], 0
            draw(spend["spent"] / spend["total"])
        elif (idle := idle + 1) > 10 and _has_ended(client, name):
            break
        else:
            time.sleep(0.05 if idle <= 10 else 0.5)

    picks = [post_id for entry in client.rounds(name) for post_id in entry["posts"]]
    picked = [[fold(label) for label in by_id[post_id].labels or ()] if post_id in by_id else [] for post_id in picks]
    status, points = client.status(name), {}
    for model in client.models(name):
        if model["final"] or (model["finished"] and model["labels"] in body["measure_at"]):
            found = Counter(label for labels in picked[: model["labels"]] for label in labels)
            points[model["labels"]] = {
                "labels": model["labels"],
                **client.request("GET", route("campaigns", name, "models", model["id"], "test")),
                "found": {label: found[fold(label)] for label in status["labels"]},
                "training": model["training"],
            }
    client.delete_campaign(name, confirm=name)
    seconds = round(time.monotonic() - began, 1)
    return {"points": [points[n] for n in sorted(points)], "picks": picks, "seconds": seconds}


def _has_ended(client: Client, name: str) -> bool:
    """With no audit to come, there is no need to wait for the pool's silver labels."""
    status = client.status(name)
    if status["state"] == "failed":
        raise SterlingError(status["error"])
    if status["state"] == "training" and not status["budget"]["audit"]:
        return any(model["final"] and model["test"] for model in client.models(name))
    return bool(status["state"] == "done")
