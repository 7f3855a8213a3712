"""CSV in UTF-8, in which no cell can run as a spreadsheet formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sterling_coordinator.results.table import Kind, Table, flat

MEDIA_TYPE = "text/csv; charset=utf-8"
FORMULA_STARTS = (*"=+-@\t\r\n", *"\uff1d\uff0b\uff0d\uff20")  # the last four are full-width
PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?")


def write(table: Table) -> Iterator[bytes]:
    yield _lines([_inert(list(table.columns))])
    for batch in table.batches:
        yield _lines(zip(*map(_cells, table.columns.values(), batch), strict=True))


def _cells(kind: Kind, values: Sequence[Any]) -> Sequence[Any]:
    if kind == "flag":  # the spelling that R, pandas and spreadsheets all read as a truth value
        return [None if value is None else "TRUE" if value else "FALSE" for value in values]
    return values if kind in ("number", "integer") else _inert(flat(kind, values))


def _inert(values: Sequence[Any]) -> list[Any]:
    """Text that looks guarded already is guarded too, so that taking one apostrophe off always gives it back."""
    return [
        f"'{value}"
        if type(value) is str and value.lstrip("'").startswith(FORMULA_STARTS) and not PLAIN_NUMBER.fullmatch(value)
        else value
        for value in values
    ]


def _lines(rows: Iterable[Sequence[Any]]) -> bytes:
    # All text is quoted, so that a spreadsheet which splits on semicolons finds no formula inside a post either.
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()
