"""Label Studio's JSON export."""

from collections import Counter
from collections.abc import Iterator

from sterling_ingest.formats.shared import dig
from sterling_ingest.items import Record

NAME = "Label Studio"


def recognises(record: Record) -> bool:
    return ("annotations" in record or "predictions" in record) and isinstance(record.get("data"), dict)


def _choices(result: Record) -> list[str]:
    """Spans, ratings and free text are not labels of a whole post."""
    return dig(result, "value", "choices") or []


def _chosen(results: list[Record]) -> tuple[str, ...]:
    """Beside the question called `label`, as Sterling's own is, any other is about something else."""
    own = [result for result in results if result.get("from_name") == "label" and _choices(result)]
    return tuple(sorted(label for result in own or results for label in _choices(result)))


def rows(record: Record) -> Iterator[Record]:
    """Give the labels that most annotators chose. A tie leaves the post unlabelled."""
    votes = Counter(
        _chosen(answer["result"])
        for answer in record.get("annotations") or ()
        if not answer.get("was_cancelled") and (not answer["result"] or any(map(_choices, answer["result"])))
    ).most_common(2)
    agreed = votes and (len(votes) == 1 or votes[0][1] > votes[1][1])
    yield {"id": record.get("id"), **record["data"], "labels": list(votes[0][0]) if agreed else None}
