"""Rows on their way to a file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import orjson

Kind = Literal["text", "number", "integer", "flag", "list", "any"]  # `any` is a user's own value, as it was imported


@dataclass(frozen=True)
class Table:
    """Each batch holds one sequence per column. Any value may be None."""

    columns: dict[str, Kind]
    batches: Iterable[Sequence[Sequence[Any]]]


def as_text(value: Any) -> str:
    return str(value) if type(value) in (str, int) else orjson.dumps(value).decode()


def flat(kind: Kind, values: Sequence[Any]) -> Sequence[Any]:
    """A column for a format whose cells cannot nest."""
    if kind == "list":
        return [None if value is None else "|".join(value) for value in values]
    if kind == "any":
        return [as_text(value) if isinstance(value, list | dict) else value for value in values]
    return values
