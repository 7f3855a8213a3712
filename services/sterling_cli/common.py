"""What every command shares: `--json`, and printing."""

import functools
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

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


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}


def _harmless(text: object) -> str:
    return "".join(c if c.isprintable() else " " for c in str(text))


def say(text: str, *, err: bool = False) -> None:
    """Print a line that quotes a user's file, without the characters that could steer a terminal."""
    click.echo(_harmless(text), err=err)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(map(_harmless, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
