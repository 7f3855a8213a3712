"""Artifacts are whole or absent, in a folder and on S3, and workers need share nothing else."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import chaos
import pytest
from servers import Redis, free_port, until

from sterling.store import jobs
from sterling.store.artifacts import Artifacts
from sterling.store.db import Database, Outage


@pytest.fixture(params=["folder", "s3"])
def two_machines(request, tmp_path):
    url = request.getfixturevalue("s3")["STERLING_ARTIFACTS_URL"] if request.param == "s3" else str(tmp_path / "store")
    return Artifacts(url, tmp_path / "one"), Artifacts(url, tmp_path / "two")


def test_files_and_folders_reach_another_machine_and_are_deleted_there(two_machines):
    here, there = two_machines
    for key in ("campaigns/1/scores", "campaigns/10/scores"):
        with here.create(key) as path:
            path.write_text(key)
    with here.create("campaigns/1/model") as path:
        (path / "onnx").mkdir(parents=True)
        (path / "onnx" / "content").write_text("weights")
    assert there.every_key() == {"campaigns/1/scores", "campaigns/1/model", "campaigns/10/scores"}
    assert (there.path("campaigns/1/model") / "onnx" / "content").read_text() == "weights"
    assert (copy := there.path("campaigns/1/scores")).read_text() == "campaigns/1/scores"
    here.delete("campaigns/1")
    there.tidy()
    assert (there.every_key(), there.exists("campaigns/1/model"), copy.exists()) == (
        {"campaigns/10/scores"},
        False,
        False,
    )


def test_a_failed_write_leaves_nothing(two_machines):
    here, there = two_machines
    with pytest.raises(ZeroDivisionError), here.create("a/b") as path:
        path.write_text(f"half{path.write_text('half') / 0}")
    assert not there.exists("a/b")
    assert not any((here.folder / "staging").iterdir())


def test_tidying_removes_a_killed_writers_files_and_spares_a_live_ones(tmp_path):
    artifacts = Artifacts(str(tmp_path), tmp_path)
    killed = (
        "import os, sys, sterling.store.artifacts as a\n"
        "with a.Artifacts(sys.argv[1], None).create('a/dead') as path: path.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", killed, tmp_path]).returncode == 9
    with artifacts.create("a/live") as path:
        path.write_text("whole")
        for folder in (tmp_path / "staging").iterdir():
            os.utime(folder, (0, 0))
        artifacts.tidy()
        assert list((tmp_path / "staging").iterdir()) == [path.parent]
    assert artifacts.every_key() == {"a/live"}


def test_a_store_that_refuses_is_an_outage_and_not_a_missing_artifact(s3, tmp_path):
    artifacts = Artifacts(s3["STERLING_ARTIFACTS_URL"], tmp_path)
    artifacts._fs = type(artifacts._fs)(key="test", secret="wrong")
    with pytest.raises(Outage, match="artifact store"):
        artifacts.exists("a/b")


def test_workers_that_share_no_folder_run_a_campaign(s3, postgres, new_stack, example, tiny_model, tmp_path):
    with Redis() as redis, ExitStack() as running:
        shared = s3 | {"STERLING_DATABASE_URL": postgres.create_database(), "STERLING_BROKER_URL": redis.url}
        ports = [free_port() for _ in range(4)]
        shared["STERLING_INFERENCE_URL"] = f"http://127.0.0.1:{ports[-1]}"
        stack = running.enter_context(new_stack(shared, services=["coordinator"]))
        for port, service in zip(ports, ["ingest", "trainer", "inference", "inference"], strict=True):
            own = {"STERLING_DATA": str(tmp_path / str(port)), "STERLING_BIND": f"127.0.0.1:{port}"}
            env = {**os.environ, **stack.env, **own, "STERLING_THREADS": "1"}
            worker = subprocess.Popen([sys.executable, "-m", f"sterling_{service}"], env=env)
            running.callback(worker.wait)
            running.callback(worker.terminate)
        client, truth = stack.client(), chaos.write_pool(example, file := tmp_path / "apart.jsonl", 1)
        client.import_files(file, "apart")
        client.create_campaign("apart", "apart", ["offensive", "other"], 40, model=str(tiny_model))
        assert client.answer_all("apart", lambda item: truth[item["post_id"]])["budget"]["spent"] == 40
        client.export("apart", out := tmp_path / "out.jsonl")
        assert sorted(json.loads(line)["id"] for line in out.open()) == sorted(truth)
        assert set(client.predict("apart", ["you clown"])[0]["probabilities"]) == {"offensive", "other"}
        assert not list(tmp_path.glob("*/artifacts"))
        assert not list(stack.data.rglob("uploads/*"))  # post text stays in no cache
    until(lambda: not any(chaos.processes_on(tmp_path / str(port)) for port in ports))


def every_job(stack):
    with Database(stack.env["STERLING_DATABASE_URL"]).read() as conn:
        return conn.execute(jobs.jobs.select()).all()


@pytest.mark.parametrize("rounds", [5, pytest.param(100, marks=pytest.mark.soak)])
def test_disk_use_does_not_grow_with_the_rounds(stack, name, example, tiny_model, rounds):
    """Under this protocol, every round trains a model and scores the pool with it."""
    client, posts = stack.client(), map(json.loads, (example / "posts.jsonl").open())
    truth = {post["id"]: post["labels"] for post in posts}
    client.import_files(example / "posts.jsonl", name)
    options = {"protocol": "update", "initial_size": 20, "round_size": 1, "audit": 0, "recipe": "paper-active"}
    client.create_campaign(name, name, ["offensive", "other"], 20 + rounds, model=str(tiny_model), **options)
    before, held = set(stack.data.glob("artifacts/campaigns/*")), []
    for _ in range(rounds):
        items = until(lambda: client.assignments(name, 20))
        until(lambda: not any(job.kind == "discard" and job.state in jobs.ACTIVE for job in every_job(stack)))
        mine = set(stack.data.glob("artifacts/campaigns/*")) - before
        held.append(sum(file.stat().st_size for folder in mine for file in folder.rglob("*") if file.is_file()))
        client.annotate(name, {item["post_id"]: truth[item["post_id"]] for item in items})
    client.delete_campaign(name, confirm=name)
    assert 0 < max(held) < 1.01 * held[2], held  # two models are kept
