"""Inserting and looking up thousands of rows at a time, where building a statement per value would be the cost."""

import csv
import io
from collections.abc import Sequence
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection
from sqlalchemy.dialects import postgresql


def insert_rows(conn: Connection, table: sa.Table, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert values as the driver takes them: JSON already as text, and None rather than an empty string."""
    if not rows:
        return
    target = f"{table.name} ({', '.join(columns)})"
    if conn.dialect.name == "sqlite":
        conn.exec_driver_sql("PRAGMA cache_size=-65536")  # a batch touches index pages all over; 2 MB would spill them
        conn.exec_driver_sql(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", list(map(tuple, rows)))
        return
    # Every text is quoted, so that none can pass for the end marker. FORCE_NULL turns "" back into NULL.
    csv.writer(buffer := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    buffer.seek(0)
    statement = f"COPY {target} FROM STDIN WITH (FORMAT csv, FORCE_NULL ({', '.join(columns)}))"
    try:
        conn.connection.cursor().copy_expert(statement, buffer)
    except conn.dialect.loaded_dbapi.OperationalError as error:
        raise sa.exc.OperationalError(statement, None, error) from None


def among(conn: Connection, column: sa.ColumnElement[Any], values: Sequence[Any]) -> sa.ColumnElement[bool]:
    """`column IN values`, with all the values in one parameter."""
    if conn.dialect.name == "sqlite":
        return column.in_(sa.select(sa.func.json_each(orjson.dumps(values).decode()).table_valued("value")))
    return column == sa.any_(sa.literal(list(values), postgresql.ARRAY(column.type)))
