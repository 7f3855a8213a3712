"""Campaigns with several simulated annotators, faults to throw at them, and what must hold afterwards."""

import json
import os
import random
import signal
import subprocess
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import safetensors
import sqlalchemy as sa
from servers import until

from sterling import Client, broker
from sterling.core.errors import Conflict, Unavailable
from sterling.store.artifacts import Artifacts
from sterling.store.db import Database

ENV = {"STERLING_CLAIM_SECONDS": "5", "STERLING_CHECKPOINT_SECONDS": "0.5", "STERLING_THREADS": "1"}
MOMENTS = ("import", "adapt", "labelling", "pick", "train", "score", "audit", "export")
OWNERS = {"import": "ingest", "adapt": "trainer", "train": "trainer", "pick": "inference", "score": "inference"}
BUDGET, PATIENCE = 100, 600


def write_pool(example, file, copies):
    """The example's posts in words that no other pool has, so that nothing is found in a cache.

    Copies make the import and the export last, and add nothing to the time that training takes.
    """
    posts, rng = [json.loads(line) for line in (example / "posts.jsonl").open()], random.Random(file.stem)
    words = " ".join(post["text"] for post in posts if post["labels"] == ["other"]).split()
    varied = [post | {"text": " ".join([post["text"], *rng.sample(words, 3)])} for post in posts]
    made = [post | {"id": f"{post['id']}-{n}"} for n in range(copies) for post in varied]
    file.write_text("".join(json.dumps(post) + "\n" for post in made))
    return {post["id"]: post["labels"] for post in made}


def again(call):
    """As any careful program does: repeat a request that got no answer."""
    return until(lambda: [call()], PATIENCE, ignoring=(Unavailable,))[0]


def processes_on(data):
    found = psutil.process_iter(["environ", "status"])
    return [
        p for p in found if (p.info["environ"] or {}).get("STERLING_DATA") == str(data) and p.info["status"] != "zombie"
    ]


class Trial:
    """One campaign. `run` calls each fault in `plan[moment]` once that moment has come, then checks the outcome."""

    def __init__(self, url, token, database_url, file, truth, **options):
        self.url, self.file, self.name, self.truth, self.options = url, file, file.stem, truth, options
        self.client, self.db = Client(url, token), Database(database_url)
        self.acknowledged, self.thrown = set(), []
        self.turns, self.free, self.over = threading.Semaphore(0), threading.Event(), threading.Event()

    def query(self, statement, **values):
        def ask():
            with self.db.read() as conn:
                return [conn.execute(sa.text(statement), values).all()]

        return until(ask, ignoring=(sa.exc.DBAPIError,))[0]

    def running(self, kind):
        return self.query("SELECT id, claim FROM jobs WHERE kind = :kind AND state = 'running'", kind=kind)

    def state(self):
        status = again(lambda: self.client.status(self.name))
        assert status["state"] != "failed", status["error"]
        return status["state"]

    def annotate(self, name):
        name = f"{name}-{self.name}"
        with suppress(Conflict):
            again(lambda: self.client.invite(name, [self.name]))
        client = Client(self.url, again(lambda: self.client.new_token(name)))
        while not self.over.wait(0.2):
            if self.free.is_set() or self.turns.acquire(blocking=False):
                items = again(lambda: client.assignments(self.name, 2, resume=True))
                if answers := {item["post_id"]: self.truth[item["post_id"]] for item in items}:
                    again(lambda: client.annotate(self.name, answers))  # noqa: B023
                    self.acknowledged |= {(name, post_id) for post_id in answers}

    def throw(self, plan, moment, has_come, has_passed):
        for fault in plan.get(moment, ()):
            deadline = time.monotonic() + PATIENCE
            while not has_come():
                assert time.monotonic() < deadline, f"still waiting for {moment}"
                if has_passed():
                    return
                time.sleep(0.02)
            self.turns.release(3)  # so that answers are under way when it strikes
            self.thrown.append((moment, fault.__name__))
            fault(self, moment)

    def create(self):
        with suppress(Conflict):  # the first request got through, and its reply was lost
            self.client.create_campaign(self.name, self.name, ["offensive", "other"], BUDGET, **self.options)

    def run(self, plan):
        def has(condition):
            return lambda: self.query(f"SELECT 1 FROM campaigns WHERE name = :name AND ({condition})", name=self.name)

        export, scored = self.file.with_suffix(".out.jsonl"), has("model_id IS NOT NULL OR error IS NOT NULL")
        with ThreadPoolExecutor() as threads:
            try:
                importing = threads.submit(again, lambda: self.client.import_files(self.file, self.name))
                self.throw(plan, "import", lambda: self.running("import"), importing.done)
                importing.result()
                again(self.create)
                annotators = [threads.submit(self.annotate, name) for name in ("ann", "ben", "cam")]
                self.turns.release(6)
                adapted = has("CAST(progress AS TEXT) LIKE '%adapted/%' OR error IS NOT NULL")
                self.throw(plan, "adapt", lambda: self.running("adapt"), adapted)
                self.throw(plan, "labelling", lambda: True, lambda: False)
                self.free.set()
                self.throw(plan, "pick", lambda: self.running("pick"), has("phase != 'labelling' OR error IS NOT NULL"))
                self.throw(plan, "train", lambda: self.running("train"), scored)
                self.throw(plan, "score", lambda: self.running("score"), scored)
                self.throw(plan, "audit", has("phase = 'auditing'"), has("phase = 'done' OR error IS NOT NULL"))
                until(lambda: self.state() == "done" or any(a.done() for a in annotators), PATIENCE)
            finally:
                self.over.set()
            for annotator in annotators:
                annotator.result()
            exporting = threads.submit(again, lambda: self.client.export(self.name, export))
            self.throw(plan, "export", export.with_name(f"{export.name}.partial").exists, exporting.done)
            exporting.result()
        self.check([json.loads(line) for line in export.open()])
        self.db.engine.dispose()
        return self.thrown

    def check(self, exported):
        stored = self.query(
            "SELECT u.name, p.post_id, a.kind FROM annotations a JOIN users u ON u.id = a.user_id JOIN campaigns c "
            "ON c.id = a.campaign_id JOIN posts p ON p.key = a.post_key WHERE c.name = :name",
            name=self.name,
        )
        assert sorted(row[:2] for row in stored) == sorted(self.acknowledged), "an answer was lost or doubled"
        stored = [row[:2] for row in stored if row.kind == "paid"]
        budget = again(lambda: self.client.status(self.name))["budget"]
        assert (len(stored), budget["spent"], budget["reserved"]) == (BUDGET, BUDGET, 0)
        assert sorted(row["id"] for row in exported) == sorted(self.truth)
        gold = {row["id"]: row["labels"] for row in exported if row["origin"] == "gold"}
        assert all(gold[post_id] == self.truth[post_id] for _, post_id in stored)
        assert {row["origin"] for row in exported} == {"gold", "silver"}


