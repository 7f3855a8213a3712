"""X's word of deletions: the results of a compliance job, and the delete notices of the v1.1 stream."""

from collections.abc import Iterator

from sterling_ingest.formats.shared import dig
from sterling_ingest.items import Deletion, Record

NAME = "X compliance results"
_KEYS = {"id", "action", "reason", "created_at", "redacted_at"}
_REASONS = ("deleted", "deactivated", "bounced", "protected", "suspended", "scrub_geo")


def recognises(record: Record) -> bool:
    if "delete" in record:
        return dig(record, "delete", "status", "id_str") is not None
    # Strictly, since a moderators' log has these columns too, and must erase nothing.
    return record.get("reason") in _REASONS and {"id", "action"} <= record.keys() <= _KEYS


def rows(record: Record) -> Iterator[Deletion]:
    if "delete" in record:
        yield Deletion(post=record["delete"]["status"]["id_str"])
    elif record["action"] == "delete" and record["reason"] != "scrub_geo":  # scrub_geo removes only the location
        # The results for posts and for users look alike, so the id is tried as both.
        yield Deletion(post=str(record["id"]), author=str(record["id"]))
