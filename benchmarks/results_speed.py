"""How quickly reports and exports come from a large campaign, through REST, and the coordinator's peak memory.

    python benchmarks/results_speed.py DATA FOLDER [--posts 1000000] [--labels 2] [--database-url URL]

The posts are texts from DATA/goemotions/train.jsonl, addressed to 1,000 invented politicians. They are imported into
FOLDER, which a second run uses again. The scores are random numbers: no model is trained.
"""

import argparse
import json
import time
import uuid
from pathlib import Path

import numpy as np
import psutil

from sterling.core.campaign import Label
from sterling.core.options import Options
from sterling.store import campaigns, models, selection
from sterling.store.artifacts import Artifacts
from sterling.store.db import Database
from sterling_cli.embedded import Stack
from sterling_coordinator.campaigns.scoring import SHARD_POSTS

POLITICIANS = 1000


def import_posts(client, data: Path, folder: Path, count: int) -> None:
    texts = [json.loads(line)["text"] for line in (data / "goemotions" / "train.jsonl").open("rb")]
    people = [f"Member {i},member{i},Party {i % 12},{'FM'[i % 2]}" for i in range(POLITICIANS)]
    (roster := folder / "roster.csv").write_text("\n".join(["name,handle,party,gender", *people]))
    popularity = 1 / np.arange(5, POLITICIANS + 5)
    who = np.random.default_rng(0).choice(POLITICIANS, (count, 2), p=popularity / popularity.sum()).tolist()
    with (posts := folder / "posts.jsonl").open("w") as file:
        for i in range(count):
            text = " ".join([*(f"@member{n}" for n in who[i][: 1 + (i % 5 == 0)]), texts[i % len(texts)]])
            post = {"id": str(10**18 + i), "text": text, "created_at": f"2025-{i % 12 + 1:02}-15T12:00:00Z"}
            print(json.dumps(post | {"author": f"user{i % 50_000}", "lang": "en", "likes": i % 9}), file=file)
    client.import_files([posts], "large", roster)
    posts.unlink()


def freeze(db: Database, artifacts: Artifacts, name: str, labels: int) -> None:
    rng = np.random.default_rng(0)
    with db.write() as conn:
        codebook = [Label(i + 1, f"label{i}") for i in range(labels)]
        campaign = campaigns.create(conn, name, selection.pool_named(conn, "large").id, codebook, 0, Options())
        roles = {"picks": False, "finished": True, "final": True, "training": {"device": "cpu"}}
        model = models.add(conn, campaign, labels=0, label_ids=campaign.label_ids, **roles)
        everything = selection.part(conn, campaign, selection.first_key(campaign.pool_id), 0, 1)
        posts = np.array([post[:2] for post in everything])
        for shard in np.array_split(posts[posts[:, 1].argsort()], len(posts) // SHARD_POSTS + 1):
            probs = rng.dirichlet(np.linspace(0.1, 0.6, labels), len(shard)).astype(np.float32)
            with artifacts.create(key := f"{campaign.folder}/{uuid.uuid4().hex}") as path:
                models.save_arrays(path, keys=shard[:, 0], text_hashes=shard[:, 1], probs=probs)
            models.add_shard(conn, model.id, artifact=key, posts=len(shard), late=False)
        campaign.phase, campaign.model_id = "done", model.id
        campaign.progress.scoring = {"model_id": model.id, "snapshot": campaign.snapshot, "todo": [], "parts": 1}
        campaigns.save(conn, campaign)


def peak_megabytes(stack: Stack) -> float:
    """Linux only."""
    master = psutil.Process(stack.children["coordinator"].pid)
    status = [Path(f"/proc/{process.pid}/status").read_text() for process in (master, *master.children())]
    return max(int(text.split("VmHWM:")[1].split()[0]) for text in status) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--labels", type=int, default=2)
    parser.add_argument("--database-url")
    parser.add_argument("--formats", default="jsonl,csv,parquet")
    args = parser.parse_args()
    env = {"STERLING_DATABASE_URL": args.database_url} if args.database_url else {}
    with Stack(args.folder, services=["coordinator", "ingest"], env=env) as stack:
        client, name = stack.client(), f"c{uuid.uuid4().hex[:8]}"
        if not client.pools():
            import_posts(client, args.data, args.folder, args.posts)
        artifacts = Artifacts(str(stack.data / "artifacts"), stack.data / "cache")
        freeze(Database(stack.env["STERLING_DATABASE_URL"]), artifacts, name, args.labels)

        def timed(what: str, call, *arguments) -> None:
            start = time.perf_counter()
            call(name, *arguments)
            print(f"{what:26} {time.perf_counter() - start:6.2f} s   peak {peak_megabytes(stack):.0f} MB", flush=True)

        timed("draw an audit of 400", client.top_up, 400)
        client.answer_all(name, lambda post: f"label{int(post['post_id']) % args.labels}", batch=200)
        for by in ("", "politician", "party", "gender", "month", "likes"):
            timed(f"report by {by or 'nothing'}", client.report, by)
        timed("audit figures", client.audit)
        timed("precision guarantee", client.precision, 0.9)
        timed("HTML report", client.html_report, args.folder / "report.html")
        for format in filter(None, args.formats.split(",")):
            start = time.perf_counter()
            with client.stream("GET", f"/campaigns/{name}/export", params={"format": format}) as reply:
                arrivals = [time.perf_counter() - start for _ in reply.iter_raw()]
            speed = f"{args.posts / arrivals[-1]:,.0f} rows/s, first byte {arrivals[0]:.2f} s"
            print(
                f"export {format:19} {arrivals[-1]:6.2f} s   peak {peak_megabytes(stack):.0f} MB   {speed}", flush=True
            )
        timed("HTML report, Arrow loaded", client.html_report, args.folder / "report.html")
        client.delete_campaign(name, name)


if __name__ == "__main__":
    main()
