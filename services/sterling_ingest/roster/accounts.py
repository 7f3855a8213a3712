"""Handles and profile links as people write them in a roster."""

import re

_LINKS = {
    "x": re.compile(r"(?:\w+\.)?(?:twitter|x)\.com/(?:#!/)?@?(\w+)(?:[/?#].*)?", re.IGNORECASE),
    "bluesky": re.compile(r"bsky\.app/profile/@?([\w.:-]+)(?:[/?#].*)?", re.IGNORECASE),
}
_X_ID_LINK = re.compile(r"(?:\w+\.)?(?:twitter|x)\.com/(?:i/user/|intent/user\?user_id=)(\d+)/?")
_MASTODON_LINK = re.compile(r"([\w.-]+\.\w+)/(?:@|users/)([\w.-]+)/?")
_SHAPES = {
    "x": re.compile(r"\w{1,50}"),
    "bluesky": re.compile(r"[\w-]+(\.[\w-]+)+|did:\w+:[\w.:%-]+"),
    "mastodon": re.compile(r"[\w.-]+@[\w-]+(\.[\w-]+)+"),
}
NOTHING = frozenset(
    ["", "-", "--", "–", "—", "?", "x", "0", "n/a", "na", "nvt", "n.v.t.", "none", "null", "nan", "geen", "#n/a"]
)


def split(cell: str) -> list[str]:
    """Split a cell with several accounts. Spaces separate only what is plainly an account, so a name stays whole."""
    return [part for part in re.split(r"\s*[,;|\n]\s*|\s+(?:/\s+)?(?=@|https?://)", cell.strip()) if part]


def is_marked(cell: str) -> bool:
    """Whether a cell shows by itself that it is an account, under whatever header."""
    return all(part.lstrip("'").startswith("@") or "/" in part for part in split(cell)[:1]) and any(
        map(parse, split(cell))
    )


def parse(written: str) -> tuple[str, str] | None:
    """Give the platform, and the handle or account id. An X account id is given as `id:123`."""
    text = re.sub(r"^https?://", "", written.strip("'\" \u200e\u200f\u202a\u202c"))
    if match := _X_ID_LINK.fullmatch(text):
        return "x", f"id:{match[1]}"
    for platform, link in _LINKS.items():
        if match := link.fullmatch(text):
            return platform, match[1]
    if match := _MASTODON_LINK.fullmatch(text):
        return "mastodon", f"{match[2]}@{match[1]}"
    text = text.lstrip("@ ").rstrip(".")
    return next(((platform, text) for platform, shape in _SHAPES.items() if shape.fullmatch(text)), None)
