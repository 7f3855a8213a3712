"""JSON Lines, JSON arrays of any size, and JSON documents."""

import json
import re
from collections.abc import Iterator
from typing import Any

import orjson

from sterling.core.errors import Invalid
from sterling_ingest import limits
from sterling_ingest.files.tables import Line
from sterling_ingest.files.text import Text
from sterling_ingest.items import BadRow, WrongFile

TOO_DEEP = f"the JSON is nested more than {limits.JSON_DEPTH} levels deep"

# What may stand around values: the assignment that opens a Twitter archive, comment lines, Markdown fences.
_PADDING = re.compile(r"(?:[\s,;\ufeff]+|window\.YTD\.\w+\.part\d+ *=|(?://|#|```)[^\n]*\n|```)*+")
_OPENING = re.compile(r"""\{\s*["'}]|\[\s*(?:[{\["]|\]\s*$|//)""")
_OBJECT_LINE = re.compile(r'^\{ *".*\},?[ \t]*$', re.MULTILINE)
_DECODER = json.JSONDecoder(strict=False)


def _start(text: str, position: int = 0) -> int:
    return match.end() if (match := _PADDING.match(text, position)) else position


def is_json(head: str) -> bool:
    if _OPENING.match(head, _start(head)):
        return True
    lines = head.split("\n", 10)[:10]  # JSON Lines may begin with a line that is cut off or is not JSON
    return 2 * sum(bool(_OBJECT_LINE.match(line)) for line in lines) >= max(1, sum(map(bool, lines)))


def read(text: Text) -> Iterator[Line]:
    body = text.head[_start(text.head) :]
    first, _, rest = body.partition("\n")
    spans_lines = bool(rest) and not _OBJECT_LINE.search(body)
    if first.startswith("[") or (first.startswith("{") and (spans_lines or first.rstrip().endswith("["))):
        return _values(text)
    return _lines(text)


def _lines(text: Text) -> Iterator[Line]:
    for number, line in text.lines():
        if not isinstance(line, str):
            yield number, line
            continue
        if line == "\n":
            continue
        try:
            yield number, _record(orjson.loads(line))
        except orjson.JSONDecodeError:
            yield from ((number, record) for record in _lenient(line))


def _lenient(line: str) -> Iterator[Any]:
    """Read what strict JSON forbids but programs write: NaN, half an emoji, two values on one line."""
    position = 0
    while (position := _start(line, position)) < len(line):
        try:
            value, position = _DECODER.raw_decode(line, position)
        except (ValueError, RecursionError) as error:
            yield BadRow(_explain(error), line)
            return
        yield _record(value)


def _values(text: Text) -> Iterator[Line]:
    """Yield top-level values, and the items of top-level arrays one by one, through a sliding window."""
    window, position, number, in_array = "", 0, 1, False
    ended = False
    while True:
        if not ended and len(window) - position < limits.LINE_CHARACTERS:
            more = text.stream.read(room := limits.LINE_CHARACTERS + limits.MB - (len(window) - position))
            window, position, ended = window[position:] + more, 0, len(more) < room
        start = _start(window, position)
        number += window.count("\n", position, start)
        position = start
        if start == len(window):
            if not ended:
                continue
            if in_array:
                raise Invalid(f"{text.source.name} is cut short: its JSON array is never closed.")
            return
        if window[start] == ("]" if in_array else "["):
            in_array, position = not in_array, start + 1
            continue
        try:
            value, position = _DECODER.raw_decode(window, start)
        except (ValueError, RecursionError) as error:
            at = getattr(error, "pos", start)
            if not ended and (at > len(window) - 100 or "Unterminated" in str(error)):
                raise WrongFile(
                    f"one JSON value is longer than {limits.LINE_CHARACTERS:,} characters; "
                    "save the rows as JSON Lines or as one array"
                ) from None
            line = number + window.count("\n", start, at)
            if (position := _next_item(window, start)) < 0:
                raise Invalid(f"{text.source.name}, line {line}: {_explain(error)}.") from None
            yield line, BadRow(_explain(error), window[start:position])
        else:
            yield number, _record(value)
        number += window.count("\n", start, position)


def _next_item(window: str, start: int) -> int:
    """Where the object after a broken one begins, or its array ends. Only the layout can tell; without one, -1."""
    indent = window[window.rfind("\n", 0, start) + 1 : start]
    if indent.strip() or window[start] != "{":
        return -1
    found = re.compile(rf"\n(?:{indent}\{{|\])").search(window, start)
    return found.start() if found else -1


def _record(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        return {"text": value}
    return BadRow(f"expected a JSON object, found {'an array' if isinstance(value, list) else repr(value)}")


def _explain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"invalid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return TOO_DEEP if isinstance(error, RecursionError) else "invalid JSON (a number is too long)"
