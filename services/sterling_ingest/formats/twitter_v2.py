"""X API v2: response pages and flattened posts, under the old names (tweet) and the new (post)."""

from collections.abc import Iterator

from sterling_ingest.formats.shared import dig, own_columns, retweet_text, retweeted_author
from sterling_ingest.items import Record

NAME = "X API v2"
_SPENT = frozenset(["id", "text", "author_id", "reply_settings", "source"])
_MARKS = ("referenced_tweets", "referenced_posts", "note_tweet", "note_post", "public_metrics", "entities", "author")


def recognises(record: Record) -> bool:
    if "data" in record or "meta" in record:
        posts = record.get("data")
        first = posts[0] if isinstance(posts, list) and posts else posts
        return "includes" in record or dig(record, "meta", "result_count") is not None or _is_post(first)
    return _is_post(record)


def _is_post(record: object) -> bool:
    return (
        isinstance(record, dict)
        and ("author_id" in record or "edit_history_tweet_ids" in record or "referenced_tweets" in record)
        and "text" in record
        and "id" in record
        and any(isinstance(record.get(mark), dict | list) for mark in (*_MARKS, "edit_history_tweet_ids"))
    )


def rows(record: Record) -> Iterator[Record]:
    posts = record if "text" in record else record.get("data") or []
    includes = record.get("includes") or {}
    users = {user["id"]: user for user in includes.get("users", ())}
    originals = {post["id"]: post for post in includes.get("tweets") or includes.get("posts") or ()}
    for post in posts if isinstance(posts, list) else [posts]:
        yield _row(post, users, originals)


def _row(post: Record, users: Record, originals: Record) -> Record:
    text, mentions = _content(post)
    references = post.get("referenced_tweets") or post.get("referenced_posts") or ()
    retweeted = next((each for each in references if each.get("type") in ("retweeted", "reposted")), None)
    if retweeted and "text" in (original := originals.get(retweeted.get("id"), retweeted)):
        whole, more = _content(original)
        text = retweet_text(retweeted_author(text) or _author(original, users), whole)
        mentions = [*mentions, *more]
    return {
        "id": post.get("id"),
        "text": text,
        "author": _author(post, users),
        "author_id": post.get("author_id"),
        "is_retweet": retweeted is not None,
        "platform": "x",
        "mentioned_accounts": [mention.get("id") for mention in mentions],
        **own_columns(post, _SPENT),
        **(post.get("public_metrics") or {}),
    }


def _content(post: Record) -> tuple[str, list[Record]]:
    whole = post.get("note_tweet") or post.get("note_post") or post
    return whole.get("text") or "", dig(whole, "entities", "mentions") or dig(post, "entities", "mentions") or []


def _author(post: Record, users: Record) -> str | None:
    user = post.get("author") or post.get("author_user") or users.get(post.get("author_id", ""))  # 4CAT: author_user
    name: str | None = dig(user, "username")
    return name
