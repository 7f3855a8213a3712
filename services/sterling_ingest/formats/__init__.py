"""The exports of platforms and tools.

A format is a module with a `NAME`, `recognises(record)` and `rows(record)`. It turns one of its records into flat
rows with the usual column names (see `columns.USUAL`) and deletions. The first that recognises a record takes it.
Records that no format recognises, as those of doccano and 4CAT's CSV, are rows already.
"""

from importlib import import_module

_NAMES = "compliance sterling_export label_studio prodigy zeeschuimer twarc_csv twitter_v1 twitter_v2 bluesky mastodon"
FORMATS = [import_module(f"{__name__}.{name}") for name in _NAMES.split()]
