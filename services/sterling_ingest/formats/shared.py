"""What several formats need."""

from typing import Any

from sterling_ingest.items import Record


def dig(value: Any, *keys: str) -> Any:
    """Follow keys into nested objects, giving None where one is missing."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def own_columns(record: Record, spent: frozenset[str]) -> Record:
    """Keep a platform record's plain values and any labels, which is where users add their own columns."""
    return {
        key: value
        for key, value in record.items()
        if key not in spent and (not isinstance(value, dict | list) or key in ("label", "labels"))
    }


def retweet_text(author: str | None, text: str) -> str:
    """Spell a retweet as X does, but with the whole of the original."""
    return f"RT @{author}: {text}" if author else text


def retweeted_author(text: str) -> str | None:
    return text[4:].partition(":")[0] if text.startswith("RT @") else None
