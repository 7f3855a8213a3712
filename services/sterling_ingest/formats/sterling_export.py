"""Sterling's own exports, whose silver labels must not come back as gold."""

from collections.abc import Iterator

from sterling_ingest.items import Record

NAME = "Sterling export"
_GUARDED = tuple(f"'{sign}" for sign in "=+-@＝＋－＠\t\n")


def recognises(record: Record) -> bool:
    return "origin" in record and record["origin"] in ("gold", "silver") and "labels" in record


def rows(record: Record) -> Iterator[Record]:
    row = {key: value[1:] if str(value).startswith(_GUARDED) else value for key, value in record.items()}
    yield row if row["origin"] == "gold" else {**row, "labels": None, "silver_labels": row["labels"]}
