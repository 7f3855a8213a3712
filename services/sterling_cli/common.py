"""What every command shares: `--json`, a client that shows progress, and tables."""

import functools
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from sterling import Client

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def prints(show: Callable[[Any], None]) -> Callable[[Callable[..., Any]], Callable[..., None]]:
    """Add `--json` to a command that returns its result. Without that flag, `show` prints the result for people."""

    def decorate(command: Callable[..., Any]) -> Callable[..., None]:
        @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
        @functools.wraps(command)
        def run(*args: Any, as_json: bool, **options: Any) -> None:
            result = command(*args, **options)
            if as_json:
                click.echo(json.dumps(result, ensure_ascii=False))
            else:
                show(result)

        return run

    return decorate


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yields a function of a description and a fraction. It draws on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda description, fraction: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda description, fraction: bar.update(task, description=escape(description), completed=fraction)


@contextmanager
def connect() -> Iterator[Client]:
    """A client that draws the jobs it waits for, and says so when one is stuck."""
    warned: set[str] = set()
    with progress_bar() as draw:

        def follow(job: dict[str, Any]) -> None:
            draw(job["kind"], job["progress"])
            if job["warning"] and job["warning"] not in warned:
                warned.add(job["warning"])
                click.echo(job["warning"], err=True)

        yield Client(on_progress=follow)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Characters that could steer a terminal are replaced."""
    lines = [["".join(c if c.isprintable() else " " for c in str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
