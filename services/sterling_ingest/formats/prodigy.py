"""Prodigy's answers to binary and multiple-choice questions."""

from collections.abc import Iterator

from sterling_ingest.formats.shared import own_columns
from sterling_ingest.items import Record

NAME = "Prodigy"
_SPENT = frozenset(["label", "_input_hash", "_task_hash", "_view_id", "score", "priority"])


def recognises(record: Record) -> bool:
    return "answer" in record and record["answer"] in ("accept", "reject", "ignore") and "text" in record


def rows(record: Record) -> Iterator[Record]:
    """A rejected binary question gives no labels at all, which is not the same as being unlabelled."""
    labels = None
    if "accept" in record:
        labels = record["accept"] if record["answer"] == "accept" else None
    elif "label" in record:
        labels = {"accept": [record["label"]], "reject": []}.get(record["answer"])
    meta = own_columns(record["meta"], _SPENT) if isinstance(record.get("meta"), dict) else {}
    yield {**meta, **own_columns(record, _SPENT), "labels": labels, "question": record.get("label")}
