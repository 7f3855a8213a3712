"""Erases posts and authors, with their copies and retweets, and keeps them from coming back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

from sqlalchemy import Connection

from sterling.store import erasure, pools
from sterling.store.db import Database, Row
from sterling_ingest import values
from sterling_ingest.formats.shared import retweet_text, retweeted_author
from sterling_ingest.items import Deletion, Post

Write = Callable[[], AbstractContextManager[Connection]]
_STEP = 500


def erase(db: Database, write: Write, pool: Row, deletions: Sequence[Deletion], *, remember: bool = True) -> int:
    """Carry out deletions, and say how many of the pool's posts went.

    With `remember`, ids and authors are blocked even if the pool has nothing of theirs yet.
    """
    ids = list({deletion.post for deletion in deletions if deletion.post})
    worldwide = list(filter(values.is_worldwide, ids))  # a row number can mean another post in the next file
    authors = {_author(deletion.author) for deletion in deletions if deletion.author}
    with db.read() as conn:
        found = erasure.with_ids(conn, pool.id, ids, suffixed=worldwide if remember else ())
        theirs = erasure.by_authors(conn, pool.id, authors) if authors else []
        # An account may have gone by other names.
        ids_too = {post.author_id for post in theirs if post.author_id and _author(post.author or "") in authors}
        found += erasure.by_authors(conn, pool.id, authors := authors | ids_too) if ids_too - authors else theirs
    blocks = [f"id {pool.name} {each}" for each in worldwide] + [f"by {pool.name} {each}" for each in authors]
    for start in range(0, len(blocks) if remember else 0, pools.STEP):
        with write() as conn:
            erasure.bury(conn, map(values.digest, blocks[start : start + pools.STEP]))
    gone: set[int] = set()
    for start in range(0, len(found), _STEP):
        with write() as conn:
            gone |= {
                post.key
                for post in _erase_posts(conn, pool.name, found[start : start + _STEP])
                if post.pool_id == pool.id
            }
    if gone:
        erasure.empty_log(db)
    return len(gone)


def _erase_posts(conn: Connection, pool_name: str, posts: Sequence[Row]) -> list[Row]:
    retweets = {values.text_hash(retweet_text(post.author.lstrip("@"), post.text)) for post in posts if post.author}
    same = {(post.source_id, post.text_hash) for post in posts}
    alike = erasure.with_texts(conn, [*retweets, *(post.text_hash for post in posts)])
    # A labelled file often has row numbers or no ids, and then the text is all that shows which post a row is.
    same |= {(p.source_id, p.text_hash) for p in alike if p.hidden and not values.is_platform_id(p.source_id)}
    every = [post for post in alike if post.text_hash in retweets or (post.source_id, post.text_hash) in same]
    erasure.blank(conn, every)
    blocks = [f"post {source_id} {text_hash}" for source_id, text_hash in same] + [f"text {each}" for each in retweets]
    blocks += [f"id {pool_name} {source_id}" for source_id, _ in same if values.is_worldwide(source_id)]
    erasure.bury(conn, map(values.digest, blocks))
    return every


def not_erased(conn: Connection, pool_name: str, posts: Sequence[Post]) -> list[Post]:
    marks = [list(map(values.digest, _marks(pool_name, post))) for post in posts]
    buried = erasure.buried(conn, list({mark for several in marks for mark in several}))
    return [post for post, several in zip(posts, marks, strict=True) if buried.isdisjoint(several)]


def _marks(pool_name: str, post: Post) -> Iterator[str]:
    """Everything that a tombstone for this post could say."""
    yield f"post {post.source_id} {post.text_hash}"
    yield f"id {pool_name} {post.source_id}"
    authors = (post.author, post.author_id, retweeted_author(post.text))
    yield from (f"by {pool_name} {_author(author)}" for author in authors if author)
    if post.is_retweet:
        yield f"text {post.text_hash}"


def _author(name: str) -> str:
    return name.strip().lstrip("@").lower()
