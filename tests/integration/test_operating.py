"""What an operator meets: logs, metrics, `sterling doctor`, and `sterling serve` when it cannot start."""

import json
import logging
import socket
import sys

import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families
from servers import free_port, until

from sterling import logs
from sterling.core.errors import SterlingError
from sterling.store import jobs
from sterling_cli.embedded import Stack
from sterling_cli.main import cli


def test_a_log_line_has_ids_and_a_traceback_but_not_the_value_at_fault():
    post = " ".join(["a", "private", "post"])
    try:
        float(post)
    except ValueError:
        record = logging.makeLogRecord({"msg": "job failed", "exc_info": sys.exc_info(), "campaign": 3})
    token = logs.ids.set({"job": 7})
    line = logs.Formatter(as_json=True, debug=False).format(record)
    logs.ids.reset(token)
    assert json.loads(line).items() >= {"message": "job failed", "job": 7, "campaign": 3}.items()
    assert json.loads(line)["traceback"].endswith("ValueError")
    assert post not in line
    assert post in logs.Formatter(as_json=False, debug=True).format(record)


def test_metrics_count_jobs_workers_and_requests(api, db):
    with db.write() as conn:
        jobs.enqueue(conn, "ingest.batch", "import", {})
        jobs.report_worker(conn, "one", "trainer.batch")
    api.get("/api/v1/campaigns/private-name")
    text = api.get("/metrics").text
    found = {(s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(text) for s in f.samples}
    assert found["sterling_jobs", "ingest.batch", "queued"] == 1
    assert (found["sterling_workers", "trainer.batch"], found["sterling_workers", "ingest.batch"]) == (1, 0)
    assert found["sterling_request_seconds_count", "GET /api/v1/campaigns/<name>", "404"] == 1
    assert "private-name" not in text


def doctor(data, env):
    """Its exit code, and the fix for each fault. Whether the default encoders can be had depends on the machine."""
    result = CliRunner().invoke(cli, ["doctor", "--data", str(data), "--json"], env=env, catch_exceptions=False)
    checks = json.loads(result.stdout)["checks"]
    assert "hunter2" not in result.stdout
    assert result.exit_code == int(not all(check["ok"] for check in checks))
    return {check["name"]: check["fix"] for check in checks if not check["ok"] and check["name"] != "models"}


def test_doctor_finds_nothing_wrong_with_a_running_stack(either_stack):
    until(lambda: doctor(either_stack.data, either_stack.env) == {})


def test_doctor_names_each_fault_and_its_fix(tmp_path):
    env = {
        "STERLING_DATABASE_URL": f"postgresql://sterling:hunter2@127.0.0.1:{free_port()}/sterling",
        "STERLING_BROKER_URL": f"redis://:hunter2@127.0.0.1:{free_port()}",
        "STERLING_DEVICE": "tpu",
    }
    fixes = doctor(tmp_path / "missing", env)
    assert set(fixes) == {"database", "broker", "workers", "disk", "gpu"}
    assert "Start Postgres" in fixes["database"] and "Start Redis" in fixes["broker"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_doctor_says_how_to_start_missing_workers(db, tmp_path):
    assert doctor(tmp_path, {}) == {"workers": "Run `sterling serve`, and read its log."}


def test_serve_says_why_it_cannot_start(tmp_path, stack):
    (file := tmp_path / "file").touch()
    (damaged := tmp_path / "damaged").mkdir()
    (damaged / "sterling.db").write_text("not a database" * 100)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        cases = [
            (Stack(file / "data"), "Cannot write to the data folder"),
            (Stack(tmp_path / "data", port=busy.getsockname()[1]), "Cannot listen on"),
            (Stack(stack.data), "already running"),
            (Stack(damaged), "cannot be opened"),
        ]
        for doomed, message in cases:
            with pytest.raises(SterlingError, match=message), doomed:
                pass
