"""`sterling people`, `sterling team` and `sterling labels`, against a running coordinator."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from desk import Desk
from ingest_support import Quiet
from werkzeug.serving import make_server

from sterling import Client
from sterling.core.errors import Unauthorized
from sterling_cli.main import cli


@pytest.fixture
def url(app):
    with ThreadPoolExecutor(1) as pool:
        server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=Quiet)
        pool.submit(server.serve_forever, 0.02)
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_team_is_run_from_the_command_line(app, url):
    desk = Desk(app, labels=("a", "b", "c"), pilot=3, price=2)
    name, runner = desk.name, CliRunner(env={"STERLING_URL": url, "STERLING_TOKEN": desk.admin.token})

    def run(line):
        return runner.invoke(cli, line.split(), catch_exceptions=False).stdout

    assert "/join/" in run(f"people invite ann --campaigns {name}")
    ann = Client(url, run("people token ann"))
    desk.admin.answer(pilot := desk.admin.take(3), ["a"])
    ann.annotate(name, dict(zip(pilot, "abc", strict=True)))
    assert "admin and ann  3      33.3%" in run(f"team agreement {name} --between admin ann")
    assert "admin: a, ann: b" in run(f"team review {name}")
    case = json.loads(run(f"team review {name} --json"))["posts"][0]
    run(f"team settle {name} {case['gold_id']} c")
    run(f"labels merge {name} c --into b")
    run(f"labels edit {name} a --name rude --keywords fool,oaf")
    assert "Merged “c” into “b”" in run(f"labels add {name} d")
    assert desk.status()["counts"] == {"rude": 2, "b": 1, "d": 0}

    run(f"team end-pilot {name}")
    desk.work()
    kept, undone, skipped, _ = (item["post_id"] for item in ann.assignments(name, 4))
    ann.annotate(name, {kept: "d", undone: "d"})
    ann.undo(name, undone), ann.skip(name, skipped), ann.release(name)
    assert run(f"team list {name}").splitlines()[-1].split() == ["ann", "1", "3", "1", "0", "2.00"]
    assert "admin" in run("people change ann --role admin")
    run("people remove ann")
    assert "ann" not in run("people list")
    with pytest.raises(Unauthorized):
        ann.me()
