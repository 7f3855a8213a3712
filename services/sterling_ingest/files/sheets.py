"""Workbooks and Parquet."""

import re
import zipfile
from collections.abc import Iterator
from datetime import date, time, timedelta
from itertools import chain, islice
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook

from sterling_ingest import limits
from sterling_ingest.files import tables
from sterling_ingest.files.sources import Source, damaged, on_disk
from sterling_ingest.files.tables import Line, Wanted
from sterling_ingest.items import WrongFile

_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')


def workbook(source: Source, wanted: Wanted) -> Iterator[Line]:
    """Read every sheet that has the wanted columns."""
    unread: dict[str, list[str]] = {}
    with on_disk(source.stream) as file:
        try:
            _check_size(file)
            book = CalamineWorkbook.from_filelike(file)
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                rows = ([_cell(value) for value in row] for row in (sheet.iter_rows() if sheet.end else ()))
                sample = list(islice(rows, tables.SAMPLE_ROWS))
                spelt = [list(map(str, row)) for row in sample]
                if header := tables.find_header(spelt, wanted):
                    body = islice(enumerate(chain(sample, rows), 1), header.skip, None)
                    yield from tables.with_header(body, header, source.notes)
                else:
                    unread[name] = max(spelt[:5], key=lambda row: sum(map(bool, row)), default=[])
        except (CalamineError, OSError, RuntimeError, ValueError, OverflowError) as error:
            raise damaged(source.name, error) from None
    if len(unread) == len(book.sheet_names):
        raise WrongFile(wanted.missing(max(unread.values(), key=len, default=[])))
    source.notes.extend(f"the sheet {name} lacks the columns and was passed over" for name in unread if unread[name])


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:  # above that, digits are already lost
        return int(value)
    return str(value) if isinstance(value, date | time | timedelta) else value


def _check_size(file: IO[bytes]) -> None:
    """Refuse a sheet too large for memory. One stray cell in a far corner is enough to make it so."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            for part in archive.infolist():
                with archive.open(part) as xml:
                    corner = _DIMENSION.search(xml.read(4096))
                cells = 0
                if corner:
                    cells = int(corner[2]) * sum((c - 64) * 26**power for power, c in enumerate(corner[1][::-1]))
                if cells > limits.SHEET_CELLS or part.file_size > limits.SHEET_BYTES:
                    raise WrongFile(
                        f"a sheet spans more than {limits.SHEET_CELLS:,} cells or "
                        f"{limits.SHEET_BYTES // limits.MB:,} MB; save it as CSV"
                    )
    file.seek(0)


def parquet(source: Source) -> Iterator[Line]:
    import pyarrow.parquet  # slow to load, and most files are not Parquet

    with on_disk(source.stream) as file:
        try:
            batches = pyarrow.parquet.ParquetFile(file).iter_batches(batch_size=1000, use_threads=False)
            yield from enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1)
        except (pyarrow.ArrowException, OSError, OverflowError, UnicodeDecodeError) as error:
            raise damaged(source.name, error) from None
