"""The exports of platforms and tools.

A format is a module with `recognises(record)` and `rows(record)`. It turns one of its records into flat rows with the
usual column names (see `columns.USUAL`) and deletions. To add one, write the module and list it in `FORMATS`.
Records that no format recognises, as those of doccano and 4CAT's CSV, are rows already.
"""

from collections.abc import Iterator
from typing import Protocol

from sterling_ingest.formats import (
    bluesky,
    compliance,
    label_studio,
    mastodon,
    prodigy,
    sterling_export,
    twarc_csv,
    twitter_v1,
    twitter_v2,
    zeeschuimer,
)
from sterling_ingest.items import Deletion, Record


class Format(Protocol):
    NAME: str

    def recognises(self, record: Record) -> bool: ...

    def rows(self, record: Record) -> Iterator[Record | Deletion]: ...


FORMATS: tuple[Format, ...] = (
    compliance,
    sterling_export,
    label_studio,
    prodigy,
    zeeschuimer,
    twarc_csv,
    twitter_v1,
    twitter_v2,
    bluesky,
    mastodon,
)
