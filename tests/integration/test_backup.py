"""A backup taken while people label restores row for row, from SQLite to Postgres and back."""

import io
import json
import threading
from zipfile import ZipFile

import pytest
from click.testing import CliRunner
from servers import until

from sterling.core.errors import Conflict, Invalid
from sterling.store import backup, jobs
from sterling.store.artifacts import Artifacts
from sterling.store.db import Database
from sterling.store.tables import metadata
from sterling_cli.main import cli

POOLS = metadata.tables["pools"]


def sterling(*arguments, **options):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == 0
    return result.stdout_bytes


def rows(url):
    """Every row but those that a restore changes on purpose: which workers are up, and which jobs are running."""
    with Database(url).read() as conn:
        tables = [table for table in metadata.sorted_tables if table.name != "workers"]
        found = {t.name: sorted((row._asdict() for row in conn.execute(t.select())), key=repr) for t in tables}
    for job in found["jobs"]:
        job.update(sent_at=None, state=job["state"].replace("running", "queued"))
    return found


def files(folder):
    artifacts = Artifacts(str(folder), folder)
    paths = (path for key in artifacts.every_key() for path in (folder / key).rglob("*") if path.is_file())
    return {path.relative_to(folder): hash(path.read_bytes()) for path in paths if "checkpoints" not in path.parts}


def test_a_project_moves_to_postgres_and_back_and_goes_on(new_stack, postgres, example, tiny_model, tmp_path):
    truth = {post["id"]: post["labels"] for post in map(json.loads, (example / "posts.jsonl").open())}
    with new_stack() as stack:
        client, acknowledged, some = stack.client(), [], threading.Event()
        client.import_files(example / "posts.jsonl", "mps", roster=example / "roster.csv")
        client.create_campaign("abuse", "mps", ["offensive", "other"], 80, model=str(tiny_model))

        def label():
            while len(acknowledged) < 50:
                for item in client.assignments("abuse", 1):
                    client.annotate("abuse", {item["post_id"]: truth[item["post_id"]]})
                    acknowledged.append(item["post_id"])
                if len(acknowledged) >= 25:
                    some.set()

        (labelling := threading.Thread(target=label, daemon=True)).start()
        assert some.wait(300)
        live = json.loads(sterling("backup", "--data", stack.data, tmp_path / "live.zip", "--json"))
        labelling.join()
        until(lambda: files(stack.data / "artifacts"))  # the first answers need no encoder, and can outrun its export
    assert 25 <= live["annotations"] <= 50
    assert (tmp_path / "live.zip").stat().st_mode & 0o077 == 0

    on_postgres = {"STERLING_DATABASE_URL": postgres.create_database()}
    sterling("backup", "--data", stack.data, tmp_path / "still.zip")
    sterling("restore", "--data", tmp_path / "moved", tmp_path / "still.zip", env=on_postgres)
    piped = sterling("backup", "--data", tmp_path / "moved", "-", env=on_postgres)
    sterling("restore", "--data", tmp_path / "back", "-", input=piped)
    original = rows(stack.env["STERLING_DATABASE_URL"])
    assert len(original["annotations"]) == 50
    assert original == rows(on_postgres["STERLING_DATABASE_URL"]) == rows(f"sqlite:///{tmp_path}/back/sterling.db")
    assert files(stack.data / "artifacts") == files(tmp_path / "back" / "artifacts") != {}

    on_postgres = {"STERLING_DATABASE_URL": postgres.create_database()}
    sterling("restore", "--data", tmp_path / "live", tmp_path / "live.zip", env=on_postgres)
    with new_stack(on_postgres, tmp_path / "live") as moved:
        moved.token = stack.token  # people keep their tokens
        assert moved.client().answer_all("abuse", lambda item: truth[item["post_id"]])["budget"]["spent"] == 80


@pytest.fixture
def artifacts(tmp_path):
    return Artifacts(str(tmp_path / "artifacts"), tmp_path)


def saved(db, artifacts):
    backup.write(db, artifacts, file := io.BytesIO())
    return file


def test_a_deleted_pools_id_is_not_given_out_again(db, artifacts):
    with db.write() as conn:
        conn.execute(POOLS.insert().values(name="gone"))
        conn.execute(POOLS.delete())
    backup.restore(db, artifacts, saved(db, artifacts))
    with db.write() as conn:
        assert conn.scalar(POOLS.insert().values(name="new").returning(POOLS.c.id)) == 2


def test_a_backup_is_of_one_moment(db, artifacts, monkeypatch):
    with artifacts.create("models/old") as path:
        path.write_text("weights")

    def dump_after_a_change(conn, table, archive, dump=backup._dump):
        with db.write() as other:
            other.execute(POOLS.insert().values(name=table.name))
        artifacts.delete("models/old")
        return dump(conn, table, archive)

    monkeypatch.setattr(backup, "_dump", dump_after_a_change)
    with ZipFile(saved(db, artifacts)) as archive:
        assert json.loads(archive.read(backup.MANIFEST))["tables"]["pools"] == 0
        assert archive.read("artifacts/models/old/content") == b"weights"


def test_a_restore_that_is_refused_changes_nothing(db, database_url, artifacts):
    good, newer = saved(db, artifacts), io.BytesIO()
    with ZipFile(newer, "w") as archive:
        archive.writestr(backup.MANIFEST, '{"revision": "9999"}')
    with db.write() as conn:
        jobs.enqueue(conn, "ingest.batch", "import", {})
    before = rows(database_url)
    for file, error, message in [(io.BytesIO(good.getvalue()[:-99]), Invalid, "cut short"), (newer, Conflict, "newer")]:
        with pytest.raises(error, match=message):
            backup.restore(db, artifacts, file)
    assert rows(database_url) == before
    with db.write() as conn:
        jobs.report_worker(conn, "one", "ingest.batch")
    with pytest.raises(Conflict, match="is running"):
        backup.restore(db, artifacts, good)
    with db.write() as conn:
        conn.execute(POOLS.insert().values(name="mine"))
    with pytest.raises(Conflict, match="already has pools"):
        backup.restore(db, artifacts, good)
