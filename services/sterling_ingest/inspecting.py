"""Shows what an import would store, without storing it."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from sterling_ingest.identity import as_in_new_pool
from sterling_ingest.items import Item, Post, SetAside
from sterling_ingest.roster.matching import Matcher


def as_stored(items: Iterable[Item], matcher: Matcher) -> Iterator[dict[str, Any] | SetAside]:
    for item in as_in_new_pool(items):
        if isinstance(item, Post | SetAside):
            yield _describe(item, matcher) if isinstance(item, Post) else item


def _describe(post: Post, matcher: Matcher) -> dict[str, Any]:
    mentions: list[dict[str, Any]] = []
    candidates: dict[str, list[str]] = {}
    for person, method, ambiguous in matcher.find(post.text, post.created_at, post.platform, post.accounts):
        if ambiguous:
            candidates.setdefault(method, []).append(person.name)
        else:
            mentions.append({"politician": person.name, "party": person.party(post.created_at), "method": method})
    mentions += (
        {"politician": None, "party": None, "method": method, "ambiguous": True, "candidates": names}
        for method, names in candidates.items()
    )
    return {
        "id": post.id,
        "text": post.text,
        "labels": post.labels,
        "mentions": mentions,
        **{name: getattr(post, name) for name in ("source_id", "created_at", "author", "lang", "is_retweet")},
        "extra": orjson.loads(post.extra or "{}"),
    }
