"""Bluesky's Jetstream: every public post, of which those that mention a politician are kept."""

import time
from urllib.parse import urlencode

import orjson
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from sterling.core.errors import Invalid, Unavailable
from sterling_ingest import limits
from sterling_ingest.collectors.run import Run
from sterling_ingest.formats.bluesky import POSTS
from sterling_ingest.formats.shared import dig
from sterling_ingest.items import Deletion, Post, Record
from sterling_ingest.rows import Rows

_REWIND_MICROSECONDS = 5_000_000  # events can arrive slightly out of order; what comes twice is stored once
_REPLAY_SECONDS = 36 * 3600
_SAVE_SECONDS = 1.0


def collect(run: Run) -> None:
    url, position = run.settings["url"], run.cursor.get("position")
    version_2 = "subscribeEvents" in url
    query: dict[str, object] = {"collections" if version_2 else "wantedCollections": POSTS}
    if position:
        query["cursor"] = position if version_2 else position - _REWIND_MICROSECONDS
        if not version_2 and position / 1e6 < time.time() - _REPLAY_SECONDS:
            _note_gap(run)
    try:
        with connect(
            f"{url}?{urlencode(query)}", open_timeout=run.settings["timeout"], close_timeout=1, max_size=limits.MB
        ) as socket:
            while True:
                _read_a_while(run, socket)
    except InvalidStatus as error:
        status = error.response.status_code
        if status == 400 and b"CursorTooOld" in (error.response.body or b""):
            run.cursor["position"] = None
            _note_gap(run)
        elif 400 <= status < 500 and status != 429:
            raise Invalid(f"Jetstream answered {status}. Check the address.") from None
        raise Unavailable(f"Jetstream answered {status}.") from None
    except (WebSocketException, OSError) as error:
        raise Unavailable(f"The connection to Jetstream failed ({type(error).__name__}).") from None


def _note_gap(run: Run) -> None:
    run.cursor["gap"] = "The collector was away for longer than Jetstream replays, so posts are missing."
    run.update(cursor=run.cursor)


def _read_a_while(run: Run, socket: ClientConnection) -> None:
    """Read for a second from the first event on, then save. What was read is saved even if the stream breaks."""
    events: list[Record] = []
    deadline = time.monotonic() + run.settings["timeout"]
    try:
        while (left := deadline - time.monotonic()) > 0:
            run.wait(0)
            try:
                event = orjson.loads(socket.recv(timeout=min(left, 0.5)))
            except (TimeoutError, orjson.JSONDecodeError):
                continue
            if isinstance(event, dict) and event.get("$type") == "error":
                raise Unavailable("Jetstream ended the stream with an error.")
            if isinstance(event, dict):
                deadline = deadline if events else time.monotonic() + _SAVE_SECONDS
                events.append(event)
    finally:
        if events:
            _save(run, events)
    if not events:
        raise Unavailable(f"Jetstream sent nothing for {run.settings['timeout']:g} s.")


def _save(run: Run, events: list[Record]) -> None:
    rows, matcher, settings = Rows(), run.roster().matcher, run.settings

    def wanted(post: Post) -> bool:
        mentions = matcher.find(post.text, post.created_at, post.platform, post.accounts)
        return settings["lang"] in (None, post.lang) and any(each.method in settings["methods"] for each in mentions)

    for event in events:  # a post may state several languages, and is stored with the first
        if isinstance(langs := dig(event.get("commit") or event.get("payload"), "record", "langs"), list):
            langs.sort(key=lambda code: str(code).partition("-")[0] != settings["lang"])
    items = (item for event in events for item in rows.convert(event))
    kept = [item for item in items if isinstance(item, Deletion) or (isinstance(item, Post) and wanted(item))]
    marks = (event.get("time_us") or (event.get("payload") or {}).get("seq") for event in events)
    run.cursor["position"] = max([run.cursor.get("position") or 0, *(mark for mark in marks if isinstance(mark, int))])
    run.save(kept, rows.other_columns())
