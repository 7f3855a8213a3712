"""Limits on what is read. Each is far above real use; docs/formats.md lists them."""

MB = 1 << 20

LINE_CHARACTERS = 16 * MB  # one line, or one JSON value that spans lines
TEXT_CHARACTERS = 100_000
ID_CHARACTERS = 500
JSON_DEPTH = 250
COLUMNS = 2_000
SHEET_CELLS = 20_000_000  # a sheet is held in memory whole
SHEET_BYTES = 1024 * MB
ROSTER_ROWS = 100_000

ARCHIVE_DEPTH = 3
EXPANSION = 500  # an archive may expand to this many times the part of it that has been read...
EXPANDED_FLOOR = 5 * MB  # ...or to this, if it is tiny...
EXPANDED_CEILING = 200_000 * MB  # ...and never past this
