"""Reads any supported file, folder or archive as posts, accounting for every row."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sterling.core.campaign import fold
from sterling.core.errors import Invalid
from sterling.core.reading import Reading
from sterling_ingest import columns, dates, files
from sterling_ingest.files.sources import Source, Sources
from sterling_ingest.files.tables import Line
from sterling_ingest.identity import as_in_new_pool
from sterling_ingest.items import BadRow, Item, Post, Record, SetAside, WrongFile, one_line, printable
from sterling_ingest.rows import Rows

_PATIENCE = 10_000  # a file that begins with this many bad rows is the wrong file


def read_posts(path: Path | str, options: Reading, *, multi_label: bool = False) -> list[Post]:
    """The posts of a labelled file, with the ids of a new pool. Under multi-label, each label may have its own row."""
    rows = [item for item in Reader(Path(path), options) if isinstance(item, Post)]
    firsts: dict[tuple[str, int], Post] = {}
    for row in rows:
        first = firsts.setdefault((row.source_id, row.text_hash), row)
        known = {*map(fold, first.labels or ())}
        if row.labels is not None and (first.labels is None or known != {*map(fold, row.labels)}):
            if first.labels is not None and not multi_label:
                hint = "Keep one row, or pass --multi-label if both apply"
                raise Invalid(f"In {path}, post {row.source_id} comes again with another label. {hint}.")
            first.labels = [*(first.labels or ()), *(label for label in row.labels if fold(label) not in known)]
    return [post for post in as_in_new_pool(firsts.values() if multi_label else rows) if isinstance(post, Post)]


class Reader:
    """Iterates once over a path. Afterwards `formats`, `found`, `others` and `notes` describe it."""

    def __init__(self, path: Path, options: Reading, name: str | None = None) -> None:
        self.path, self.options = path, options
        self.sources = Sources(path, name or str(path))
        self.formats: set[str] = set()
        self.found: dict[str, str] = {}  # role to column name
        self.others: dict[str, None] = {}  # the remaining columns, in order
        self.notes: list[str] = []
        self.not_posts = 0  # records such as likes and empty pages
        self._day_first: dict[str, bool] = {}

    def __iter__(self) -> Iterator[Item]:
        usable, first_problem = False, None
        accounts: dict[str, Record] = {}  # of each Twitter archive, by its folder
        for source in self.sources:
            rows = Rows(self.options.columns, lambda value, name=source.name: self._order(name, value))  # type: ignore[misc]
            if source.name.endswith(".js"):
                rows.account = accounts.setdefault(source.name.rpartition("/")[0], {})
            try:
                for item in self._items(source, rows):
                    usable = True
                    yield item
            except WrongFile as error:
                if not source.in_collection:
                    raise Invalid(f"{source.name}: {error}.") from None
                yield (whole := SetAside(source.name, 0, str(error)))
                first_problem = first_problem or whole
            finally:
                self._describe(source, rows)
        if not usable:
            raise Invalid(_no_posts(self.sources.name, first_problem))
        for role, name in self.options.columns.items():
            if role not in self.found:
                header = [*self.found.values(), *self.others]
                raise Invalid(f"{self.sources.name}: {columns.no_column(role, name, header)}.")

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.sources.name,
            "formats": sorted(self.formats),
            "columns": self.found,
            "other_columns": list(self.others),
            "not_posts": self.not_posts,
            "notes": self.notes[:100],
        }

    def _items(self, source: Source, rows: Rows) -> Iterator[Item]:
        """Bad rows are held back until a good one shows that this is not simply the wrong file."""
        usable, held = False, []
        for line, record in self._records(source):
            items = [record] if isinstance(record, BadRow) else rows.convert(record)
            self.not_posts += not items
            for item in items:
                if isinstance(item, BadRow):
                    content = printable(item.content[:2000]).strip()
                    held.append(SetAside(source.name, line, one_line(str(item)), content))
                else:
                    usable = True
                if usable and held:
                    yield from held
                    held.clear()
                if not isinstance(item, BadRow):
                    yield item
            if len(held) >= _PATIENCE:
                break
        if held:
            raise WrongFile(f"none of {len(held):,} rows can be read; line {held[0].line}: {held[0].reason}")

    def _records(self, source: Source) -> Iterator[Line]:
        return files.records(source, columns.wanted(self.options.columns), self.options.encoding)

    def _order(self, name: str, value: str) -> bool:
        """Settle whether 01/02/2024 has the day first, by looking through its file for a date that shows it."""
        if self.options.date_order:
            return self.options.date_order == "dmy"
        if name not in self._day_first:
            shown = next((order for order in map(dates.settles_order, self._dates(name)) if order is not None), None)
            if shown is None:
                raise Invalid(one_line(f"{name}: {dates.unclear(value)}."))
            self._day_first[name] = shown
        return self._day_first[name]

    def _dates(self, name: str) -> Iterator[object]:
        rows = Rows(self.options.columns)
        for source in Sources(self.path, self.sources.name):
            for _, record in self._records(source) if source.name == name else ():
                try:
                    flat = [] if isinstance(record, BadRow) else rows.flatten(record)
                    yield from (row.get(rows.columns(row).date or "") for row in flat if isinstance(row, dict))
                except BadRow:
                    continue

    def _describe(self, source: Source, rows: Rows) -> None:
        self.formats |= rows.formats
        for shape in rows.shapes.values():
            if shape.text is not None:
                roles = {role: getattr(shape, role) for role in ("text", "id", "date", "author", "label", "lang")}
                self.found = {role: printable(name) for role, name in roles.items() if name} | self.found
        self.others.update(dict.fromkeys(map(printable, rows.other_columns())))
        doubts = [f"{count:,} rows {doubt}" for doubt, count in rows.doubts.items()]
        self.notes += [printable(f"{source.name}: {note}") for note in (*source.notes, *doubts)]


def _no_posts(name: str, problem: SetAside | None) -> str:
    if problem is None:
        return f"{name} holds no posts."
    return f"No posts can be read from {problem.file}: {problem.reason}."
