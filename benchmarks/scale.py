"""One real campaign on a pool of any size: every wait, call, page and command on the way, and each service's memory.

    python benchmarks/scale.py DATA [--posts 1000000] [--texts 1000000] [--database-url URL] [--keep FOLDER]

The posts are made from DATA/goemotions/train.jsonl and addressed to 1,000 invented politicians. `--texts` of them are
distinct, which sets how long scoring takes. The question is whether a post shows a negative emotion. Linux only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
from harness import peak_megabytes, timed, until

from sterling import Client
from sterling.core.schedule import sample_size
from sterling_cli.embedded import SERVICES, Stack

POLITICIANS, LABELS = 1000, ["negative", "other"]
NEGATIVE = {"anger", "annoyance", "disappointment", "disapproval", "disgust", "sadness"}
ANNOTATORS, SECONDS_PER_ANSWER, ANSWERS_EACH = 50, 5, 5
MAIN, TEAM = "main", "team"  # two campaigns: the second is labelled while the first scores the pool

CALLS = """/pools /pools/pool /pools/pool/roster /campaigns /people /campaigns/main /campaigns/main/rounds
    /campaigns/main/models /campaigns/main/audit /campaigns/main/precision?min_precision=0.9 /campaigns/main/report
    /campaigns/main/report?by=politician /campaigns/main/report?by=party /campaigns/main/report?by=gender
    /campaigns/main/report?by=month /campaigns/main/report?by=likes /campaigns/main/report.html
    /campaigns/team/search?q=thanks /campaigns/team/search?q=nowhere+to+be+found /campaigns/team/annotations
    /campaigns/team/team /campaigns/team/agreement /campaigns/team/disagreements /campaigns/team/labels"""
PAGES = """/ /import /new-campaign /pools/pool /reference /campaigns/team /campaigns/team/label /campaigns/team/answers
    /campaigns/team/search?q=thanks /campaigns/team/codebook /campaigns/team/team /campaigns/team/review
    /campaigns/team/review?doubtful /campaigns/team/curve /campaigns/main/results
    /campaigns/main/grouping?by=party&label=negative /campaigns/main/grouping?by=politician&label=negative
    /campaigns/main/grouping?by=month&label=negative"""
COMMANDS = """--help, pool list, pool roster pool, campaign list, campaign status main, campaign rounds main,
    people list, team list team, team agreement team, labels list team, collect status, audit show main,
    report main --by politician, round out team round.xlsx --count 20, model download main model,
    erase --pool pool --author user7, backup --data ../data backup.zip, doctor --data ../data"""


def show(what, figure):
    print(f"{what:72} {f'{figure:.2f} s' if isinstance(figure, float) else figure}", flush=True)


def spread(seconds):
    return f"median {1000 * np.median(seconds):.0f} ms, 95% under {1000 * np.quantile(seconds, 0.95):.0f} ms"


class Run:
    def __init__(self, stack, data, texts, options):
        self.stack, self.client, self.folder, self.texts = stack, stack.client(), stack.data.parent, texts
        self.rows = [json.loads(line) for line in (data / "goemotions" / "train.jsonl").read_bytes().splitlines()]
        self.peaks, self.options = Counter(), options
        threading.Thread(target=self.watch_memory, daemon=True).start()

    def watch_memory(self):
        with suppress(psutil.NoSuchProcess, KeyError):  # the services have been stopped
            while True:
                self.peaks |= {service: peak_megabytes(self.stack, service) for service in SERVICES}
                time.sleep(2)

    def import_posts(self, count):
        people = [f"Member Surname{i},member{i},Party {i % 12},{'FM'[i % 2]}" for i in range(POLITICIANS)]
        (roster := self.folder / "roster.csv").write_text("\n".join(["name,handle,party,gender", *people]))
        popularity, rng = 1 / np.arange(5, POLITICIANS + 5), np.random.default_rng(0)
        who = rng.choice(POLITICIANS, (self.texts, 2), p=popularity / popularity.sum()).tolist()
        endings = [" ".join(self.rows[i]["text"].split()[:3]) for i in rng.integers(len(self.rows), size=self.texts)]
        with (posts := self.folder / "posts.jsonl").open("w") as file:
            for i in range(count):
                n = i % self.texts
                handles = (f"@member{person}" for person in who[n][: 1 + (n % 5 == 0)])
                post = {"id": str(i), "text": " ".join([*handles, self.rows[n % len(self.rows)]["text"], endings[n]])}
                post |= {"created_at": f"2025-{i % 12 + 1:02}-15T12:00:00Z", "author": f"user{i % 50_000}"}
                print(json.dumps(post | {"lang": "en", "likes": i % 9}), file=file)
        show("import", timed(self.client.import_files, [posts], "pool", roster)[1])
        posts.unlink()

    def truth(self, item):
        return LABELS[NEGATIVE.isdisjoint(self.rows[int(item["post_id"]) % self.texts % len(self.rows)]["labels"])]

    def answer(self, items, name=MAIN, client=None):
        return (client or self.client).annotate(name, {item["post_id"]: self.truth(item) for item in items})

    def label_up_to(self, count):
        while self.answer(until(lambda: self.client.assignments(MAIN, 20)))["budget"]["spent"] < count:
            pass

    def running(self, kind=None, name=MAIN):
        return any(kind in (None, job["kind"]) for job in self.client.status(name)["jobs"])

    def labelling(self):
        client, began = self.client, time.perf_counter()
        client.create_campaign(MAIN, "pool", LABELS, 1000, audit=0.4, **self.options)
        items = until(lambda: client.assignments(MAIN, 10))
        show("from creating the campaign to its first posts", time.perf_counter() - began)
        self.answer(items)
        until(lambda: client.rounds(MAIN)[-1]["learner"] != "none")
        self.label_up_to(250)
        until(lambda: self.running("train"), 0.5)
        waits = []
        while self.running("train") and len(waits) < 10:
            items = until(lambda: not self.running("pick") and client.assignments(MAIN, 1))
            waits.append(timed(self.answer, items)[1] + timed(until, lambda: not self.running("pick"))[1])
        show(f"from an answer to new picks, during training (the longest of {len(waits)})", max(waits))
        self.label_up_to(400)
        until(lambda: not self.running(), 0.5)
        rounds = []
        for _ in range(3):
            self.answer(until(lambda: client.assignments(MAIN, 25)))
            until(lambda: not self.running())
            rounds.append(client.rounds(MAIN)[-1])
        what = f"a selection round, {rounds[-1]['labels']} labels and {sample_size(rounds[-1]['labels']):,} texts"
        show(what, float(np.median([each["pick_seconds"] for each in rounds])))
        calls = [timed(client.predict, MAIN, [row["text"]])[1] for row in self.rows[:201]][1:]
        show("/predict, one post", spread(calls))

    def annotator(self, number):
        self.client.invite(f"annotator-{number}", [TEAM])
        own, calls = Client(self.stack.url, self.client.new_token(f"annotator-{number}")), []
        time.sleep(SECONDS_PER_ANSWER * (1 + number / ANNOTATORS))
        for _ in range(ANSWERS_EACH):
            items, seconds = timed(own.assignments, TEAM, 1)
            time.sleep(SECONDS_PER_ANSWER)
            calls += [seconds, timed(self.answer, items, TEAM, own)[1]]
        return calls

    def scoring(self):
        self.client.create_campaign(TEAM, "pool", LABELS, 300, audit=0, **self.options)
        until(lambda: not self.running(name=TEAM))
        self.client.finish(MAIN)
        show("training the final model", timed(until, lambda: self.running("score"), 0.5)[1])
        began = time.perf_counter()
        with ThreadPoolExecutor(ANNOTATORS) as team:
            calls = np.concatenate(list(team.map(self.annotator, range(ANNOTATORS))))
        during = "while the pool is scored" if self.running("score") else "but the scoring ended before they did"
        show(f"{ANNOTATORS} annotators, {during}", spread(calls))
        until(lambda: self.client.status(MAIN)["state"] != "training", 1)
        show(f"scoring {self.texts:,} distinct texts, and drawing the audit", time.perf_counter() - began)
        self.client.answer_all(MAIN, self.truth, batch=200)
        until(lambda: not self.running(name=TEAM), 0.5)

    def everything_else(self, posts):
        http = httpx.Client(
            base_url=self.stack.url, headers={"Authorization": f"Bearer {self.stack.token}"}, timeout=60
        )
        for path in (*(f"/api/v1{call}" for call in CALLS.split()), *PAGES.split()):
            show(f"GET {path}", timed(lambda path=path: http.get(path).raise_for_status())[1])
        for format in ("jsonl", "csv", "parquet", "xlsx")[: 3 + (posts <= 100_000)]:
            began = time.perf_counter()
            with http.stream("GET", f"/api/v1/campaigns/{MAIN}/export", params={"format": format}) as reply:
                arrivals = [time.perf_counter() - began for _ in reply.raise_for_status().iter_raw()]
            show(f"export to {format}", f"{posts / arrivals[-1]:,.0f} rows/s, first byte after {arrivals[0]:.2f} s")
        folder = self.folder / f"files-{time.time_ns()}"
        folder.mkdir()
        env = os.environ | self.stack.env | {"STERLING_URL": self.stack.url, "STERLING_TOKEN": self.stack.token}
        for command in map(str.split, COMMANDS.split(",")):
            line, quiet = [Path(sys.executable).with_name("sterling"), *command], {"stdout": subprocess.DEVNULL}
            show(
                " ".join(["sterling", *command]),
                timed(subprocess.check_call, line, cwd=folder, env=env, **quiet)[1],
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--texts", type=int, default=1_000_000)
    parser.add_argument("--database-url", help="Of an empty database. Default: SQLite.")
    parser.add_argument(
        "--keep", type=Path, help="A folder in which the data stays. A second run only times the calls."
    )
    parser.add_argument("--plain", action="store_true", help="Finish sooner, with no adaptation or self-training.")
    args = parser.parse_args()
    env = {"STERLING_LOG": "warning"} | ({"STERLING_DATABASE_URL": args.database_url} if args.database_url else {})
    with tempfile.TemporaryDirectory() as scratch, Stack(Path(args.keep or scratch, "data"), env=env) as stack:
        options = {"adapt": "off", "self_training": "off"} if args.plain else {}
        run = Run(stack, args.data, min(args.texts, args.posts), options)
        if not run.client.pools():
            run.import_posts(args.posts)
            run.labelling()
            run.scoring()
        run.everything_else(args.posts)
        for service, megabytes in run.peaks.items():
            show(f"peak memory of one {service} process", f"{megabytes:,.0f} MB")


if __name__ == "__main__":
    main()
