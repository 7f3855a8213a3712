"""A campaign's texts as its models read them: cleaned, and with their labels as arrays."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.core.cleaning import clean
from sterling.core.metrics import Bools, indicators
from sterling.store import gold, selection


@dataclass(frozen=True)
class Labelled:
    text_hashes: list[int]
    texts: list[str]
    truth: Bools  # [texts, classes]


def cleaned(campaign: Campaign, texts: Iterable[str]) -> list[str]:
    return [clean(text, campaign.options.cleaning) for text in texts]


def _labelled(campaign: Campaign, rows: list[tuple[int, str, list[int]]]) -> Labelled:
    truth = indicators([ids for _, _, ids in rows], campaign.label_ids)
    return Labelled([row[0] for row in rows], cleaned(campaign, (row[1] for row in rows)), truth)


def from_gold(conn: Connection, campaign: Campaign, answered: int | None = None, *, skip: int = 0) -> Labelled:
    """The training labels up to the `answered`th. With `skip`, only the answers after that many."""
    rows = gold.for_training(conn, campaign, answered)
    if skip:
        rows = [row for row in rows if row.purpose != "given"][skip:]
    texts = selection.texts_of(conn, (row.post_key for row in rows))
    return _labelled(campaign, [(r.text_hash, texts[r.post_key], r.labels) for r in rows if r.post_key in texts])


def from_file(conn: Connection, campaign: Campaign, pool: str, mapping: Mapping[str, str] | None = None) -> Labelled:
    posts = selection.labelled_posts(conn, pool)
    return _labelled(campaign, [(p.text_hash, p.text, campaign.ids_of(p.labels, mapping)) for p in posts])


def from_pool(conn: Connection, campaign: Campaign, count: int, without: Iterable[int] = ()) -> list[str]:
    """A random sample of distinct texts, the same each time, leaving out those with the given hashes."""
    known = set(without)
    fresh = (post.text for post in selection.distinct_texts(conn, campaign) if post.text_hash not in known)
    return cleaned(campaign, islice(fresh, count))


def of_keys(conn: Connection, campaign: Campaign, keys: list[int]) -> list[str]:
    """An erased post reads as an empty text."""
    texts = selection.texts_of(conn, keys)
    return cleaned(campaign, (texts.get(key, "") for key in keys))
