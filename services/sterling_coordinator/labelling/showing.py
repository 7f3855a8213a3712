"""A post as annotators see it. Nothing here says why it was chosen, or what anybody answered."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.store import search
from sterling.store.db import Row


def shown(conn: Connection, campaign: Campaign, posts: Sequence[Row]) -> list[dict[str, Any]]:
    people: dict[int, dict[str, Any]] = defaultdict(dict)
    if posts and campaign.roster_id is not None:
        for key, name, profile in search.mentioned(conn, campaign, [post.key for post in posts]):
            people[key][name] = profile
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


def mentions(text: str, people: dict[str, Any]) -> list[dict[str, Any]]:
    """Where a post names the politicians that it is known to mention, in code points and without overlaps."""
    if not people:
        return []
    plain, found = _plain(text), []
    for name, profile in people.items():
        forms = {name, *profile.get("full_names", ()), profile.get("last_name", "")}
        forms |= {handle["value"] for handle in profile.get("handles", ())}
        words = sorted(filter(None, (re.findall(r"[^\W_]+", _plain(form)) for form in forms)), key=len, reverse=True)
        pattern = "|".join(r"[\W_]{0,2}".join(parts) for parts in words)  # as a hashtag, a name has no spaces
        found += [(*match.span(), name) for match in re.finditer(rf"[@#]?(?<!\w)(?:{pattern})_*(?!\w)", plain) if words]
    spans: list[dict[str, Any]] = []
    for start, end, name in sorted(found, key=lambda span: (span[0], -span[1])):
        if not spans or start >= spans[-1]["end"]:
            spans.append({"politician": name, "start": start, "end": end})
    return spans


def _plain(text: str) -> str:
    """In lower case without accents, and of the same length."""
    return text.lower() if text.isascii() else "".join(unicodedata.normalize("NFD", c)[0].lower()[0] for c in text)
