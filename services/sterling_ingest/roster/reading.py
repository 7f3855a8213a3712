"""Reads a roster as people keep it."""

import re
import unicodedata
from itertools import islice
from pathlib import Path
from typing import Any

from sterling.core.errors import Invalid
from sterling_ingest import files, limits, values
from sterling_ingest.files.sources import Sources
from sterling_ingest.items import BadRow, WrongFile
from sterling_ingest.roster import headers
from sterling_ingest.roster.building import Builder, Roster


def read_roster(path: Path, name: str | None = None, date_order: str | None = None) -> Roster:
    name = name or str(path)
    roster, rows = Roster(), []
    try:
        for source in Sources(path, name):
            records = (
                (line, each) for line, record in files.records(source, headers.WANTED) for each in _unwrapped(record)
            )
            for line, record in islice(records, limits.ROSTER_ROWS + 1):
                try:
                    rows.append((line, _cells(record)))
                except BadRow as error:
                    roster.doubts.append(f"line {line}: {error}; the row is left out")
            roster.doubts += source.notes
        if len(rows) + len(roster.doubts) > limits.ROSTER_ROWS:
            raise WrongFile(f"a roster can have {limits.ROSTER_ROWS:,} rows at most")
        Builder(roster, rows, date_order).build()
    except WrongFile as error:
        raise Invalid(f"{name}: {error}.") from None
    return roster


def _unwrapped(record: dict[str, Any] | BadRow) -> list[dict[str, Any] | BadRow]:
    """The rows of `{"members": [...]}`, or else the record itself."""
    if isinstance(record, dict) and not any(map(headers.role_of, record)):
        for inner in record.values():
            if isinstance(inner, list) and inner and all(isinstance(row, dict) for row in inner):
                return inner
    return [record]


def _cells(record: dict[str, Any] | BadRow) -> dict[str, str]:
    if isinstance(record, BadRow):
        raise record
    spelt = {key: ";".join(map(str, cell)) if isinstance(cell, list) else cell for key, cell in record.items()}
    return {values.storable(key): _tidy(cell) for key, cell in spelt.items()}


def _tidy(cell: Any) -> str:
    text = cell if isinstance(cell, str) else values.short(cell) or ""
    return re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFC", values.storable(text))).strip()
