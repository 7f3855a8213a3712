"""Time and memory below each limit, at a usual size and at ten times that, and how quickly input past it is refused.

    python benchmarks/limits.py

Files go through `sterling inspect`, whose start is part of each time. Requests go to a running coordinator. Linux only.
"""

import gzip
import json
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import httpx
import xlsxwriter
from harness import peak_megabytes

from sterling import example
from sterling_cli.embedded import Stack


def posts(count):
    return "".join(
        json.dumps({"id": n, "text": f"Post {n} about the budget", "lang": "en"}) + "\n" for n in range(count)
    )


def sheet(file, rows):
    with xlsxwriter.Workbook(file) as book:
        page = book.add_worksheet()
        page.write_column(0, 0, ["text", *(f"Post {n} about the budget" for n in range(min(rows, 100_000)))])
        page.write(rows, 0 if rows <= 100_000 else 100, "The last post")


def archive(file, count):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as packed, packed.open("a.jsonl", "w") as member:
        member.writelines([posts(count).encode()] if count < 10**6 else (b"\n" * 10**6 for _ in range(count // 10**6)))


def nested(levels):
    return f'{{"text": "A post", "more": {"[" * levels}{"]" * levels}}}\n'


def columns(count):
    return "".join(",".join([first, *(f"c{n}" for n in range(count))]) + "\n" for first in ("text", *["A post"] * 500))


# What writes the file, and its usual size, ten times that, and one past the limit.
FILES = {
    "rows in gzip": (lambda file, n: file.write_bytes(gzip.compress(posts(n).encode(), 1)), 20_000, 200_000, None),
    "expanded size of a zip": (archive, 20_000, 200_000, 10**9),
    "characters in a line": (
        lambda file, n: file.write_text(json.dumps({"text": "A post", "more": "x" * n})),
        10**6,
        10**7,
        10**8,
    ),
    "JSON nesting": (lambda file, n: file.write_text(nested(n) * 500), 20, 200, 20_000),
    "columns": (lambda file, n: file.write_text(columns(n)), 150, 1500, 15_000),
    "rows in a sheet": (sheet, 10_000, 100_000, 10**6),
}


def inspect(file):
    began, command = time.perf_counter(), [Path(sys.executable).with_name("sterling"), "inspect", file]
    # Through another process, so that the child does not start with this process's peak memory.
    measure = "import resource, subprocess, sys; code = subprocess.call(sys.argv[1:], stdout=-3); "
    measure += "print(code, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    done = subprocess.run([sys.executable, "-c", measure, *command], capture_output=True, text=True)
    code, kilobytes = map(int, done.stdout.split())
    return time.perf_counter() - began, kilobytes / 1024, done.stderr.strip() if code else ""


def show(what, size, seconds, megabytes, refusal):
    print(f"{what:24} {size:>13,} {seconds:6.2f} s {megabytes:5.0f} MB  {refusal[-90:]}", flush=True)


def requests(stack):
    stack.client().import_files(example.POSTS, "pool")
    http = httpx.Client(base_url=f"{stack.url}/api/v1", headers={"Authorization": f"Bearer {stack.token}"}, timeout=60)

    def campaign(labels, characters=0):
        entries = [{"name": f"label {n}", "description": "x" * characters} for n in range(labels)]
        return {"name": f"c{time.time_ns()}", "pool": "pool", "labels": entries, "budget": 100}

    cases = {
        "labels": (campaign, 50, 500, 5000),
        "bytes in a request": (lambda n: campaign(500, n // 500), 200_000, 2_000_000, 200_000_000),
    }
    for what, (body, *sizes) in cases.items():
        for size in sizes:
            content, began = json.dumps(body(size)), time.perf_counter()
            reply = http.post("/campaigns", content=content, headers={"Content-Type": "application/json"})
            refusal = reply.json()["error"]["message"] if reply.is_error else ""
            show(what, size, time.perf_counter() - began, peak_megabytes(stack, "coordinator"), refusal)


with tempfile.TemporaryDirectory() as folder:
    for what, (write, *sizes) in FILES.items():
        for size in filter(None, sizes):
            write(file := Path(folder, "file"), size)
            show(what, size, *inspect(file))
    with Stack(Path(folder, "data"), services=["coordinator", "ingest"], env={"STERLING_LOG": "warning"}) as stack:
        requests(stack)
