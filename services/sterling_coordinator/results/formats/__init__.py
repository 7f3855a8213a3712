"""Export formats. Each is a module with a MEDIA_TYPE and `write(table)`, which yields the file's bytes."""

from sterling_coordinator.results.formats import csv, jsonl, parquet, xlsx

FORMATS = {"jsonl": jsonl, "csv": csv, "parquet": parquet, "xlsx": xlsx}
