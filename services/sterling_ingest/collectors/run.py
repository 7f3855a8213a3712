"""What a collector is given: its settings and position, a way to save, and a way to wait."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import httpx
from sqlalchemy import Connection

from sterling.core.errors import Invalid, Unavailable
from sterling.store import collectors, pools
from sterling.store.db import Database, Row
from sterling.worker import ClaimLost
from sterling_ingest import erasing, limits
from sterling_ingest.items import Deletion, Post, Record
from sterling_ingest.rows import Rows
from sterling_ingest.storing import Appender, Mentions


class Finished(Exception):
    """The collector has done what it was allowed to. The message says what."""


class Run:
    def __init__(self, db: Database, row: Row, stopping: threading.Event) -> None:
        self.db, self.row, self.stopping = db, row, stopping
        self.settings: dict[str, Any] = row.settings
        self.cursor: dict[str, Any] = row.cursor
        self.spent: float = row.spent
        self.has_saved = False
        self._mentions: Mentions | None = None

    @contextmanager
    def write(self, **values: Any) -> Iterator[Connection]:
        """A transaction that only the collector's present holder can begin."""
        with self.db.write() as conn:
            if not collectors.update_held(conn, self.row, **values):
                raise ClaimLost
            yield conn

    def update(self, **values: Any) -> None:
        with self.write(**values):
            pass

    def wait(self, seconds: float, why: str | None = None) -> None:
        if why:
            self.update(message=why)
        if self.stopping.wait(max(0.0, seconds)):
            raise ClaimLost

    def charge(self, dollars: float) -> None:
        self.update(spent=round(self.spent + dollars, 6))
        self.spent = round(self.spent + dollars, 6)

    def roster(self) -> Mentions:
        with self.db.read() as conn:
            return self._roster(conn, pools.get(conn, self.row.pool_id))

    def _roster(self, conn: Connection, pool: Row) -> Mentions:
        if self._mentions is None or self._mentions.roster_id != pool.roster_id:
            self._mentions = Mentions(conn, pool.roster_id)
        return self._mentions

    def save(self, items: Sequence[Post | Deletion], columns: Iterable[str] = ()) -> None:
        """Store posts, carry out deletions, and only then keep the cursor, so that a crash repeats and never skips."""
        posts = [item for item in items if isinstance(item, Post)]
        while posts and not self._append(posts, columns):
            self.wait(0.5, "Waiting for an import into the pool to finish.")
        erased = 0
        if deletions := [item for item in items if isinstance(item, Deletion)]:
            with self.db.read() as conn:
                pool = pools.get(conn, self.row.pool_id)
            erased = erasing.erase(self.db, self.write, pool, deletions, remember=False)
        self.update(cursor=self.cursor, message=None, add={"erased": erased})
        self.has_saved = True

    def _append(self, posts: list[Post], columns: Iterable[str]) -> bool:
        with self.write() as conn:
            pool = pools.get(conn, self.row.pool_id, lock=True)
            # An import's unseen rows lie where these would go. One that was cancelled leaves them behind.
            if pools.being_written(conn, pool.id) or pools.discard_some(conn, pool.id):
                return False
            held = pools.holders(conn, pool.id, [post.id for post in posts])  # an edited post is not a new one
            appender = Appender(pool, self._roster(conn, pool))
            appender.prepare(conn, [post for post in posts if post.id not in held]).write(conn)
            if stored := appender.tally["stored"]:
                counts = pools.count(conn, pool.roster_id, range(pool.last_key + 1, appender.last_key + 1))
                pools.publish(conn, pool.id, counts, columns, last_key=appender.last_key)
                collectors.update_held(conn, self.row, add={"stored": stored}, last_post_at=time.time())
        return True

    def save_records(self, records: Iterable[Record]) -> None:
        rows = Rows()
        items = [item for record in records for item in rows.convert(record) if isinstance(item, Post | Deletion)]
        self.save(items, rows.other_columns())

    def http(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self.row.token}"} if self.row.token else {}
        url = self.settings["url"]
        return httpx.Client(base_url=url, headers=headers, timeout=self.settings["timeout"])

    def wait_for_reset(self, reply: httpx.Response, reset: str | None) -> None:
        """Sit out a rate limit. `reset` is in seconds since the epoch (X) or ISO 8601 (Mastodon)."""
        try:
            moment = float(reset) if reset and reset.isdigit() else datetime.fromisoformat(reset or "").timestamp()
        except ValueError:
            moment = time.time() + 60
        seconds = min(max(moment - time.time(), 0) + 1, 3600)
        self.wait(seconds, f"{reply.url.host} limits the rate; going on in {seconds:.0f} s.")


def body(reply: httpx.Response, shape: type) -> Any:
    """A successful reply's JSON. A server's fault is worth another try; a refusal is not."""
    if reply.is_client_error or reply.is_redirect:
        hint = " Check the token." if reply.status_code in (401, 403) else ""
        raise Invalid(f"{reply.url.host} answered {reply.status_code}: {detail(reply)}.{hint}")
    try:
        content = reply.json() if reply.is_success and len(reply.content) < limits.LINE_CHARACTERS else None
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, shape):
        raise Unavailable(f"{reply.url.host} answered {reply.status_code} without the expected JSON.")
    return content


def detail(reply: httpx.Response) -> str:
    """What a server says is wrong, with the token taken out in case it repeats it."""
    token = reply.request.headers.get("Authorization", "").removeprefix("Bearer ")
    try:
        error = reply.json()
        text = " ".join(
            [error.get("detail") or error.get("error") or "", *(e["message"] for e in error.get("errors", ()))]
        )
    except (ValueError, AttributeError, KeyError, TypeError):
        text = ""
    text = text.replace(token, "[token]") if token else text
    return "".join(filter(str.isprintable, text))[:300].strip(" .") or reply.reason_phrase
