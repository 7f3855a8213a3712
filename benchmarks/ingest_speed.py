"""How fast posts are imported, through the `sterling` command and running services.

python benchmarks/ingest_speed.py DATA WORK scale [--posts 1000000] [--database URL]
python benchmarks/ingest_speed.py DATA WORK formats [--posts 20000]
python benchmarks/ingest_speed.py DATA WORK twarc [--posts 100000] --twarc PYTHON

DATA is the folder of public data. WORK keeps the generated files from run to run. The posts are real Dutch tweets, made
distinct and addressed to a generated roster of 1,000, whose real last names make the matcher work as hard as in use.
"""

import argparse
import csv
import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil
import pyarrow
import pyarrow.parquet
import xlsxwriter

from sterling_cli.embedded import Stack
from sterling_ingest.files.sources import zstd

POSTS = {"scale": 1_000_000, "formats": 20_000, "twarc": 100_000}
TWARC = """import sys, twarc_csv
with open(sys.argv[1]) as pages, open("out.csv", "w") as table:
    twarc_csv.CSVConverter(pages, table, hide_progress=True).process()"""


def people(data):
    with (data / "nl_tweedekamer/politicians_tweedekamer.csv").open(encoding="utf-8-sig") as file:
        names = [row["name"].split(" ", 1) for row in csv.DictReader(file, delimiter=";")]
    every = sorted({f"{first} {last}" for first, _ in names for _, last in names})
    return [(name, f"mp_{n}", f"party{n % 12}") for n, name in enumerate(random.Random(0).sample(every, 1000))]


def posts(data, count, start=0):
    rng, roster = random.Random(start), people(data)
    real = [json.loads(line) for line in (data / "nl_tweedekamer/pool.jsonl").open()]
    for number in range(start, start + count):
        post, (name, handle, _) = rng.choice(real), rng.choice(roster)
        mention = rng.choices([f"@{handle}", name, f"#{name.split()[-1]}", ""], [6, 1, 1, 2])[0]
        yield post | {"id": str(10**18 + rng.getrandbits(59)), "text": f"{post['text']} {mention} {number}"}


def sample(data, name):
    lines = (data / "formats" / name).read_text().split("\n")
    return [json.loads(line) for line in lines if line.strip()]


