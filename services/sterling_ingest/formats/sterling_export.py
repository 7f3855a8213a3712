"""Sterling's own exports, whose silver labels must not come back as gold, and its spreadsheets to fill in."""

import re
from collections.abc import Iterator

from sterling_ingest.items import Record, Verbatim

NAME = "Sterling export"
_GUARDED = re.compile("'+[-=+@＝＋－＠\t\n]")


def recognises(record: Record) -> bool:
    if "origin" in record:
        return record["origin"] in ("gold", "silver") and "labels" in record
    return "choices" in record and record.keys() == {"id", "text", "label", "choices"}


def rows(record: Record) -> Iterator[Record]:
    row = dict(record)
    if not isinstance(row.get("labels"), list):  # a table
        row = {key: value[1:] if _GUARDED.match(str(value)) else value for key, value in row.items()}
    if isinstance(row.get("text"), str):
        row["text"] = Verbatim(row["text"])
    if row.get("origin") == "silver":
        row |= {"labels": None, "silver_labels": row["labels"]}
    elif row.get("labels") == "":  # none of them applies
        row["labels"] = []
    yield row
