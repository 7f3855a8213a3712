"""The options that `campaign create` and `simulate` share, made from the campaign's settings."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sterling.core.options import PRESETS, Options
from sterling.core.reading import FIELDS
from sterling_cli import common
from sterling_cli.common import FILE
from sterling_cli.options import Several, option_for, reading_options


def campaign_options(command: Callable[..., Any]) -> Callable[..., Any]:
    balance = click.Choice(("none", "under", "up"))
    options = [
        click.option("--codebook", type=FILE, help="JSON: each label's description, or its description and keywords."),
        click.option("--keywords", multiple=True, metavar="LABEL=WORD,...", help="Seed words for a label. Repeatable."),
        click.option("--source", type=FILE, multiple=True, help="Labelled posts to start the model from. Repeatable."),
        click.option("--source-map", multiple=True, metavar="OLD=NEW,...", help="For all sources, or one for each."),
        click.option("--source-balance", type=balance, multiple=True, help="For all sources, or one for each."),
        click.option("--preset", type=click.Choice(PRESETS), help="A paper's settings. Other options override them."),
        *(option_for(field) for field in dataclasses.fields(Options) if field.name != "sources"),
    ]
    for option in reversed(options):
        command = option(command)
    return reading_options(command)


def request_body(names: list[str], values: dict[str, Any]) -> dict[str, Any]:
    """What the command line gave, as arguments for `Client.create_campaign`."""
    given = common.given(values)
    labels = _codebook(names, given.pop("codebook", None), given.pop("keywords", ()))
    sources = _sources(given.pop("source", ()), given.pop("source_map", ("",)), given.pop("source_balance", ("none",)))
    for role in ("model", "student"):
        if role in given and Path(given[role]).is_dir():
            given[role] = str(Path(given[role]).resolve())
    reading = {name: given.pop(name) for name in FIELDS if name in given}
    return {
        "labels": labels,
        "sources": sources,
        "reading": reading,
        **PRESETS.get(given.pop("preset", ""), {}),
        **given,
    }


def _codebook(names: list[str], file: Path | None, keywords: tuple[str, ...]) -> list[dict[str, Any]]:
    try:
        book = json.loads(file.read_bytes()) if file else {}
        pairs = [(entry["name"], entry) for entry in book] if isinstance(book, list) else [*book.items()]
        entries = {name: entry if isinstance(entry, dict) else {"description": entry} for name, entry in pairs}
        by_name = {name.strip().casefold(): entry for name, entry in entries.items()}
        for name, _, words in (text.partition("=") for text in keywords):
            entry = by_name.setdefault(name.strip().casefold(), {})
            entry["keywords"] = entry.get("keywords", []) + Several().convert(words, None, None)
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise click.UsageError(f"{file} should be a JSON object with an entry for each label ({error}).") from error
    names = names or list(entries)
    if unknown := by_name.keys() - {name.casefold() for name in names}:
        raise click.UsageError(f"{min(unknown)!r} has a description or keywords, but is not one of the labels.")
    return [{**by_name.get(name.casefold(), {}), "name": name} for name in names]


def _sources(files: tuple[Path, ...], maps: tuple[str, ...], balances: tuple[str, ...]) -> list[dict[str, Any]]:
    if {len(maps), len(balances)} - {1, len(files)} or (not files and (maps, balances) != (("",), ("none",))):
        raise click.UsageError("Give --source-map and --source-balance once for all sources, or once for each.")
    sources = []
    for i, file in enumerate(files):
        pairs = [pair.split("=") for pair in Several().convert(maps[i % len(maps)], None, None)]
        if any(len(pair) != 2 for pair in pairs):
            raise click.UsageError("Write --source-map as OLD=NEW,OLD=NEW, such as 0=other,1=offensive,2=offensive.")
        sources.append({"file": file, "mapping": dict(pairs), "balance": balances[i % len(balances)]})
    return sources
