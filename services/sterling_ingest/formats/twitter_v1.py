"""Twitter API v1.1, and the account archive, which wraps the same objects."""

from collections.abc import Iterator

from sterling_ingest.formats.shared import dig, own_columns, retweet_text, retweeted_author
from sterling_ingest.items import Record

NAME = "Twitter v1.1"
_SPENT = frozenset(
    [
        "id",
        "id_str",
        "text",
        "full_text",
        "truncated",
        "source",
        "favorited",
        "retweeted",
        "in_reply_to_status_id",
        "in_reply_to_user_id",
        "quoted_status_id",
        "user_id_str",
    ]
)


def recognises(record: Record) -> bool:
    if "tweet" in record:
        return dig(record, "tweet", "id_str") is not None
    return "id_str" in record and (isinstance(record.get("user"), dict) or isinstance(record.get("entities"), dict))


def rows(record: Record) -> Iterator[Record]:
    yield row(record.get("tweet", record))


def row(tweet: Record) -> Record:
    text, mentions = _content(tweet)
    if original := tweet.get("retweeted_status"):
        whole, more = _content(original)
        text = retweet_text(dig(original, "user", "screen_name") or retweeted_author(text), whole)
        mentions = [*mentions, *more]
    return {
        "id": tweet["id_str"],
        "text": text,
        "author": dig(tweet, "user", "screen_name"),
        "author_id": dig(tweet, "user", "id_str") or tweet.get("user_id_str"),
        "is_retweet": bool(original),
        "platform": "x",
        "mentioned_accounts": [mention.get("id_str") for mention in mentions],
        **own_columns(tweet, _SPENT),
    }


def _content(tweet: Record) -> tuple[str, list[Record]]:
    whole = tweet.get("extended_tweet") or tweet
    return whole.get("full_text") or tweet.get("text") or "", dig(whole, "entities", "user_mentions") or []
