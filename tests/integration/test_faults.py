"""An acknowledged answer survives anything, and a campaign ends without help. `make soak` runs the long form."""

import os
import random
import signal
import subprocess
import sys
from collections import Counter

import chaos
import pytest
from servers import Postgres, Redis, free_port, until


@pytest.fixture
def faults(new_stack, tmp_path):
    with Postgres() as postgres, Redis() as redis, chaos.small_disk(disk := tmp_path / "artifacts") as mounted:
        env = {
            "STERLING_DATABASE_URL": postgres.create_database(),
            "STERLING_BROKER_URL": redis.url,
            "STERLING_ARTIFACTS_URL": str(disk),
        }
        with new_stack(chaos.ENV | env) as stack:
            yield chaos.Faults(stack, postgres, redis, disk if mounted else None)
        until(lambda: not chaos.processes_on(stack.data))


@pytest.fixture
def run(faults, example, tiny_model, tmp_path):
    def run_campaign(name, plan):
        stack, truth = faults.stack, chaos.write_pool(example, file := tmp_path / f"{name}.jsonl", 20)
        options = {"model": str(tiny_model), "adapt": "on"}
        thrown = chaos.Trial(stack.url, stack.token, stack.env["STERLING_DATABASE_URL"], file, truth, **options).run(
            plan
        )
        chaos.assert_artifacts_are_whole(tmp_path / "artifacts")
        groups = {child.pid for child in stack.children.values()}
        assert [p for p in chaos.processes_on(stack.data) if os.getpgid(p.pid) not in groups] == []
        log = (stack.data / "services.log").read_text()
        assert "Quillfeather" not in log  # a name that many posts have
        assert not any(secret in log for secret in (stack.token, faults.postgres.password, faults.redis.password))
        return thrown

    return run_campaign


def test_a_campaign_survives_every_kind_of_fault(faults, run):
    plan = {
        "import": [faults.kill_busy_worker],
        "adapt": [faults.kill_after_checkpoint],
        "labelling": [faults.kill_coordinator, faults.deliver_twice, faults.restart_redis, faults.boot_in_an_outage],
        "train": [faults.freeze_worker, faults.flush_redis, faults.kill_while_writing_onnx]
        + ([faults.fill_disk] if faults.disk else []),
        "score": [faults.kill_busy_worker],
        "export": [faults.kill_coordinator],
    }
    thrown = run("short", plan)
    assert "resumes from a checkpoint" in (faults.stack.data / "services.log").read_text()
    assert {moment for moment, _ in thrown} >= {"adapt", "labelling", "train"}  # the others can be over too soon


@pytest.mark.soak
@pytest.mark.timeout(0)
def test_random_faults(faults, run):
    kinds = [name for name in vars(chaos.Faults) if "_" in name.strip("_") and (faults.disk or name != "fill_disk")]
    seed = int(os.environ.get("STERLING_TEST_SEED", 0))
    rng, thrown = random.Random(seed), []
    while len(thrown) < 100:
        name = f"soak{seed}-{len(thrown)}"
        plan = {moment: [getattr(faults, kind) for kind in rng.sample(kinds, 3)] for moment in chaos.MOMENTS}
        plan["train"].append(faults.kill_while_writing_onnx)
        thrown += run(name, plan)
        faults.stack.client().delete_campaign(name, confirm=name)
        print(f"{name} is done, and {len(thrown)} faults have been survived", flush=True)
    print(dict(Counter(moment for moment, _ in thrown)), dict(Counter(kind for _, kind in thrown)), sep="\n")
    print(f"{faults.onnx_kills} kills fell inside an ONNX export")


def test_serve_goes_on_after_being_killed_and_leaves_no_process(example, tiny_model, tmp_path):
    data, port, servers = tmp_path / "data", free_port(), []

    def start():
        command = [sys.executable, "-c", "from sterling_cli.main import main; main()", "serve", "--data", data]
        env = {**os.environ, **chaos.ENV, "STERLING_MODELS": str(tiny_model.parent)}
        servers.append(subprocess.Popen([*command, "--port", str(port)], env=env, stdout=subprocess.PIPE))
        assert b"running at" in servers[-1].stdout.readline()

    def kill_serve(trial, moment):
        assert chaos.processes_on(data)
        servers[-1].kill()
        servers[-1].wait()
        until(lambda: not chaos.processes_on(data))
        start()

    try:
        start()
        truth = chaos.write_pool(example, file := tmp_path / "embedded.jsonl", 20)
        where = f"http://127.0.0.1:{port}", (data / "admin-token").read_text(), f"sqlite:///{data / 'sterling.db'}"
        trial = chaos.Trial(*where, file, truth, model=str(tiny_model))
        assert ("train", "kill_serve") in trial.run({"import": [kill_serve], "train": [kill_serve]})
        chaos.assert_artifacts_are_whole(data / "artifacts")
        servers[-1].send_signal(signal.SIGINT)
        assert servers[-1].wait() == 0
        until(lambda: not chaos.processes_on(data))
    finally:
        servers[-1].kill()
