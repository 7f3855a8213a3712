"""A Mastodon server's hashtag timelines."""

import time
from typing import Any
from urllib.parse import quote

import httpx

from sterling.core.errors import Invalid
from sterling.core.roster import words
from sterling_ingest.collectors.run import Run, body
from sterling_ingest.items import Deletion

_PAGE = 40
_WATCHED = 400  # the latest statuses are looked up again, since a timeline does not announce deletions
_LOOKUP = 20  # the most that a server takes at once


def collect(run: Run) -> None:
    with run.http() as http:
        while True:
            named = ("".join(words(person.last_name)) for person in run.roster().politicians)
            if not (tags := [tag.lstrip("#") for tag in run.settings["tags"]] or sorted(set(filter(None, named)))):
                raise Invalid("The roster has no names to make hashtags of. Start the collector with --tag.")
            for tag in tags:
                while _next_page(run, http, tag):
                    continue
            if time.time() > run.cursor.get("checked", 0) + 10 * run.settings["interval"]:
                _follow_deletions(run, http)
            run.wait(run.settings["interval"])


def _next_page(run: Run, http: httpx.Client, tag: str) -> bool:
    """`min_id` gives the statuses just after the last one seen; `since_id` would jump to the newest and leave a gap."""
    seen = run.cursor.setdefault("tags", {})
    after = {"min_id": seen[tag]} if tag in seen else {}
    statuses = body(_get(run, http, f"/api/v1/timelines/tag/{quote(tag, safe='')}", {"limit": _PAGE, **after}), list)
    statuses = [each for each in statuses if isinstance(each, dict) and isinstance(each.get("id"), str)]
    # Ids are text that sorts by length first. After an empty first page, everything that comes is new.
    before, seen[tag] = (
        seen.get(tag),
        max([seen.get(tag, "0"), *(each["id"] for each in statuses)], key=lambda id: (len(id), id)),
    )
    watched = run.cursor.get("watched", {}) | {each["id"]: each.get("uri") for each in statuses}
    run.cursor["watched"] = dict(list(watched.items())[-_WATCHED:])
    run.save_records(each for each in statuses if each.get("visibility") not in ("private", "direct"))
    return bool(statuses) and seen[tag] != before


def _follow_deletions(run: Run, http: httpx.Client) -> None:
    watched = run.cursor.get("watched", {})
    ids = list(watched)
    for start in range(0, len(ids), _LOOKUP):
        reply = _get(run, http, "/api/v1/statuses", {"id[]": ids[start : start + _LOOKUP]})
        if reply.is_client_error:  # older servers lack this call
            break
        present = {status["id"] for status in body(reply, list)}
        run.save([Deletion(post=watched.pop(each)) for each in ids[start : start + _LOOKUP] if each not in present])
    run.cursor["checked"] = time.time()


def _get(run: Run, http: httpx.Client, path: str, parameters: dict[str, Any]) -> httpx.Response:
    while True:
        run.wait(0)
        reply = http.get(path, params=parameters)
        if reply.status_code == 429 or reply.headers.get("X-RateLimit-Remaining") == "0":
            run.wait_for_reset(reply, reply.headers.get("X-RateLimit-Reset"))
        if reply.status_code != 429:
            return reply
