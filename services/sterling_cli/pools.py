"""Commands for pools: import, inspect, pool and erase."""

import json
import os
import sys
from pathlib import Path

import click

from sterling import Client
from sterling.core import Json
from sterling.core.reading import Reading
from sterling_cli.common import prints, say, table
from sterling_cli.options import reading_options

SOURCE = click.Path(exists=True, path_type=Path)
_ROSTER = click.option("--roster", type=SOURCE, help="The politicians: names, handles, parties, any other columns.")
_FATES = {
    "duplicates": "already there, and left as they were",
    "set_aside": "set aside",
    "blocked": "erased earlier",
    "deletions": "deletion notices",
    "not_posts": "not posts",
}


def _show_pool(pool: Json) -> None:
    if not pool["has_roster"]:
        say(f"{pool['name']} has {pool['posts']:,} posts.")
        return
    say(f"{pool['name']} has {pool['posts']:,} posts; {pool['mentioning']:,} mention a politician.")
    rows = [(method, f"{posts:,}") for method, posts in pool["mentions"].items()]
    table(["method", "posts"], [*rows, ("ambiguous", f"{pool['ambiguous']:,}")])


def _show_import(result: Json) -> None:
    for file in result["files"]:
        columns = ", ".join(f"{role}={name}" for role, name in file["columns"].items())
        say(f"{file['name']}: {', '.join(file['formats']) or columns}")
        for note in file["notes"]:
            say(f"  {note}")
    if result["files"]:
        fates = "".join(f", {result[key]:,} {words}" for key, words in _FATES.items() if result[key])
        say(f"{result['rows']:,} rows: {result['stored']:,} stored{fates}.")
    if result["renamed"]:
        say(f"{result['renamed']:,} posts got a suffix on their id, which a different post already held.")
    if result["deletions"]:
        say(f"{result['erased']:,} posts were erased.")
    for problem in result["problems"]:
        say(f"  {problem['file']}, line {problem['line']}: {problem['reason']}")
    if result["set_aside"]:
        say(f"To get the rows set aside: sterling pool set-aside {result['pool']['name']} set-aside.csv")
    if roster := result["roster"]:
        say(f"The roster has {roster['politicians']:,} politicians.")
        for doubt in roster["doubts"][:10]:
            say(f"  {doubt}")
        if len(roster["doubts"]) > 10:
            say(f"  For the other doubtful entries: sterling pool roster {result['pool']['name']}")
    _show_pool(result["pool"])


@click.command("import", epilog="Example: sterling import tweets.jsonl.gz more.csv --pool mps --roster mps.csv")
@click.argument("files", nargs=-1, type=SOURCE)
@click.option("--pool", required=True, help="The pool to add to. It is made if there is none.")
@_ROSTER
@reading_options
@prints(_show_import)
def import_(files: tuple[Path, ...], pool: str, roster: Path | None, **reading: str | None) -> Json:
    """Add the posts in files or folders to a pool, or replace its roster. Importing twice adds nothing."""
    client = Client()
    if files:
        return client.import_files(files, pool, roster, **reading)
    if roster is None:
        raise click.UsageError("Name a file to import, or a --roster.")
    return client.set_roster(pool, roster, reading["date_order"])


@click.command(epilog="Example: sterling inspect tweets.csv --roster mps.csv")
@click.argument("file", type=SOURCE)
@_ROSTER
@reading_options
@click.option("--json", is_flag=True, expose_value=False, help="The output is JSON Lines with or without this.")
def inspect(file: Path, roster: Path | None, **reading: str | None) -> None:
    """Print each post of a file as it would be stored, one JSON line each. Needs no server.

    Rows that would be set aside, and doubtful roster entries, go to standard error.
    """
    from sterling_ingest.inspecting import as_stored
    from sterling_ingest.reading import Reader
    from sterling_ingest.roster.building import Roster
    from sterling_ingest.roster.matching import Matcher
    from sterling_ingest.roster.reading import read_roster

    people = read_roster(roster, date_order=reading["date_order"]) if roster else Roster()
    reader = Reader(file, Reading.of(reading))
    try:
        for row in as_stored(reader, Matcher(people.politicians)):
            if isinstance(row, dict):
                sys.stdout.buffer.write(json.dumps(row, ensure_ascii=False).encode() + b"\n")
            else:
                say(f"Set aside: {row.file}, line {row.line}: {row.reason}", err=True)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    for note in (*reader.notes, *(f"{roster}: {doubt}" for doubt in people.doubts)):
        say(note, err=True)


@click.group()
def pool() -> None:
    """Look at pools, or delete one."""


def _show_pools(result: Json) -> None:
    rows = ((each["name"], f"{each['posts']:,}", f"{each['mentioning']:,}") for each in result["pools"])
    table(["pool", "posts", "with a mention"], rows)


@pool.command("list", epilog="Example: sterling pool list")
@prints(_show_pools)
def list_() -> Json:
    """List the pools."""
    return {"pools": Client().pools()}


@pool.command(epilog="Example: sterling pool show mps")
@click.argument("name")
@prints(_show_pool)
def show(name: str) -> Json:
    """Count a pool's posts, and its mentions by each method."""
    return Client().pool(name)


def _show_roster(roster: Json) -> None:
    rows = ((p["name"], p["party"] or "", " ".join(p["handles"]), f"{p['posts']:,}") for p in roster["politicians"])
    table(["politician", "party", "handles", "posts"], rows)
    for doubt in roster["doubts"]:
        say(doubt)


@pool.command("roster", epilog="Example: sterling pool roster mps")
@click.argument("name")
@prints(_show_roster)
def show_roster(name: str) -> Json:
    """Show a pool's politicians, the posts that mention each, and the doubtful entries."""
    return Client().roster(name)


@pool.command("set-aside", epilog="Example: sterling pool set-aside mps rejected.csv")
@click.argument("name")
@click.argument("target", type=click.Path(dir_okay=False, path_type=Path))
@prints(lambda result: say(f"Wrote {result['file']}."))
def set_aside(name: str, target: Path) -> Json:
    """Save the rows that imports set aside as CSV, each with its file, line and reason."""
    Client().download_set_aside(name, target)
    return {"file": str(target)}


@pool.command(epilog="Example: sterling pool delete mps --confirm mps")
@click.argument("name")
@click.option("--confirm", metavar="NAME", help="The name again. Needed if the pool has campaigns.")
@prints(lambda result: say(f"Deleted {result['deleted']}."))
def delete(name: str, confirm: str | None) -> Json:
    """Delete a pool with its posts, roster, collectors and campaigns."""
    Client().delete_pool(name, confirm)
    return {"deleted": name}


@click.command(epilog="Example: sterling erase --pool mps --author some_reader")
@click.option("--pool", required=True, help="The pool that holds the posts.")
@click.option("--post", "posts", multiple=True, help="A post's id. Can be repeated.")
@click.option("--author", "authors", multiple=True, help="An author's name or account id. Can be repeated.")
@prints(lambda result: say(f"{result['erased']:,} posts were erased."))
def erase(pool: str, posts: tuple[str, ...], authors: tuple[str, ...]) -> Json:
    """Erase posts, or everything by authors, for good. Importing them again does not bring them back."""
    return Client().erase(pool, posts, authors)
