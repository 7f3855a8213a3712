"""Tables as people save them: any separator, rows above the header, stray quotes."""

import csv
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

from sterling_ingest import limits
from sterling_ingest.files.text import Text
from sterling_ingest.items import BadRow, Record, WrongFile

SAMPLE_ROWS = 50
SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"

Line = tuple[int, Record | BadRow]
csv.field_size_limit(limits.LINE_CHARACTERS)


@dataclass(frozen=True)
class Wanted:
    """What a reader looks for in a header."""

    is_required: Callable[[str], bool]  # a header has such a name...
    is_usual: Callable[[str], bool]  # ...and probably some of these
    missing: Callable[[Sequence[str]], str]  # explains a header that has none
    plain_column: str  # the column that a line of plain text fills
    headerless: Callable[[Sequence[str]], bool] = lambda cells: False  # is this first row already data?


@dataclass(frozen=True)
class Header:
    names: list[str]
    skip: int  # rows before the first row of data
    score: int


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Header


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """Reduce a column name so that `Created At`, `created_at` and `createdAt` are the same."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name).casefold())


def find_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> Header | None:
    """Pick the first row that names a wanted column, unless a wider one below names as many."""
    best, widest = None, 0
    for index, cells in enumerate(rows):
        names = {plain_name(cell[:200]) for cell in cells[: limits.COLUMNS]}
        filled = sum(bool(cell.strip()) for cell in cells)
        score = sum(wanted.is_usual(name) or wanted.is_required(name) for name in names)
        fits = any(map(wanted.is_required, names))
        if filled and not widest and not fits and wanted.headerless(cells):
            return Header([str(number + 1) for number in range(len(cells))], index, 0)
        # A row of data can hold a word like "post". A real header is wider than the titles above it.
        credible = score > 1 or filled > widest or filled == widest == len(rows[-1]) == 1
        if fits and credible and (best is None or (score >= best.score and filled > widest)):
            best = Header(_unique(cells), index + 1, score)
        widest = max(widest, filled)
    if best and len(best.names) > limits.COLUMNS:
        raise WrongFile(f"the table has more than {limits.COLUMNS:,} columns")
    return best


def find_layout(sample: list[str], wanted: Wanted, named_table: bool) -> Layout | None:
    found = []
    for separator in SEPARATORS:
        if header := find_header([_split(line, separator) for line in sample], wanted):
            found.append(Layout(separator, header))
    best = max(found, key=lambda layout: (layout.header.score, len(layout.header.names)), default=None)
    if best is None:
        return None
    # Without a name that says table, one word halfway down a list of posts does not make a header.
    if not named_table and best.header.score < 2 and any(map(str.strip, sample[: max(0, best.header.skip - 1)])):
        return None
    return Layout(_NO_SEPARATOR, best.header) if len(best.header.names) == 1 else best


def apparent_header(sample: list[str], named_table: bool) -> list[str] | None:
    """Give the likely header of something that looks like a table, so that it is not taken for plain text."""
    lines = [line for line in sample if line.strip()]
    if not lines:
        return None
    rows = max(
        ([_split(line, mark) for line in lines] for mark in SEPARATORS), key=lambda rows: min(map(len, rows[:3]))
    )
    if named_table:
        return max(rows[:5], key=len)
    regular = len(rows) > 1 and len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows[:10])
    return rows[0] if regular and ", " not in lines[0] else None


def delimited(text: Text, layout: Layout) -> Iterator[Line]:
    lines = islice(text.lines(), layout.header.skip, None)
    return with_header(_rows(lines, layout), layout.header, text.source.notes)


def with_header(rows: Iterable[tuple[int, list[Any] | BadRow]], header: Header, notes: list[str]) -> Iterator[Line]:
    """Pair the cells of each row with their column names."""
    names, width, short = header.names, len(header.names), []
    if header.skip > 1:
        notes.append(f"the header is on line {header.skip}; the lines above it were passed over")
    for number, cells in rows:
        if isinstance(cells, BadRow):
            yield number, cells
        elif cells.count("") == len(cells):
            continue
        elif any(cells[width:]):
            reason = f"the row has {len(cells)} cells and the header {width}; put quotes around text with separators"
            yield number, BadRow(reason, ",".join(map(str, cells)))
        elif cells[:width] == names:
            yield number, BadRow("the row repeats the header")
        else:
            if len(cells) < width:
                short.append(number)
                cells = cells + [""] * (width - len(cells))
            yield number, dict(zip(names, cells, strict=False))
    if short:
        notes.append(f"{len(short):,} rows have fewer cells than the header, the first on line {short[0]}")


def _rows(lines: Iterator[tuple[int, str | BadRow]], layout: Layout) -> Iterator[tuple[int, list[str] | BadRow]]:
    """Parse rows. After a stray quote, go back to the line below it, so that it swallows no other row."""
    again: deque[tuple[int, str | BadRow]] = deque()
    taken: list[tuple[int, str | BadRow]] = []

    def feed() -> Iterator[str]:
        while entry := again.popleft() if again else next(lines, None):
            taken.append(entry)
            if isinstance(entry[1], BadRow):
                raise csv.Error
            yield entry[1].rstrip(" \n") + "\n" if entry[1].endswith('" \n') else entry[1]

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=layout.separator, skipinitialspace=True, strict=True):
                if len(taken) > 1 and _are_rows([str(line) for _, line in taken], layout):
                    raise csv.Error  # two stray quotes happen to pair up
                yield taken[0][0], [cell.strip() for cell in cells]
                taken.clear()
            return
        except csv.Error:
            number, line = taken[0]
            again.extendleft(reversed(taken[1:]))
            taken.clear()
            yield number, line if isinstance(line, BadRow) else _loosely(line, layout)


def _are_rows(lines: list[str], layout: Layout) -> bool:
    """Whether each line of a quoted text is a row of its own. A post can have commas in the right places, not tabs."""
    if any(line.count(layout.separator) != len(layout.header.names) - 1 for line in lines):
        return False
    ids = [line.partition(layout.separator)[0] for line in lines]
    numbered = all(a.isdecimal() and b.isdecimal() and 0 <= len(b) - len(a) <= 1 for a, b in pairwise(ids))
    return layout.separator == "\t" or (numbered and len(set(ids)) == len(ids))


def _loosely(line: str, layout: Layout) -> list[str] | BadRow:
    """Read a line whose quotes break the rules: spaces follow a closing quote, or the quotes are part of the text."""
    tidied = re.sub(rf'" +(?={re.escape(layout.separator)}|$)', '"', line)
    try:
        cells = next(csv.reader([tidied], delimiter=layout.separator, skipinitialspace=True, strict=True))
    except csv.Error:
        cells = line.split(layout.separator)
    if len(cells) != len(layout.header.names):
        return BadRow("a quote is not closed, or not doubled inside quoted text", line)
    return [cell.strip() for cell in cells]


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _unique(cells: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = cell.strip() or f"column_{number}"
        names[f"{name}_{number}" if name in names else name] = None
    return list(names)
