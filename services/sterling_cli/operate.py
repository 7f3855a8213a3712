"""`sterling backup`, `restore` and `doctor`. They work on the data itself, so they run where the services do."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from sterling.core.errors import Invalid
from sterling.settings import Settings, prepare_folder
from sterling_cli.common import prints

if TYPE_CHECKING:
    from sterling.store.artifacts import Artifacts
    from sterling.store.db import Database

data_option = click.option("--data", type=Path, metavar="FOLDER", help="The data folder.  [default: data]")


@contextmanager
def _opened(settings: Settings) -> Iterator[tuple["Database", "Artifacts"]]:
    from sqlalchemy.exc import DBAPIError

    from sterling.store.artifacts import Artifacts
    from sterling.store.db import Database, as_outage

    try:
        yield Database(settings.database_url), Artifacts.of(settings)
    except DBAPIError as error:
        raise as_outage(error) or error from None


@contextmanager
def _written_whole(file: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read it: it holds every post, and the collectors' credentials."""
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".sterling-") as folder:
            (partial := Path(folder, "backup")).touch(mode=0o600)
            with partial.open("wb") as out:
                yield out
                out.flush()
                os.fsync(out)
            partial.replace(file)
    except OSError as error:
        raise Invalid(f"Cannot back up to {file}: {error.strerror or error}.") from error


def _summary(manifest: dict[str, Any]) -> dict[str, Any]:
    counts = {name: manifest["tables"][name] for name in ("posts", "campaigns", "annotations")}
    return {**counts, "artifacts": len(manifest["artifacts"])}


def _show(summary: dict[str, Any]) -> None:
    counts = ", ".join(f"{name}: {count:,}" for name, count in summary.items())
    click.echo(f"Done ({counts}).")


@click.command(epilog="Example: sterling backup --data ./data monday.zip")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
@data_option
@prints(_show)
def backup(file: str, data: Path | None) -> dict[str, Any]:
    """Save all posts, answers and models to FILE, or with - to standard output. People can go on labelling."""
    from sterling.store.backup import write

    (settings := Settings.from_env(data)).require_data()
    with _opened(settings) as (db, artifacts):
        if file != "-":
            if Path(file).resolve() == Path(db.engine.url.database or "").resolve():
                raise Invalid(f"{file} is the database itself. Name another file.")
            with _written_whole(Path(file)) as out:
                return _summary(write(db, artifacts, out))
        if sys.stdout.isatty():
            raise Invalid("Send the backup to a file, with `> FILE`. `docker compose exec` also needs -T.")
        summary = _summary(write(db, artifacts, sys.stdout.buffer))
        sys.stdout.flush()
        sys.stdout = sys.stderr  # nothing may follow the zip
        return summary


@click.command(epilog="Example: sterling restore --data ./new-data monday.zip")
@click.argument("file", type=click.File("rb"))
@data_option
@prints(_show)
def restore(file: IO[bytes], data: Path | None) -> dict[str, Any]:
    """Fill a new, stopped Sterling from a backup, or with - from standard input."""
    from sterling.store.backup import restore as fill

    prepare_folder((settings := Settings.from_env(data)).data)
    with _opened(settings) as (db, artifacts), ExitStack() as cleanup:
        source = file
        if not file.seekable():  # a zip is read from its end
            shutil.copyfileobj(file, source := cleanup.enter_context(tempfile.TemporaryFile(dir=settings.data)))
        return _summary(fill(db, artifacts, source))


def _show_findings(result: dict[str, Any]) -> None:
    for check in result["checks"]:
        click.echo(f"{'ok' if check['ok'] else 'FAULT':6}{check['name']:10}{check['found']}")
        if check["fix"]:
            click.echo(f"{'':16}{check['fix']}")


@click.command(epilog="Example: sterling doctor --data ./data")
@data_option
@prints(_show_findings)
def doctor(data: Path | None) -> dict[str, Any]:
    """Check the database, broker, workers, disk, models and GPU, and say how to fix what is wrong."""
    from sterling_cli.checks import examine

    checks = examine(Settings.from_env(data))
    if not (ok := all(check["ok"] for check in checks)):
        click.get_current_context().call_on_close(lambda: sys.exit(1))
    return {"ok": ok, "checks": checks}
