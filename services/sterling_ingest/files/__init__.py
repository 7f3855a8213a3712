"""From a path to records: archives, encodings, tables and JSON. Nothing here knows what a post is."""

import io
from collections.abc import Iterator
from itertools import islice

from sterling_ingest import limits
from sterling_ingest.files import documents, sheets, tables
from sterling_ingest.files.sources import DAMAGE, Source, damaged
from sterling_ingest.files.tables import Line, Wanted
from sterling_ingest.files.text import Text
from sterling_ingest.items import WrongFile

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")


def records(source: Source, wanted: Wanted, encoding: str | None = None) -> Iterator[Line]:
    """Yield (line number, record or bad row) from one file, whose kind is told from its content."""
    try:
        if source.head.startswith(b"PAR1"):
            yield from sheets.parquet(source)
        elif source.is_workbook:
            yield from sheets.workbook(source, wanted)
        else:
            yield from _text_records(Text(source, encoding), wanted)
    except DAMAGE as error:
        raise damaged(source.name, error) from None


def _text_records(text: Text, wanted: Wanted) -> Iterator[Line]:
    name = text.source.name.lower()
    if documents.is_json(text.head):
        return documents.read(text)
    sample = list(islice(io.StringIO(text.head[: limits.MB]), tables.SAMPLE_ROWS))
    named_table = any(suffix in name for suffix in _TABLE_SUFFIXES)
    if layout := tables.find_layout(sample, wanted, named_table):
        return tables.delimited(text, layout)
    if text.is_binary and ".txt" not in name:
        raise WrongFile("this is not a table, JSON or text file")
    if header := tables.apparent_header(sample, named_table):
        raise WrongFile(wanted.missing(header))
    if ".json" in name and text.head.strip():
        raise WrongFile("the name says JSON, but the content is not")
    if text.source.in_collection and (".txt" not in name or "readme" in name):
        raise WrongFile("in a folder or archive, plain text is read only from .txt files")
    return (
        (number, {wanted.plain_column: line.strip()} if isinstance(line, str) else line)
        for number, line in text.lines()
        if not isinstance(line, str) or line.strip()
    )
