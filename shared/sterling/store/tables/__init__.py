"""The schema. Importing this package puts every table in `metadata`."""

from sterling.store.tables import answers, audits, campaigns, jobs, people, pools
from sterling.store.tables.base import metadata

__all__ = ["answers", "audits", "campaigns", "jobs", "metadata", "people", "pools"]
