"""Bluesky: post views, threads and feeds from the API, and Jetstream's events (v1 and v2)."""

from collections.abc import Iterator

from sterling_ingest.formats.shared import dig
from sterling_ingest.items import Deletion, Record

NAME = "Bluesky"
POSTS = "app.bsky.feed.post"


def recognises(record: Record) -> bool:
    return (
        ("did" in record and "time_us" in record)
        or ("payload" in record and dig(record, "payload", "did") is not None)
        or ("uri" in record and "record" in record)
        or ("post" in record and dig(record, "post", "record") is not None)
        or ("thread" in record and dig(record, "thread", "post") is not None)
    )


def rows(record: Record) -> Iterator[Record | Deletion]:
    event = record.get("payload", record)
    if "uri" in event:
        author = event.get("author") or {}
        kept = {key: event[key] for key in ("likeCount", "repostCount", "replyCount", "label") if key in event}
        yield _row(event["uri"], event["record"], author.get("did"), author.get("handle")) | kept
    elif "did" in event:
        yield from _event(event)
    else:
        thread = record.get("thread", record)
        for part in (thread.get("parent"), thread.get("post"), *(thread.get("replies") or ())):
            if part and ("post" in part or "record" in part):  # blocked and deleted posts leave an empty stub
                yield from rows(part)


def _event(event: Record) -> Iterator[Record | Deletion]:
    commit = event.get("commit") or event
    if commit.get("collection") == POSTS:
        uri = f"at://{event['did']}/{POSTS}/{commit['rkey']}"
        if commit["operation"] == "delete":
            yield Deletion(post=uri)
        else:
            yield _row(uri, commit["record"], event["did"], None)
    elif (event.get("account") or event).get("status") == "deleted":
        yield Deletion(author=event["did"])


def _row(uri: str, post: Record, did: str | None, handle: str | None) -> Record:
    features = (feature for facet in post.get("facets") or () for feature in facet.get("features") or ())
    return {
        "id": uri,
        "text": post.get("text"),
        "created_at": post.get("createdAt") or post.get("created_at"),
        "author": handle or did,
        "author_id": did,
        "lang": post.get("langs"),
        "platform": "bluesky",
        "mentioned_accounts": [feature["did"] for feature in features if "did" in feature],
        "in_reply_to": dig(post, "reply", "parent", "uri"),
    }
