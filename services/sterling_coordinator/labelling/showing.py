"""A post as annotators see it. Nothing here says why it was chosen, or what anybody answered."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.core.names import Names
from sterling.core.roster import Politician, words
from sterling.store import search
from sterling.store.db import Row


def shown(conn: Connection, campaign: Campaign, posts: Sequence[Row]) -> list[dict[str, Any]]:
    people: dict[int, list[Politician]] = defaultdict(list)
    if posts and campaign.roster_id is not None:
        for row in search.mentioned(conn, campaign, [post.key for post in posts]):
            people[row.post_key].append(Politician.from_row(row))
    return [
        {"post_id": post.post_id, "text": post.text}
        | {"direction": direction(post.text), "mentions": mentions(post.text, people[post.key])}
        for post in posts
    ]


def direction(text: str) -> str:
    """By most of the letters. A browser would go by the first, which in a reply is that of a Latin handle."""
    if text.isascii():
        return "ltr"
    kinds = Counter(map(unicodedata.bidirectional, re.sub(r"@\S+|https?://\S+", "", text)))
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"


def mentions(text: str, people: Iterable[Politician]) -> list[dict[str, Any]]:
    """Where a post names the politicians that it is known to mention, in code points and without overlaps."""
    found = []
    for person in people:
        written = [*(name for name, _, _ in person.spellings()), *(words(handle.value) for handle in person.handles)]
        found += [(*span, person.name) for span in Names(dict.fromkeys(map(" ".join, written), False)).spans(text)]
    spans: list[dict[str, Any]] = []
    for start, end, name in sorted(found, key=lambda span: (span[0], -span[1])):
        if not spans or start >= spans[-1]["end"]:
            spans.append({"politician": name, "start": start, "end": end})
    return spans
