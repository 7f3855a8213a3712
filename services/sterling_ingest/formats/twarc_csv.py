"""The CSV that twarc-csv makes of API v2 responses."""

from collections.abc import Iterator
from functools import lru_cache

from sterling_ingest.files.tables import plain_name
from sterling_ingest.formats.shared import retweet_text
from sterling_ingest.items import Record

NAME = "twarc-csv"
_RETWEETED = "referencedtweetsretweetedid"


@lru_cache(maxsize=256)
def _keys(header: tuple[str, ...]) -> dict[str, str]:
    """A table's header may have been retyped in a spreadsheet."""
    return {plain_name(key): key for key in header}


def recognises(record: Record) -> bool:
    return _RETWEETED in (keys := _keys(tuple(record))) and "text" in keys


def rows(record: Record) -> Iterator[Record]:
    keys = _keys(tuple(record))
    text = str(record[keys["text"]] or "").replace("\\n", "\n")
    is_retweet = str(record[keys[_RETWEETED]])[:1].isdigit()
    if text and is_retweet and not text.startswith("RT @"):
        text = retweet_text(record.get(keys.get("retweetedusername", "")), text)
    yield {**record, keys["text"]: text, "is_retweet": is_retweet, "platform": "x"}
