"""`sterling collect`: live collectors."""

import dataclasses
import os
from typing import Any

import click

from sterling import Client
from sterling.core import Json
from sterling.core.collectors import KINDS, Kind, token_variable
from sterling_cli.common import given, prints, table
from sterling_cli.options import option_for

_NUMBER = click.argument("number", type=click.IntRange(1, 2**31 - 1))


def _token(kind: str) -> str | None:
    return os.environ.get(token_variable(kind), "").strip() or None


def _age(seconds: float | None) -> str:
    if seconds is None:
        return "none yet"
    size, unit = next(
        each for each in ((86_400, "d"), (3600, "h"), (60, "min"), (1, "s")) if each[0] <= max(1, seconds)
    )
    return f"{seconds // size:.0f} {unit} ago"


def _show(result: Json) -> None:
    rows = (
        [
            *(each[name] for name in ("id", "kind", "pool", "state", "stored", "erased")),
            f"${each['spent']:.2f} of ${each['settings']['cap']:.2f}" if each["kind"] == "x" else "",
            _age(each["last_post_age"]),
            each["message"] or "",
        ]
        for each in result.get("collectors", [result])
    )
    table(["number", "source", "pool", "state", "stored", "erased", "spent", "last post", ""], rows)


@click.group()
def collect() -> None:
    """Collect posts from live sources."""


def _add_command(name: str, kind: type[Kind]) -> None:
    @prints(_show)
    def start(pool: str, **settings: Any) -> Json:
        return Client().start_collector(pool, name, token=_token(name), **given(settings))

    for field in reversed(dataclasses.fields(kind)):
        option_for(field)(start)
    click.option("--pool", required=True, help="The pool to add to. Its roster says whom to look for.")(start)
    example = f"Example: sterling collect {name} --pool mps {kind.example}"
    collect.command(name, help=kind.__doc__, epilog=example.strip())(start)


for _name, _kind in KINDS.items():
    _add_command(_name, _kind)


@collect.command(epilog="Example: sterling collect status")
@prints(_show)
def status() -> Json:
    """Show every collector, and how long ago it last stored a post."""
    return {"collectors": Client().collectors()}


@collect.command(epilog="Example: sterling collect stop 1")
@_NUMBER
@prints(_show)
def stop(number: int) -> Json:
    """Stop a collector. Its position is kept, and its token is forgotten."""
    return Client().stop_collector(number)


@collect.command(epilog="Example: sterling collect resume 1 --cap 100")
@_NUMBER
@click.option("--cap", type=float, help="A new cap for X, including what is already spent.")
@prints(_show)
def resume(number: int, cap: float | None) -> Json:
    """Go on from where a collector stopped."""
    client = Client()
    return client.resume_collector(number, cap=cap, token=_token(client.collector(number)["kind"]))
