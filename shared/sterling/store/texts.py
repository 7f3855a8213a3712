"""A campaign's texts as its models read them: cleaned, and with their labels as arrays."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice

from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.core.cleaning import clean
from sterling.core.errors import Invalid
from sterling.core.metrics import Bools, indicators
from sterling.core.names import NOBODY, Names
from sterling.store import gold, rosters, selection
from sterling.store.db import Row


@dataclass(frozen=True)
class Labelled:
    text_hashes: list[int]
    texts: list[str]
    truth: Bools  # [texts, classes]
    erased: int = 0  # labels left out because their text is gone


def hidden_names(conn: Connection, campaign: Campaign) -> Names:
    """The names that the campaign's models never see: those on its pool's present roster."""
    if campaign.roster_id is None or campaign.options.cleaning != "default":
        return NOBODY
    # A roster never changes under its id, and /predict cannot afford to read it for every call.
    if (held := conn.info.get("names")) is None or held[0] != campaign.roster_id:
        held = conn.info["names"] = campaign.roster_id, Names.of(rosters.people_on(conn, campaign.roster_id))
    return held[1]


def cleaned(conn: Connection, campaign: Campaign, texts: Iterable[str]) -> list[str]:
    once = cache(partial(clean, preset=campaign.options.cleaning, names=hidden_names(conn, campaign)))
    return list(map(once, texts))


def _labelled(conn: Connection, campaign: Campaign, rows: list[tuple[int, str, list[int]]]) -> Labelled:
    truth = indicators([ids for _, _, ids in rows], campaign.label_ids)
    return Labelled([row[0] for row in rows], cleaned(conn, campaign, (row[1] for row in rows)), truth)


def from_gold(conn: Connection, campaign: Campaign, answered: int | None = None, *, skip: int = 0) -> Labelled:
    """The training labels up to the `answered`th. With `skip`, only the answers after that many."""
    rows = gold.for_training(conn, campaign, answered)
    if skip:
        rows = [row for row in rows if row.purpose != "given"][skip:]
    texts = selection.texts_of(conn, (row.post_key for row in rows))
    readable = [(row.text_hash, texts[row.post_key], row.labels) for row in rows if row.post_key in texts]
    return replace(_labelled(conn, campaign, readable), erased=len(rows) - len(readable))


def file_labels(
    conn: Connection, campaign: Campaign, pool: str, mapping: Mapping[str, str] | None = None
) -> Iterator[tuple[Row, list[int]]]:
    """Each post of a labelled file with its label ids, leaving out those that do not settle the campaign's question."""
    multi_label = campaign.options.multi_label
    for post in selection.labelled_posts(conn, pool):
        try:
            if not post.labels and (rejected := (post.extra or {}).get("question")):  # "not this label"
                if len(campaign.labels) == 2 and not multi_label:
                    yield post, list({*campaign.label_ids} - {*campaign.ids_of([rejected], mapping)})
            elif post.labels or multi_label:
                yield post, campaign.ids_of(post.labels, mapping)
        except Invalid as error:
            raise Invalid(f"post {post.post_id}: {error}") from None


def from_file(conn: Connection, campaign: Campaign, pool: str, mapping: Mapping[str, str] | None = None) -> Labelled:
    """Under multi-label, a post may have a row for each of its labels."""
    rows: dict[object, tuple[int, str, list[int]]] = {}
    for post, ids in file_labels(conn, campaign, pool, mapping):
        same_post = (post.source_id, post.text_hash) if campaign.options.multi_label else post.key
        rows.setdefault(same_post, (post.text_hash, post.text, []))[2].extend(ids)
    return _labelled(conn, campaign, list(rows.values()))


def from_pool(conn: Connection, campaign: Campaign, count: int, without: Iterable[int] = ()) -> list[str]:
    """A random sample of distinct texts, the same each time, leaving out those with the given hashes."""
    known = set(without)
    fresh = (post.text for post in selection.distinct_texts(conn, campaign) if post.text_hash not in known)
    return cleaned(conn, campaign, islice(fresh, count))


def of_keys(conn: Connection, campaign: Campaign, keys: list[int]) -> list[str]:
    """An erased post reads as an empty text."""
    texts = selection.texts_of(conn, keys)
    return cleaned(conn, campaign, (texts.get(key, "") for key in keys))
