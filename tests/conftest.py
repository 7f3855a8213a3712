"""Real parts for every test: databases, a broker, a small encoder, the Flask application and running stacks."""

import json
import os
import secrets
import shutil
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings
from servers import S3, Postgres, Redis

from sterling.settings import Settings
from sterling.store.db import Database
from sterling_cli.embedded import Stack

os.environ.setdefault("STERLING_THREADS", "1")  # several services share the cores
hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def s3_server():
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS (`weed`) on the PATH")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with S3() as server:
            yield server


@pytest.fixture
def s3(s3_server, monkeypatch, name):
    """The environment that puts artifacts in an empty place on a real S3 server. This process gets the keys."""
    for variable, value in s3_server.env.items():
        monkeypatch.setenv(variable, value)
    return {"STERLING_ARTIFACTS_URL": f"s3://sterling/{name}"}


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """An empty database of each kind. Choose one with `parametrize("database_url", ["sqlite"], indirect=True)`."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'sterling.db'}"
    return request.getfixturevalue("postgres").create_database()


@pytest.fixture
def db(database_url):
    db = Database(database_url)
    db.migrate()
    yield db
    db.engine.dispose()


@pytest.fixture
def app(db, database_url, tmp_path):
    """The coordinator in this process, with no tick and no workers."""
    from sterling_coordinator.app import create_app

    app = create_app(Settings(tmp_path, database_url, str(tmp_path / "artifacts")))
    yield app
    app.extensions["sterling"].db.engine.dispose()


@pytest.fixture
def ctx(app):
    return app.extensions["sterling"]


@pytest.fixture
def api(app, ctx):
    """Flask's test client, sending the admin's token."""
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {(ctx.settings.data / 'admin-token').read_text().strip()}"
    return client


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of all-MiniLM-L6-v2 cut to its first layer: it knows some English and trains in seconds."""
    from safetensors.numpy import load_file, save_file

    from sterling_trainer.encoders import fetch

    whole, folder = fetch("sentence-transformers/all-MiniLM-L6-v2"), tmp_path_factory.mktemp("models") / "tiny"
    shutil.copytree(whole, folder, ignore=lambda _, names: [n for n in names if not n.endswith((".json", ".txt"))])
    weights = load_file(whole / "model.safetensors")
    kept = {name: value for name, value in weights.items() if ".layer." not in name or ".layer.0." in name}
    save_file(kept, folder / "model.safetensors", metadata={"format": "pt"})
    config = json.loads((whole / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 1}))
    return folder


@pytest.fixture(scope="session")
def new_stack(tmp_path_factory, tiny_model):
    """Makes a `Stack` that may load `tiny_model`. Its services write to `services.log` in its data folder."""
    logs = []

    def make(env=None, data=None, **options):
        data = data or tmp_path_factory.mktemp("stack")
        logs.append((data / "services.log").open("ab"))
        return Stack(data, env={"STERLING_MODELS": str(tiny_model.parent), **(env or {})}, log=logs[-1], **options)

    yield make
    for log in logs:
        log.close()


@pytest.fixture(scope="session")
def stack(new_stack):
    """All four services on SQLite. Tests share it, so give pools and campaigns a fresh `name`."""
    with new_stack() as stack:
        yield stack


@pytest.fixture(scope="session")
def celery_stack(new_stack, postgres, redis):
    """As `stack`, on Postgres, Redis and Celery."""
    with new_stack({"STERLING_DATABASE_URL": postgres.create_database(), "STERLING_BROKER_URL": redis.url}) as stack:
        yield stack


@pytest.fixture(scope="session", params=["stack", "celery_stack"])
def either_stack(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def name():
    return f"n{secrets.token_hex(4)}"


@pytest.fixture(scope="session")
def example():
    """The folder of the shipped example: posts.jsonl, with a `labels` column, and roster.csv."""
    return Path(__file__).parents[1] / "shared" / "sterling" / "example"
