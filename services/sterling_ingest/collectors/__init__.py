"""Live collectors. Each is a function of a `Run` that goes on until it is stopped, saving posts with its position."""

from collections.abc import Callable

from sterling_ingest.collectors import bluesky, mastodon, x_deletions, x_search
from sterling_ingest.collectors.run import Run

KINDS: dict[str, Callable[[Run], None]] = {
    "x": x_search.collect,
    "x-deletions": x_deletions.collect,
    "bluesky": bluesky.collect,
    "mastodon": mastodon.collect,
}