def assert_artifacts_are_whole(folder):
    artifacts = Artifacts(str(folder), folder)
    until(lambda: artifacts.tidy() or not any((folder / "staging").iterdir()))
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    for path in files:
        with suppress(FileNotFoundError):  # clean-up goes on meanwhile
            head = path.open("rb").read(2)
            assert head, f"{path} is empty"
            if head == b"PK":
                assert zipfile.ZipFile(path).testzip() is None
            elif path.suffix == ".safetensors":
                assert safetensors.safe_open(path, "numpy").keys()  # it checks the file's length


@contextmanager
def small_disk(folder):
    """Yields whether `folder` is now a file system of its own, which takes the right to mount one."""
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=1500m", "tmpfs", folder]
    mounted = subprocess.run(command, capture_output=True).returncode == 0
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


class Faults:
    """What can befall a stack on Postgres and Redis. Each is undone as an operator or a restart policy would."""

    def __init__(self, stack, postgres, redis, disk):
        self.stack, self.postgres, self.redis, self.disk = stack, postgres, redis, disk
        self.rng, self.onnx_kills = random.Random(0), 0

    def kill(self, service):
        self.stack.children[service].kill()
        self.stack.children[service].wait()
        self.stack.revive()

    def kill_coordinator(self, trial, moment):
        self.kill("coordinator")

    def kill_busy_worker(self, trial, moment):
        self.kill(OWNERS.get(moment, "inference"))

    def kill_after_checkpoint(self, trial, moment):
        folder = Path(self.stack.env["STERLING_ARTIFACTS_URL"])
        until(lambda: any(folder.glob("checkpoints/*/*/content")) or not trial.running(moment), PATIENCE)
        self.kill("trainer")

    def kill_while_writing_onnx(self, trial, moment):
        staging = Path(self.stack.env["STERLING_ARTIFACTS_URL"], "staging")
        while moment == "train" and trial.running(moment):
            with suppress(FileNotFoundError):  # folders come and go
                if any(staging.glob("*/content/*.onnx")):
                    self.onnx_kills += 1
                    break
            time.sleep(0.005)
        self.kill("trainer")

    def kill_every_worker(self, trial, moment):
        for service in ("ingest", "trainer", "inference"):
            self.kill(service)

    def kill_one_process(self, trial, moment):
        """As the kernel does when memory runs out."""
        service = psutil.Process(self.stack.children[OWNERS.get(moment, "coordinator")].pid)
        with suppress(psutil.NoSuchProcess):
            self.rng.choice(until(lambda: service.children(recursive=True))).kill()

    def restart_postgres(self, trial, moment):
        self.postgres.crash()
        time.sleep(self.rng.uniform(0, 3))
        self.postgres.start()

    def boot_in_an_outage(self, trial, moment):
        """The coordinator's process dies, and the one that replaces it finds no database."""
        master = psutil.Process(self.stack.children["coordinator"].pid)
        processes = until(master.children)
        self.postgres.crash()
        for process in processes:
            process.kill()
        time.sleep(3)
        self.postgres.start()

    def restart_redis(self, trial, moment):
        self.redis.crash()
        time.sleep(self.rng.uniform(0, 3))
        self.redis.start()

    def flush_redis(self, trial, moment):
        for _ in range(20):
            self.redis.flush()
            time.sleep(0.05)

    def deliver_twice(self, trial, moment):
        with broker.celery_app(self.redis.url) as app:
            for job_id, queue in 2 * trial.query("SELECT id, queue FROM jobs"):
                app.send_task(broker.TASK, [job_id], queue=queue)

    def freeze_worker(self, trial, moment):
        group = self.stack.children[OWNERS.get(moment, "inference")].pid
        os.killpg(group, signal.SIGSTOP)
        try:
            time.sleep(1)
            until(lambda: not trial.running(moment))  # its claim has expired
        finally:
            os.killpg(group, signal.SIGCONT)

    def fill_disk(self, trial, moment):
        with (filler := self.disk / "filler").open("wb", buffering=0) as file, suppress(OSError):
            while file.write(bytes(1 << 24)):
                pass
        with suppress(TimeoutError):
            until(lambda: trial.query("SELECT 1 FROM jobs WHERE state = 'queued' AND error LIKE '%is full%'"), 8)
        filler.unlink()
