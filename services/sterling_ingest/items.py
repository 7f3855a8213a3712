"""What reading a file gives: posts, deletions and rows set aside."""

from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

from sterling.core.errors import Invalid

Record = dict[str, Any]


class Verbatim(str):
    """A text whose HTML entities have been undone already. Any that it still has are part of it."""


@dataclass(slots=True)
class Post:
    """A post as it will be stored."""

    id: str
    text: str
    text_hash: int
    source_id: str
    created_at: str | None = None
    author: str | None = None
    author_id: str | None = None
    lang: str | None = None
    platform: str | None = None
    is_retweet: bool = False
    labels: list[str] | None = None
    accounts: str | None = None  # ids of the accounts that the platform says are mentioned, space-separated
    extra: str | None = None  # the user's other columns, as a JSON object

    def __reduce__(self) -> tuple[Any, ...]:
        return Post, _FIELDS(self)  # several times faster between processes than the default for slots


_FIELDS = attrgetter(*(field.name for field in fields(Post)))


@dataclass(frozen=True, slots=True)
class Deletion:
    """A platform's word that a post, or everything by an author, is gone."""

    post: str | None = None
    author: str | None = None


@dataclass(frozen=True, slots=True)
class SetAside:
    """A row that cannot be stored. Line 0 stands for a whole file of a folder or archive."""

    file: str
    line: int
    reason: str
    content: str = ""


Item = Post | Deletion | SetAside


class BadRow(Invalid):
    """One row is unusable; the rest of its file is read."""

    def __init__(self, reason: str, content: str = "") -> None:
        super().__init__(reason)
        self.content = content


class WrongFile(Invalid):
    """A file holds something other than what was asked for. In a folder or archive, the other files are still read."""

    def __init__(self, reason: str) -> None:
        super().__init__(one_line(reason))


def printable(text: str) -> str:
    """Make a piece of a file safe to store."""
    return text.encode(errors="replace").decode().replace("\0", "")


def one_line(message: str) -> str:
    return " ".join(printable(message).split())
