"""Zeeschuimer's captures of X, and 4CAT's NDJSON export of them, which drops the wrapper."""

from collections.abc import Iterator

from sterling_ingest.formats import twitter_v1
from sterling_ingest.formats.shared import dig
from sterling_ingest.items import BadRow, Record

NAME = "Zeeschuimer"


def recognises(record: Record) -> bool:
    return ("source_platform" in record and "data" in record) or ("rest_id" in record and "legacy" in record)


def rows(record: Record) -> Iterator[Record]:
    tweet = record.get("data", record)
    if "legacy" not in tweet.get("tweet", tweet):
        raise BadRow(f"of Zeeschuimer's captures only posts on X are read; this is from {record['source_platform']}")
    yield twitter_v1.row(_as_v1(tweet))


def _as_v1(result: Record) -> Record:
    result = result.get("tweet", result)
    tweet = dict(result["legacy"])
    tweet["id_str"] = result.get("rest_id") or tweet["id_str"]
    user = dig(result, "core", "user_results", "result")
    tweet["user"] = {"screen_name": dig(user, "core", "screen_name") or dig(user, "legacy", "screen_name")}
    if note := dig(result, "note_tweet", "note_tweet_results", "result"):
        tweet["extended_tweet"] = {"full_text": note["text"], "entities": note.get("entity_set")}
    original = dig(tweet, "retweeted_status_result", "result") or {}
    if "legacy" in original.get("tweet", original):
        tweet["retweeted_status"] = _as_v1(original)
    return tweet
