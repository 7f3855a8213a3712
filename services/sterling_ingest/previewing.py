"""The preview job, behind the import page and `POST /previews`."""

from collections import Counter
from dataclasses import asdict
from itertools import chain, islice
from typing import Any

from sterling.core.options import METHODS
from sterling.core.reading import Reading
from sterling.store import pools, uploads
from sterling.worker import Job
from sterling_ingest.inspecting import as_stored
from sterling_ingest.items import SetAside
from sterling_ingest.reading import Reader
from sterling_ingest.roster.matching import Matcher
from sterling_ingest.roster.reading import read_roster
from sterling_ingest.storing import Mentions

PREVIEW_ROWS = 2000
_SHOWN = 10


def preview(job: Job) -> dict[str, Any]:
    """Read the start of an upload: its columns, its first posts, its roster and their mentions."""
    upload, options = uploads.load(job.artifacts, job.payload["upload"]), Reading(**job.payload["options"])
    roster = read_roster(upload.roster[1], upload.roster[0], options.date_order) if upload.roster else None
    with job.db.read() as conn:
        present = pools.get(conn, job.payload["pool_id"]).roster_id if job.payload["pool_id"] else None
        matcher = Matcher(roster.politicians) if roster else Mentions(conn, present).matcher
    readers = [Reader(path, options, name) for name, path in upload.files]
    share = PREVIEW_ROWS // max(1, len(readers)) + 1
    rows = list(as_stored(chain.from_iterable(islice(reader, share) for reader in readers), matcher))
    posts = [row for row in rows if isinstance(row, dict)]
    methods = Counter(
        method for post in posts for method in {each["method"] for each in post["mentions"] if each["politician"]}
    )
    return {
        "files": [reader.summary() for reader in readers],
        "sampled": len(posts),
        "posts": posts[:_SHOWN],
        "mentioning": [post for post in posts if post["mentions"]][:_SHOWN],
        "mentions": {method: methods[method] for method in METHODS},
        "labels": dict(Counter(label for post in posts for label in post["labels"] or ()).most_common(200)),
        "languages": dict(Counter(post["lang"] for post in posts if post["lang"]).most_common(5)),
        "problems": [asdict(row) for row in rows if isinstance(row, SetAside)][:_SHOWN],
        "roster": roster and {"politicians": len(roster.politicians), "doubts": roster.doubts[:1000]},
    }
