"""What `sterling doctor` looks at. A check returns what it found, or raises a Fault that says what to do."""

import os
import shutil
import subprocess
from importlib.util import find_spec
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from sterling.core.errors import SterlingError
from sterling.settings import Settings, requested_device
from sterling.store import jobs
from sterling.store.artifacts import Artifacts
from sterling.store.db import Database, revision

WORKERS = ("ingest", "trainer", "inference")
LEAST_FREE = 2 << 30  # room for an encoder and a few models


class Fault(Exception):
    """What is wrong, and the fix."""


def database(settings: Settings) -> str:
    settings.require_data()
    try:
        with (db := Database(settings.database_url)).read() as conn:
            return f"{db.engine.url.render_as_string()} answers, with schema {revision(conn)}."
    except SQLAlchemyError as error:
        cause = str(getattr(error, "orig", type(error).__name__)).partition("\n")[0]
        fix = "Start Postgres (`docker compose up -d`) or correct STERLING_DATABASE_URL; a damaged file needs a backup."
        raise Fault(f"It cannot be used: {cause}", fix) from error


def broker(settings: Settings) -> str:
    if not settings.broker_url:
        return "None is set, so workers poll the database."
    from kombu.exceptions import OperationalError

    from sterling.broker import celery_app

    try:
        with celery_app(settings.broker_url).connection_for_write() as connection:
            return f"{connection.ensure_connection(max_retries=0).as_uri()} answers."
    except OperationalError as error:
        fix = "Start Redis (`docker compose up -d redis`), or correct STERLING_BROKER_URL."
        raise Fault(f"It cannot be reached: {error}", fix) from error


def workers(settings: Settings) -> str:
    try:
        database(settings)
    except (Fault, SterlingError) as error:
        raise Fault("They cannot be seen without the database.", "Fix that first.") from error
    with Database(settings.database_url).read() as conn:
        staffed = jobs.staffed_queues(conn)
    counts = {name: min(staffed[f"{name}.interactive"], staffed[f"{name}.batch"]) for name in WORKERS}
    if missing := [name for name, count in counts.items() if not count]:
        command = f"docker compose up -d {' '.join(missing)}" if settings.broker_url else "sterling serve"
        raise Fault(f"No worker is running for: {', '.join(missing)}.", f"Run `{command}`, and read its log.")
    return ", ".join(f"{count} {name}" for name, count in counts.items()) + "."


def disk(settings: Settings) -> str:
    if not settings.data.is_dir():
        raise Fault(f"There is no folder {settings.data}.", "Name the data folder with --data.")
    artifacts = Artifacts.of(settings)
    try:
        with artifacts.create(key := f"doctor/{os.urandom(8).hex()}") as path:
            path.write_bytes(b"x")
        artifacts.delete(key)
    except (OSError, SterlingError) as error:
        raise Fault(str(error), "Check free space, permissions, STERLING_ARTIFACTS_URL and the AWS_ keys.") from error
    free, folder = min((shutil.disk_usage(folder).free, folder) for folder in (settings.data, artifacts.folder))
    found = f"{free / 1e9:.1f} GB free at {folder}."
    if free < LEAST_FREE:
        raise Fault(found, "Free some space, or delete campaigns that you no longer need.")
    return f"Artifacts can be written. {found}"


def models(settings: Settings) -> str:
    if not find_spec("torch"):
        return "Not checked, as the trainer is not installed here. Run this in the trainer's container."
    from huggingface_hub import auth_check, try_to_load_from_cache

    from sterling_trainer.encoders import DEFAULTS

    device = "cuda" if _cards() and requested_device() != "cpu" else "cpu"
    names = sorted({name for key, name in DEFAULTS.items() if key[0] == device})
    missing = [name for name in names if not isinstance(try_to_load_from_cache(name, "model.safetensors"), str)]
    for name in missing:
        try:
            auth_check(name)
        except Exception as error:  # the hub's client passes on the errors of its HTTP library
            fix = f"Allow access to Hugging Face, or copy the model to {settings.data / 'models'} and use --model."
            raise Fault(f"{name} is not downloaded, and cannot be ({type(error).__name__}).", fix) from error
    return f"{len(names) - len(missing)} of {len(names)} default encoders are here; others download at first use."


def _cards() -> list[str]:
    if not (program := shutil.which("nvidia-smi")):
        return []
    listing = subprocess.run([program, "--query-gpu=name", "--format=csv,noheader"], capture_output=True, text=True)
    return [] if listing.returncode else listing.stdout.splitlines()


def gpu(settings: Settings) -> str:
    wanted, cards = requested_device(), ", ".join(_cards())
    if wanted == "cuda" and not cards:
        raise Fault("STERLING_DEVICE is cuda, but no GPU is visible.", "Install NVIDIA's driver, or set it to auto.")
    if wanted == "cpu" or not cards:
        return "None is used here, so models run on the CPU."
    fix = "Install Sterling with its `all-gpu` extra in a new environment, or use `make up-gpu`."
    if find_spec("torch"):
        import torch

        if not torch.cuda.is_available():
            raise Fault(f"torch {torch.__version__} cannot use the {cards}.", fix)
    if find_spec("onnxruntime") and find_spec("flask"):  # the inference service; the trainer checks parity on the CPU
        import onnxruntime

        if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
            raise Fault(f"ONNX Runtime cannot use the {cards}.", fix)
    return f"{cards}."


def examine(settings: Settings) -> list[dict[str, Any]]:
    findings = []
    for check in (database, broker, workers, disk, models, gpu):
        try:
            found, fix = check(settings), None
        except Fault as fault:
            found, fix = fault.args
        except SterlingError as error:
            found, _, fix = str(error).partition(". ")
        findings.append({"name": check.__name__, "ok": fix is None, "found": found, "fix": fix})
    return findings
