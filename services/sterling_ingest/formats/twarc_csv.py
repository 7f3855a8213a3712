"""The CSV that twarc-csv makes of API v2 responses."""

from collections.abc import Iterator

from sterling_ingest.formats.shared import retweet_text
from sterling_ingest.items import Record

NAME = "twarc-csv"


def recognises(record: Record) -> bool:
    return "referenced_tweets.retweeted.id" in record and "text" in record


def rows(record: Record) -> Iterator[Record]:
    text = str(record["text"]).replace("\\n", "\n")
    is_retweet = bool(record["referenced_tweets.retweeted.id"])
    if is_retweet and not text.startswith("RT @"):
        text = retweet_text(record.get("retweeted_username"), text)
    yield {**record, "text": text, "is_retweet": is_retweet, "platform": "x"}
