"""When two rows are the same post, and which id a post gets in its pool."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sterling.core.reading import GUIDED
from sterling_ingest import values
from sterling_ingest.items import Item, Post


class _Holder(NamedTuple):
    text_hash: int
    author: str | None
    created_at: str | None


def as_in_new_pool(items: Iterable[Item]) -> Iterator[Item]:
    """Leave out duplicates and give out ids, as importing into an empty pool would."""
    taken: dict[str, Any] = {}
    for item in items:
        if isinstance(item, Post):
            if not claim_id(item, taken):
                continue
            taken[item.id] = _Holder(item.text_hash, item.author, item.created_at)  # the text need not stay in memory
        yield item


def tell_answers_apart(posts: Iterable[Post], first: dict[tuple[str, int], str]) -> None:
    """In a labelled file, a post that comes again with another answer is no duplicate: it gets an id of its own."""
    for post in posts:
        answer = repr((post.labels, f'"{GUIDED}"' in (post.extra or "")))
        if first.setdefault((post.id, post.text_hash), answer) != answer:
            post.id += f"~{values.digest(answer) & 0xFFFFFFFF:08x}"


def claim_id(post: Post, taken: dict[str, Any]) -> bool:
    """Enter a post under an id of its own, with a suffix if another post holds it. False for a duplicate."""
    holder = taken.setdefault(post.id, post)
    if holder is post:
        return True
    if same(post, holder) or (suffixed := with_suffix(post)) in taken:
        return False
    post.id, taken[suffixed] = suffixed, post
    return True


def same(post: Post, holder: Any) -> bool:
    """Row 1 of two files may both say "yes". They are different posts if their authors or days differ."""
    if post.text_hash != holder.text_hash:
        return post.id.startswith("at://")  # an edit on Bluesky is no second post
    authors = post.author and holder.author and post.author.lower() != holder.author.lower()
    days = post.created_at and holder.created_at and post.created_at[:10] != holder.created_at[:10]
    return not (authors or days) or values.is_worldwide(post.id)


def with_suffix(post: Post) -> str:
    """Made from the content, so that the post is found again when its file is."""
    who = "" if values.is_worldwide(post.id) else f"{(post.author or '').lower()} {(post.created_at or '')[:10]}"
    return f"{post.id}~{values.digest(f'{post.text_hash} {who}') & 0xFFFFFFFF:08x}"
