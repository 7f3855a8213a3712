"""How long people wait, in a pool of a given size: `python benchmarks/responsiveness.py DATA --posts 1000000`.

DATA holds goemotions/train.jsonl. Its texts are joined in pairs to make a pool of any size.
"""

import argparse
import json
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from sterling import Client
from sterling.core.schedule import sample_size
from sterling_cli.embedded import Stack

NAME = "waiting"
ANNOTATORS, SECONDS_PER_ANSWER, TEAM_SECONDS = 50, 5, 30


def timed(call, *args):
    began = time.perf_counter()
    return call(*args), time.perf_counter() - began


def spread(seconds):
    return f"median {1000 * np.median(seconds):.0f} ms, 95% under {1000 * np.quantile(seconds, 0.95):.0f} ms"


def until(check):
    while not (result := check()):
        time.sleep(0.05)
    return result


def main(data, posts):
    rows = [json.loads(line) for line in (data / "goemotions" / "train.jsonl").read_bytes().splitlines()]
    names, rng = sorted({label for row in rows for label in row["labels"]}), random.Random(0)
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), env={"STERLING_LOG": "warning"}) as stack:
        with (file := Path(folder, "pool.jsonl")).open("w") as out:
            for i in range(posts):
                text = f"{rows[i % len(rows)]['text']} {rng.choice(rows)['text'][:20]}"
                out.write(json.dumps({"id": str(i), "text": text}) + "\n")
        client = stack.client()
        client.import_files(file, "pool")

        def answer(who, items):
            return who.annotate(NAME, {i["post_id"]: rows[int(i["post_id"]) % len(rows)]["labels"] for i in items})

        def running(kind):
            return any(job["kind"] == kind for job in client.status(NAME)["jobs"])

        began = time.perf_counter()
        client.create_campaign(NAME, "pool", names, 5000, multi_label=True)
        answer(client, until(lambda: client.assignments(NAME, 10)))
        print(f"first posts after creating the campaign: {time.perf_counter() - began:.2f} s")

        until(lambda: client.rounds(NAME)[-1]["learner"] != "none")
        while answer(client, until(lambda: client.assignments(NAME, 20)))["budget"]["spent"] < 250:
            pass
        until(lambda: running("train"))
        waits = []
        while running("train") and len(waits) < 10:
            items = until(lambda: not running("pick") and client.assignments(NAME, 1))
            began = time.perf_counter()
            answer(client, items)
            assert running("pick")
            until(lambda: not running("pick"))
            waits.append(time.perf_counter() - began)
        print(f"answer to new picks, during training: at most {max(waits):.2f} s ({len(waits)} tries)")

        def annotator(number):
            client.invite(f"annotator-{number}", [NAME])
            own, calls = Client(stack.url, client.new_token(f"annotator-{number}")), []
            time.sleep(SECONDS_PER_ANSWER * number / ANNOTATORS)
            for _ in range(TEAM_SECONDS // SECONDS_PER_ANSWER):
                items, seconds = timed(own.assignments, NAME, 1)
                time.sleep(SECONDS_PER_ANSWER)
                calls += [seconds, timed(answer, own, items)[1]]
            return calls

        with ThreadPoolExecutor(ANNOTATORS) as team:
            calls = np.concatenate(list(team.map(annotator, range(ANNOTATORS))))
        print(f"{ANNOTATORS} annotators: {spread(calls)}")

        until(lambda: not client.status(NAME)["jobs"])
        answer(client, until(lambda: client.assignments(NAME, 100)))
        until(lambda: not client.status(NAME)["jobs"])
        last = client.rounds(NAME)[-1]
        print(
            f"round with {last['labels']} labels and {sample_size(last['labels'])} texts: {last['pick_seconds']:.2f} s"
        )
        calls = [timed(client.predict, NAME, [row["text"]])[1] for row in rows[:201]][1:]
        print(f"/predict, one post: {spread(calls)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--posts", type=int, default=1_000_000)
    main(**vars(parser.parse_args()))
