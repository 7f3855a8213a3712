"""Appends posts to a pool: leaves out duplicates and what was erased, gives out ids and keys, records mentions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import Connection

from sterling.store import erasure, pools, rosters
from sterling.store.db import Row
from sterling_ingest import erasing
from sterling_ingest.identity import claim_id, same, with_suffix
from sterling_ingest.items import Post
from sterling_ingest.roster.matching import Matcher


@dataclass(frozen=True)
class Batch:
    """Rows that are ready to insert, so that the transaction does nothing else."""

    posts: list[tuple[Any, ...]]
    mentions: list[tuple[Any, ...]]

    def write(self, conn: Connection) -> None:
        pools.append(conn, self.posts)
        rosters.add_mentions(conn, self.mentions)


class Mentions:
    """A stored roster, ready to give rows for the `mentions` table."""

    def __init__(self, conn: Connection, roster_id: int | None) -> None:
        self.roster_id = roster_id
        self.politicians = rosters.people_on(conn, roster_id)
        self.matcher = Matcher(self.politicians)

    def rows(self, keyed: Iterable[tuple[int, Post | Row]]) -> list[tuple[Any, ...]]:
        find = self.matcher.find
        return [
            (self.roster_id, key, person.id, method, person.party(post.created_at), ambiguous)
            for key, post in (keyed if self.politicians else ())
            for person, method, ambiguous in find(post.text, post.created_at, post.platform, post.accounts)
        ]


class Appender:
    """Prepares batches above the pool's `last_key`. Each must be written before the next is prepared."""

    def __init__(self, pool: Row, mentions: Mentions) -> None:
        self.pool, self.mentions = pool, mentions
        self.last_key: int = pool.last_key
        self.tally: Counter[str] = Counter()

    def prepare(self, conn: Connection, posts: Sequence[Post]) -> Batch:
        allowed = erasing.not_erased(conn, self.pool.name, posts) if erasure.any_buried(conn) else posts
        ids = [post.id for post in allowed]
        taken: dict[str, Any] = pools.holders(conn, self.pool.id, ids)
        if taken:
            suffixed = [with_suffix(post) for post in allowed if post.id in taken and not same(post, taken[post.id])]
            taken |= pools.holders(conn, self.pool.id, suffixed)
        new = [post for post in allowed if claim_id(post, taken)]
        renamed = sum(post.id != original for post, original in zip(allowed, ids, strict=True))
        self.tally.update(stored=len(new), duplicates=len(allowed) - len(new), blocked=len(posts) - len(allowed))
        self.tally.update(renamed=renamed, labelled=sum(post.labels is not None for post in new))
        keyed = list(enumerate(new, self.last_key + 1))
        self.last_key += len(new)
        return Batch([_row(key, self.pool.id, post) for key, post in keyed], self.mentions.rows(keyed))


def _row(key: int, pool_id: int, post: Post) -> tuple[Any, ...]:
    """In the order of `pools.POST_COLUMNS`."""
    labels = None if post.labels is None else orjson.dumps(post.labels).decode()
    return (
        key, pool_id, post.id, post.source_id, post.text, post.text_hash, post.created_at, post.author, post.author_id,
        post.lang, post.platform, post.accounts, post.is_retweet, labels, post.extra,
    )  # fmt: skip
