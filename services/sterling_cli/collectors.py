"""`sterling collect`: live collectors. Tokens come from the environment, so that they stay out of shell history."""

import os
from typing import Any

import click

from sterling.core.options import METHODS
from sterling_cli.common import connect, prints, table

Json = dict[str, Any]
_POOL = click.option("--pool", required=True, help="The pool to add to. Its roster says whom to look for.")
_URL = click.option("--url", help="The service's address.")
_INTERVAL = click.option("--interval", type=float, help="Seconds between rounds.")
_LANG = click.option("--lang", help="Only posts in this language, such as nl.")
_METHODS = click.option(
    "--method",
    "methods",
    multiple=True,
    type=click.Choice(METHODS),
    help="Default: all but last_name. Can be repeated.",
)
_NUMBER = click.argument("number", type=click.IntRange(1, 2**31 - 1))


def _token(kind: str) -> str | None:
    return os.environ.get(f"STERLING_{kind.partition('-')[0].upper()}_TOKEN", "").strip() or None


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


def _start(kind: str, pool: str, options: Json) -> Json:
    settings = {name: value for name, value in options.items() if value not in (None, ())}
    with connect() as client:
        return client.start_collector(pool, kind, token=_token(kind), **settings)


@click.group()
def collect() -> None:
    """Collect posts from live sources."""


@collect.command(epilog="Example: sterling collect x --pool mps --cap 50")
@_POOL
@click.option("--cap", type=float, required=True, help="The most that may be spent, in US dollars.")
@click.option("--since", help="The first day (YYYY-MM-DD). Default: as far back as the search goes.")
@click.option("--retweets", is_flag=True, help="Include retweets, and pay for the posts that results refer to.")
@click.option("--archive", is_flag=True, help="Search the full archive instead of the last 7 days.")
@click.option("--query-length", type=int, help="Characters that the account may use in a query.")
@click.option("--naming", type=click.Choice(["tweet", "post"]), help="Ask for tweet.fields or post.fields.")
@click.option("--post-price", type=float, help="Dollars per post read. Default: 0.005.")
@click.option("--user-price", type=float, help="Dollars per author read. Default: 0.01.")
@_METHODS
@_LANG
@_INTERVAL
@_URL
@prints(_show)
def x(pool: str, **options: Any) -> Json:
    """Search X for the roster's politicians. Needs STERLING_X_TOKEN."""
    return _start("x", pool, options)


@collect.command("x-deletions", epilog="Example: sterling collect x-deletions --pool mps")
@_POOL
@click.option("--all-ids", is_flag=True, help="Take posts from plain tables to be X's too.")
@_INTERVAL
@_URL
@prints(_show)
def x_deletions(pool: str, **options: Any) -> Json:
    """Erase the posts that X reports gone, twice a day. Needs STERLING_X_TOKEN."""
    return _start("x-deletions", pool, options)


@collect.command(epilog="Example: sterling collect bluesky --pool mps")
@_POOL
@_METHODS
@_LANG
@_URL
@prints(_show)
def bluesky(pool: str, **options: Any) -> Json:
    """Follow Bluesky's Jetstream. Needs no account."""
    return _start("bluesky", pool, options)


@collect.command(epilog="Example: sterling collect mastodon --pool mps --url https://mastodon.example --tag election")
@_POOL
@click.option("--url", required=True, help="The server, such as https://mastodon.example.")
@click.option("--tag", "tags", multiple=True, help="Default: each last name on the roster. Can be repeated.")
@_INTERVAL
@prints(_show)
def mastodon(pool: str, tags: tuple[str, ...], **options: Any) -> Json:
    """Follow hashtags on a Mastodon server. Uses STERLING_MASTODON_TOKEN if it is set."""
    return _start("mastodon", pool, options | {"tags": [tag.removeprefix("#") for tag in tags]})


@collect.command(epilog="Example: sterling collect status")
@prints(_show)
def status() -> Json:
    """Show every collector, and how long ago it last stored a post."""
    with connect() as client:
        return {"collectors": client.collectors()}


@collect.command(epilog="Example: sterling collect stop 1")
@_NUMBER
@prints(_show)
def stop(number: int) -> Json:
    """Stop a collector. Its position is kept, and its token is forgotten."""
    with connect() as client:
        return client.stop_collector(number)


@collect.command(epilog="Example: sterling collect resume 1 --cap 100")
@_NUMBER
@click.option("--cap", type=float, help="A new cap for X, including what is already spent.")
@prints(_show)
def resume(number: int, cap: float | None) -> Json:
    """Go on from where a collector stopped."""
    with connect() as client:
        return client.resume_collector(number, cap=cap, token=_token(client.collector(number)["kind"]))
