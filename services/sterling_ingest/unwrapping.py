"""Finds the rows inside a JSON object that is no row itself."""

from collections.abc import Callable, Iterator
from typing import Any

from sterling_ingest import values
from sterling_ingest.items import Record

_COMPLAINTS = ("error", "errors", "warning")  # an API's, whose messages are no posts


def _lists(record: Record) -> dict[str, list[Any]]:
    return {key: part for key, part in record.items() if isinstance(part, list) and part and isinstance(part[0], dict)}


def _same_kind(one: Record, other: Record) -> bool:
    return one is other or 2 * len(one.keys() & other.keys()) > len(one.keys() | other.keys())


def is_reply(record: Record) -> bool:
    """An API's reply can have a message of its own beside its list of posts."""
    return not _lists(record).keys().isdisjoint(("results", "data", "items", "records", "posts", "tweets"))


def unwrap(record: Record, is_row: Callable[[Record], bool]) -> Iterator[Record]:
    def may_hold_text(row: Any) -> bool:
        return isinstance(row, dict) and (is_row(row) or any(isinstance(part, dict | list) for part in row.values()))

    record = {key: part for key, part in record.items() if key not in _COMPLAINTS}
    parts = list(record.values())
    if parts and all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        if all(key.isdigit() for key in parts[0]):  # pandas writes {column: {row: value}}
            for row in parts[0]:
                index = {"id": row} if values.is_worldwide(row) else {}
                yield index | {name: column[row] for name, column in record.items()}
        else:  # {id: row}
            yield from ({"id": key, **row} if len(parts) > 1 else row for key, row in record.items())
    elif found := _lists(record):
        main = max(found.values(), key=lambda rows: (any(map(may_hold_text, rows[:20])), len(rows)))[0]
        alike = {
            key: rows for key, rows in found.items() if _same_kind(main, rows[0]) and is_row(main) == is_row(rows[0])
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
