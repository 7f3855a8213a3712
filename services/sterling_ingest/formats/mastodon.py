"""Mastodon statuses."""

import html
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from sterling_ingest.formats.shared import retweet_text
from sterling_ingest.items import Record

NAME = "Mastodon"
_LINK = re.compile(r'<a [^<>]*?href="([^"<>]*)"[^<>]*>@<span>[^<]*</span></a>')


def recognises(record: Record) -> bool:
    return "content" in record and "uri" in record and isinstance(record.get("account"), dict)


def rows(record: Record) -> Iterator[Record]:
    original = record.get("reblog")
    yield {
        "id": record["uri"],  # `id` differs from server to server
        "text": retweet_text(_address(original["account"]), _text(original)) if original else _text(record),
        "created_at": record.get("created_at"),
        "author": _address(record["account"]),
        "lang": (original or record).get("language"),
        "is_retweet": bool(original),
        "platform": "mastodon",
        **{key: record.get(key) for key in ("url", "favourites_count", "reblogs_count", "replies_count")},
        **{key: record[key] for key in ("label", "labels") if key in record},
    }


def _address(account: Record) -> str:
    """Give user@server; a server leaves its own name out."""
    name, server = account["acct"], urlsplit(account.get("url") or "").hostname
    return name if "@" in name or not server else f"{name}@{server}"


def _text(status: Record) -> str:
    """Give the text as its author typed it. Mentions get their server back, since @jo exists on many."""
    addresses = {mention.get("url"): _address(mention) for mention in status.get("mentions") or ()}
    markup = _LINK.sub(lambda link: f"@{addresses[link[1]]}" if link[1] in addresses else link[0], status["content"])
    markup = re.sub(r"<br ?/?>", "\n", markup).replace("</p>", "\n\n")
    text = html.unescape(re.sub(r"<[^<>]*>", "", markup)).strip()
    return f"{status['spoiler_text']}\n\n{text}" if status.get("spoiler_text") else text
