"""Finds the rows inside a JSON object that is no row itself."""

from collections.abc import Callable, Iterator
from typing import Any

from sterling_ingest import values
from sterling_ingest.items import Record

_COMPLAINTS = ("error", "errors", "warning")  # an API's, whose messages are no posts


def lists(record: Record) -> dict[str, list[Any]]:
    return {
        key: part
        for key, part in record.items()
        if isinstance(part, list) and part and isinstance(part[0], dict) and key not in _COMPLAINTS
    }


def unwrap(record: Record, is_row: Callable[[Record], bool]) -> Iterator[Record]:
    record = {key: part for key, part in record.items() if key not in _COMPLAINTS}
    parts = list(record.values())
    if parts and all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        if all(key.isdigit() for key in parts[0]):  # pandas writes {column: {row: value}}
            for row in parts[0]:
                index = {"id": row} if values.is_worldwide(row) else {}
                yield index | {name: column[row] for name, column in record.items()}
        else:  # {id: row}
            yield from ({"id": key, **row} if len(parts) > 1 else row for key, row in record.items())
    elif found := lists(record):
        main = max(found.values(), key=lambda rows: (is_row(rows[0]), len(rows)))[0]
        alike = {
            key: rows
            for key, rows in found.items()
            if is_row(rows[0]) or (not is_row(main) and 2 * len(main.keys() & rows[0].keys()) > len(main))
        }
        for key, rows in alike.items():
            origin = {"list": key} if len(alike) > 1 else {}
            yield from (origin | row if isinstance(row, dict) else {"text": None} for row in rows)
    elif any(isinstance(part, dict) for part in parts):
        flat = {key: value for key, value in record.items() if not isinstance(value, dict)}
        for key, part in record.items():
            for name, value in part.items() if isinstance(part, dict) else ():
                flat[name if name == "text" and name not in flat else f"{key}.{name}"] = value
        yield flat
