"""JSON Lines: every value exactly as it is stored."""

from collections.abc import Iterator

import orjson

from sterling_coordinator.results.table import Table

MEDIA_TYPE = "application/x-ndjson"


def write(table: Table) -> Iterator[bytes]:
    names = list(table.columns)
    for batch in table.batches:
        rows = (dict(zip(names, row, strict=True)) for row in zip(*batch, strict=True))
        lines = bytearray()  # not a list of lines, each of which would hold on to a far larger buffer
        for row in rows:
            lines += orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
        yield bytes(lines)
