"""An Excel workbook in which ids and posts are text cells. A full sheet is followed by another."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xlsxwriter

from sterling.core.errors import Invalid
from sterling_coordinator.results.table import Table, flat

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
SHEET_ROWS = 1_048_576
CELL_CHARACTERS = 32_767


def write(table: Table) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export.xlsx")
        with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as book:
            sheet, line = _sheet(book, table), 1
            for batch in table.batches:
                for row in zip(*map(flat, table.columns.values(), batch), strict=True):
                    if line == SHEET_ROWS:
                        sheet, line = _sheet(book, table), 1
                    _write_row(sheet, line, row)
                    line += 1
        with path.open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")


def _sheet(book: Any, table: Table) -> Any:
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    _write_row(sheet, 0, tuple(table.columns))
    return sheet


def _write_row(sheet: Any, line: int, row: tuple[Any, ...]) -> None:
    for column, value in enumerate(row):
        if isinstance(value, str) or (isinstance(value, int) and abs(value) >= 10**15):  # Excel keeps 15 digits
            if len(text := str(value)) > CELL_CHARACTERS:
                raise Invalid(f"Post {row[0]} has more text than an Excel cell holds. Choose another format.")
            if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own markup
                sheet.write_rich_string(line, column, text[:1], text[1:2], text[2:])
            else:
                sheet.write_string(line, column, text)
        elif value is not None:
            sheet.write(line, column, value)
