"""Export formats. Each is a module with a MEDIA_TYPE and `write(table)`, which yields the file's bytes."""

from importlib import import_module

FORMATS = {name: import_module(f"{__name__}.{name}") for name in ("jsonl", "csv", "parquet", "xlsx")}
