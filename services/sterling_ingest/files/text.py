"""A source as text."""

import codecs
import io
from collections.abc import Iterator
from typing import Any

import chardet

from sterling.core.errors import Invalid
from sterling_ingest import limits
from sterling_ingest.files.sources import Source
from sterling_ingest.items import BadRow

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WINDOWS = [f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))]
_EXPECTED = [*_UNICODE, *_WINDOWS, "mac-roman", "gb18030", "big5hkscs"]
_WIDER: dict[Any, str] = {None: "utf-8", "ascii": "utf-8"}  # only the start of a file is examined


class Text:
    """Decodes a source. Bytes that do not fit the encoding become surrogates, so that only their row is lost."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self.source = source
        # In JSON, or amid accents in UTF-8, a damaged byte costs its row and is no reason to try a code page.
        rest = source.head.decode(errors="replace").translate(dict.fromkeys(range(128)))
        unicode = (
            source.head.startswith((b"{", b"[{")) or ".json" in source.name or rest.count("\ufffd") < len(rest) / 4
        )
        candidates = _UNICODE if unicode else _EXPECTED
        found = encoding or chardet.detect(
            source.head, max_bytes=len(source.head) + 1, include_encodings=candidates, no_match_encoding="utf-8"
        ).get("encoding")
        self.is_binary = found is None
        try:
            self.stream = io.TextIOWrapper(source.stream, _WIDER.get(found, found or ""), errors="surrogateescape")
        except LookupError:
            raise Invalid(f"{found} is not a known encoding. Try utf-8, utf-16 or cp1252.") from None
        if not encoding and not codecs.lookup(self.stream.encoding).name.startswith("utf"):
            source.notes.append(f"read as {found}; if accents look wrong, name the encoding with --encoding")
        self.head = self.stream.read(limits.MB).removeprefix("\ufeff")
        self.stream.seek(0)

    def lines(self) -> Iterator[tuple[int, str | BadRow]]:
        """Yield each line with its number, or a bad row for a line past the limit."""
        read, limit, number = self.stream.readline, limits.LINE_CHARACTERS, 0
        while line := read(limit):
            number += 1
            if len(line) < limit:
                yield number, line.removeprefix("\ufeff")  # files joined end to end have a mark at each seam
                continue
            yield number, BadRow(f"the line is longer than {limit:,} characters", line[:200])
            while line and not line.endswith("\n"):
                line = read(limit)
