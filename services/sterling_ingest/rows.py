"""From records to posts: the one place where a row of any format becomes a `Post`."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import orjson

from sterling_ingest import columns, dates, limits, values
from sterling_ingest.columns import Columns
from sterling_ingest.files.documents import TOO_DEEP
from sterling_ingest.formats import FORMATS
from sterling_ingest.items import BadRow, Deletion, Post, Record, Verbatim
from sterling_ingest.unwrapping import is_reply, unwrap

_PLATFORMS = {"x": "x", "twitter": "x", "bluesky": "bluesky", "mastodon": "mastodon"}


class Rows:
    """Converts the records of one file or stream, and remembers what it met."""

    def __init__(self, named: dict[str, str] | None = None, day_first: Callable[[str], bool] | None = None) -> None:
        self.named = named or {}
        self.day_first = day_first or (lambda value: True)
        self.formats: set[str] = set()
        self.shapes: dict[tuple[str, ...], Columns] = {}
        self.doubts: Counter[str] = Counter()
        self.account: Record = {}
        self._unread_dates: set[str] = set()
        self._spellings: dict[str, str] = {}
        self._without_id: Counter[int] = Counter()

    def convert(self, record: Record) -> list[Post | Deletion | BadRow]:
        try:
            return [row if isinstance(row, Deletion) else self._try(row) for row in self.flatten(record)]
        except BadRow as error:
            return [BadRow(str(error), _spell(record))]

    def flatten(self, record: Record, depth: int = 0) -> list[Record | Deletion]:
        """Give the flat rows and deletions in a record."""
        for format in FORMATS:
            if format.recognises(record):
                self.formats.add(format.NAME)
                try:
                    return list(format.rows(record))
                except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
                    # Formats read the shape that their platform documents; any other shape ends here.
                    raise BadRow(f"the row looks like {format.NAME} but is malformed ({error})") from None
        if depth > 3 or self._is_row(record):
            return [record]
        if isinstance(account := record.get("account"), dict) and "accountId" in account:
            self.account |= account  # a Twitter archive names its author once, in a file of its own
            return []
        return [row for inner in unwrap(record, self._is_row) for row in self.flatten(inner, depth + 1)] or [record]

    def _is_row(self, record: Record) -> bool:
        at = self.columns(record)
        if at.text is None or isinstance(record[at.text], dict | list):
            return False
        return at.text != "message" or at.id is not None or not is_reply(record)

    def columns(self, row: Record) -> Columns:
        keys = tuple(row)
        if (found := self.shapes.get(keys)) is None:
            if len(keys) > limits.COLUMNS:
                raise BadRow(f"the row has more than {limits.COLUMNS:,} columns")
            if len(self.shapes) > 5000:
                self.shapes.popitem()
            found = self.shapes[keys] = columns.find(keys, self.named)
        return found

    def other_columns(self) -> list[str]:
        """The keys that the posts' `extra` may hold."""
        shapes = [shape for shape in self.shapes.values() if shape.text is not None]
        names = [name for shape in shapes for name in shape.others]
        return list(dict.fromkeys([*names, *self._unread_dates]))

    def _try(self, row: Record) -> Post | BadRow:
        try:
            return self._post(row)
        except BadRow as error:
            return BadRow(str(error), _spell(row))

    def _post(self, row: Record) -> Post:
        at = self.columns(row)
        if at.text is None:
            raise BadRow(columns.no_column("text", self.named.get("text"), list(row)))
        get: Callable[[Any], Any] = row.get
        extra = {key: value for key in at.others if (value := row[key]) is not None and value != ""}
        platform = _PLATFORMS.get(str(row[at.platform]).lower()) if at.platform else None
        text = _text(row[at.text] if row[at.text] not in (None, "") else get(at.short_text), platform)
        post = Post("", text, values.text_hash(text), "", platform=platform)
        post.lang = values.language(get(at.lang), text)
        post.is_retweet = text.startswith("RT @") or values.is_yes(get(at.retweet))
        self._set_author(post, get(at.author), get(at.author_id))
        if at.date and (written := row[at.date]) not in (None, ""):
            try:
                post.created_at = dates.parse(written, self.day_first)
            except ValueError:
                extra[f"{at.date}_as_written"] = written
                self._unread_dates.add(f"{at.date}_as_written")
                self.doubts[f"have a date that cannot be read; it is kept in {at.date}_as_written"] += 1
        if at.label and (labels := values.labels(row[at.label])) is not None:
            post.labels = [self._spellings.setdefault(label.casefold(), label) for label in labels]
        if isinstance(accounts := get(at.accounts), list):
            post.accounts = values.storable(" ".join(str(account) for account in accounts if account)) or None
        post.extra = _json(extra) if extra else None
        self._set_id(post, values.identifier((row["id_str"] or get("id")) if at.id == "id_str" else get(at.id)))
        return post

    def _set_author(self, post: Post, author: Any, author_id: Any) -> None:
        if isinstance(author, dict):
            author_id = author_id or author.get("id_str") or author.get("id")
            author = next(
                (author[key] for key in ("username", "userName", "screen_name", "handle", "name") if key in author),
                None,
            )
        if author is None and self.account:
            author, author_id = self.account.get("username"), self.account["accountId"]
        post.author, post.author_id = values.short(author), values.identifier(author_id)

    def _set_id(self, post: Post, source_id: str | None) -> None:
        if source_id and not values.is_rounded(source_id):
            post.id = post.source_id = source_id
            return
        # The id is made from the content, so that it is the same in every import and in any order of rows.
        content = values.digest(f"{post.text_hash} {post.author} {post.created_at}")
        post.id = f"p{content + (1 << 63):016x}"
        if not (post.author and post.created_at and "T00:00:00" not in post.created_at):
            self._without_id[content] += 1  # equal rows are separate posts unless author and time say otherwise
            if self._without_id[content] > 1:
                post.id += f"-{self._without_id[content]}"
        post.source_id = source_id or post.id
        if source_id:
            self.doubts["have an id that a spreadsheet rounded (like 1.2E+18) and were given a new one"] += 1


def _text(value: Any, platform: str | None) -> str:
    if isinstance(value, dict | list | bytes):
        raise BadRow("the text is not text but a list, an object or bytes")
    text = "" if value is None or value != value else str(value)
    if len(text) > limits.TEXT_CHARACTERS:
        raise BadRow(f"the text is longer than {limits.TEXT_CHARACTERS:,} characters")
    verbatim = isinstance(value, Verbatim) or platform in ("bluesky", "mastodon")
    text = values.storable(text if verbatim else values.unescape(text))
    if not text or text.isspace():
        raise BadRow("the text is empty")
    return text


def _json(extra: Record) -> str:
    with suppress(orjson.JSONEncodeError):
        if b"\\u0000" not in (encoded := orjson.dumps(extra, default=str)):  # Postgres cannot look inside such JSON
            return encoded.decode()
    return orjson.dumps(_mended(extra, 0), default=str).decode()


def _mended(value: Any, depth: int) -> Any:
    if depth > limits.JSON_DEPTH:
        raise BadRow(TOO_DEEP)
    if isinstance(value, dict):
        return {values.storable(str(key)): _mended(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list):
        return [_mended(inner, depth + 1) for inner in value]
    if isinstance(value, str) or (isinstance(value, int) and abs(value) >= 1 << 63):
        return values.storable(str(value))
    return value


def _spell(record: Record) -> str:
    try:
        return orjson.dumps(record, default=str).decode()
    except orjson.JSONEncodeError:
        return " ".join(str(value) for value in record.values() if not isinstance(value, dict | list))
