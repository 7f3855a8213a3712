"""What every command shares: `--json`, a client that shows progress, and tables."""

import functools
import json
from collections.abc import Callable, Iterable, Sequence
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


connect = Client


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Characters that could steer a terminal are replaced."""
    lines = [["".join(c if c.isprintable() else " " for c in str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
