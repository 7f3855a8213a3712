"""Parquet, one row group per batch."""

import io
from collections.abc import Iterator

from sterling_coordinator.results.table import Table, as_text

MEDIA_TYPE = "application/vnd.apache.parquet"


def write(table: Table) -> Iterator[bytes]:
    import pyarrow as pa  # here, as it takes memory that most coordinators never need
    import pyarrow.parquet as pq

    pa.set_memory_pool(pa.system_memory_pool())  # its own allocator would hold on to what it frees
    types = {"number": pa.float64(), "integer": pa.int64(), "flag": pa.bool_(), "list": pa.list_(pa.string())}
    schema = pa.schema([(name, types.get(kind, pa.string())) for name, kind in table.columns.items()])
    with pq.ParquetWriter(sink := io.BytesIO(), schema) as writer:
        for batch in table.batches:
            columns = [
                [None if value is None else as_text(value) for value in values] if kind == "any" else values
                for kind, values in zip(table.columns.values(), batch, strict=True)
            ]
            writer.write_batch(pa.record_batch(columns, schema=schema))
            yield sink.getvalue()
            sink.seek(0)  # the writer counts its own offsets
            sink.truncate()
    yield sink.getvalue()