def lines(path, records, opener=open):
    with opener(path, "wt") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def table(path, rows, **dialect):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def workbook(path, rows):
    with xlsxwriter.Workbook(path, {"strings_to_urls": False, "strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([list(rows[0]), *(row.values() for row in rows)]):
            sheet.write_row(number, 0, row)


def zipped(path, rows):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("posts.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def pages(data, rows):
    """Pages of 100 real v2 posts with their authors and the posts they refer to, under new ids and texts."""
    real = [page for page in sample(data, "twitter_v2_pages.jsonl") if page["includes"].get("users")]
    includes = {
        kind: [each for page in real for each in page["includes"].get(kind, [])] for kind in ("users", "tweets")
    }
    numbered = iter(enumerate(rows))
    while page := list(islice(numbered, 100)):
        made = [real[n % len(real)]["data"][0] | {"id": row["id"], "text": row["text"]} for n, row in page]
        yield {"data": made, "includes": includes, "meta": {"result_count": len(made)}}


def writers(data):
    """Each format's file name, and how to write rows in it. Platform records are real ones with a new id and text."""
    v1, flat = sample(data, "twitter_v1.jsonl")[0], sample(data, "twitter_v2_flat.jsonl")[1]
    capture, event = sample(data, "zeeschuimer_twitter.ndjson")[0], sample(data, "bluesky_jetstream.jsonl")[1]
    status, task = (
        json.loads((data / "formats" / f"{n}.json").read_text())[0]
        for n in ("mastodon_statuses", "label_studio_export")
    )
    answer = sample(data, "prodigy_textcat.jsonl")[0]
    twarc = list(csv.DictReader((data / "formats/twarc_csv.csv").open()))[1]

    def each(make):
        return lambda path, rows: lines(path, map(make, rows))

    def captured(row):
        legacy = capture["data"]["legacy"] | {"full_text": row["text"]}
        return capture | {"data": capture["data"] | {"rest_id": row["id"], "legacy": legacy}}

    def committed(row):
        record = event["commit"]["record"] | {"text": row["text"]}
        return event | {"commit": event["commit"] | {"rkey": row["id"], "record": record}}

    def archived(path, rows):
        tweets = [
            {"tweet": {"id_str": row["id"], "full_text": row["text"], "created_at": v1["created_at"]}} for row in rows
        ]
        path.write_text("window.YTD.tweets.part0 = " + json.dumps(tweets, indent=2))

    return {
        "plain.jsonl": lines,
        "plain.jsonl.gz": lambda path, rows: lines(path, rows, gzip.open),
        "plain.jsonl.zst": lambda path, rows: lines(path, rows, zstd.open),
        "plain.zip": zipped,
        "plain.json": lambda path, rows: path.write_text(json.dumps(rows)),
        "plain.csv": table,
        "plain.tsv": lambda path, rows: table(path, rows, delimiter="\t"),
        "plain.xlsx": workbook,
        "plain.parquet": lambda path, rows: pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path),
        "plain.txt": lambda path, rows: path.write_text("".join(" ".join(row["text"].split()) + "\n" for row in rows)),
        "v1.jsonl": each(lambda row: v1 | {"id_str": row["id"], "text": row["text"]}),
        "v2-pages.jsonl": lambda path, rows: lines(path, pages(data, rows)),
        "v2-flat.jsonl": each(lambda row: flat | {"id": row["id"], "text": row["text"]}),
        "twarc.csv": lambda path, rows: table(path, [twarc | {"id": row["id"], "text": row["text"]} for row in rows]),
        "tweets.js": archived,
        "zeeschuimer.ndjson": each(captured),
        "jetstream.jsonl": each(committed),
        "mastodon.jsonl": each(lambda row: status | {"uri": f"https://a.example/{row['id']}", "content": row["text"]}),
        "label-studio.json": lambda path, rows: path.write_text(
            json.dumps([task | {"id": row["id"], "data": {"text": row["text"]}} for row in rows])
        ),
        "prodigy.jsonl": each(lambda row: answer | {"text": row["text"]}),
    }


def made(path, write, rows):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path, rows)
    return path


def cpu_seconds(service):
    return sum(sum(lane.cpu_times()[:4]) for lane in service.children())


def timed(stack, label, *arguments):
    """Time `sterling import`, with the CPU time and peak memory that the ingest service's processes took."""
    env = os.environ | {"STERLING_URL": stack.url, "STERLING_TOKEN": stack.token}
    service, peak, ended = psutil.Process(stack.children["ingest"].pid), [0], threading.Event()

    def watch():
        while not ended.wait(0.5):  # shared pages are counted once
            with suppress(psutil.Error):  # the reading process may end in between
                peak.append(sum(each.memory_full_info().pss for each in (service, *service.children(recursive=True))))

    threading.Thread(target=watch, daemon=True).start()
    began, worked = time.perf_counter(), cpu_seconds(service)
    command = [Path(sys.executable).with_name("sterling"), "import", "--json", *arguments]
    result = json.loads(subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout)
    seconds = time.perf_counter() - began
    ended.set()
    usage = f"{cpu_seconds(service) - worked:5.1f} s CPU " + (f"{max(peak) >> 20:4} MB" if max(peak) else "")
    print(f"{label:22} {seconds:6.2f} s {result['rows'] / seconds:8,.0f} rows/s {result['stored']:9,} stored {usage}")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("mode", choices=list(POSTS))
    parser.add_argument("--posts", type=int)
    parser.add_argument("--database", help="The URL of an empty Postgres database. Default: SQLite.")
    parser.add_argument("--twarc", help="The absolute path of a Python that has twarc-csv.")
    parser.add_argument("--prepare", action="store_true", help="Only write the files.")
    args = parser.parse_args()
    count = args.posts or POSTS[args.mode]
    folder = args.work / str(count)
    members = [dict(zip(("name", "handle", "party"), each, strict=True)) for each in people(args.data)]
    roster = made(args.work / "roster.csv", table, members)
    more = made(args.work / "more.jsonl", lines, posts(args.data, 1000, start=10**8))
    if args.mode == "scale":
        files = [made(folder / "plain.jsonl", lines, posts(args.data, count))]
    elif args.mode == "twarc":
        files = [made(folder / "v2-pages.jsonl", lines, pages(args.data, posts(args.data, count)))]
    else:
        rows = list(posts(args.data, count))
        files = [made(folder / name, write, rows) for name, write in writers(args.data).items()]
    if args.prepare:
        return
    env = {"STERLING_LOG": "warning"} | ({"STERLING_DATABASE_URL": args.database} if args.database else {})
    with (
        tempfile.TemporaryDirectory(dir=args.work) as scratch,
        Stack(Path(scratch), services=["coordinator", "ingest"], env=env) as stack,
    ):
        stack.client().import_files(more, "warm-up")
        seconds = {file.name: timed(stack, file.name, file, "--pool", file.name, "--roster", roster) for file in files}
        if args.mode == "scale":
            timed(stack, "1,000 more", more, "--pool", "plain.jsonl")
            timed(stack, "a new roster", "--roster", roster, "--pool", "plain.jsonl")
        elif args.twarc:
            began = time.perf_counter()
            subprocess.run(
                [args.twarc, "-Wignore", "-c", TWARC, folder.absolute() / "v2-pages.jsonl"], cwd=scratch, check=True
            )
            theirs = time.perf_counter() - began
            print(f"twarc-csv on v2 pages  {theirs:6.2f} s, {theirs / seconds['v2-pages.jsonl']:.1f} times as long")


if __name__ == "__main__":
    main()
