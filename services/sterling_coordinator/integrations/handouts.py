"""Posts that go out as a file, to be labelled in another tool, and the answers that come back."""

import time
from collections.abc import Sequence
from typing import Any

import orjson

from sterling.core.errors import Conflict, Invalid, Unavailable
from sterling.store import campaigns, handouts, jobs, selection, uploads
from sterling.store.db import Row
from sterling_coordinator.campaigns.advance import changing
from sterling_coordinator.context import Context
from sterling_coordinator.integrations import label_studio
from sterling_coordinator.jobs import wait_for
from sterling_coordinator.labelling import answering, assigning
from sterling_coordinator.pools import imports
from sterling_coordinator.results.export import File
from sterling_coordinator.results.formats import FORMATS
from sterling_coordinator.results.table import Table

Json = dict[str, Any]
KINDS = ("xlsx", "csv", "label-studio")
PICKING_SECONDS = 30
READING_SECONDS = 120


def hand_out(ctx: Context, name: str, user: Row, count: int, days: float, format: str) -> File:
    """The next posts, in the order in which they were picked, reserved for so many days."""
    items: list[Json] = []
    deadline = time.monotonic() + PICKING_SECONDS
    while True:  # the queue holds about a hundred posts, and is filled again within seconds
        new = assigning.assign(ctx, name, user, count - len(items))["items"]
        items += new
        with changing(ctx, name) as (conn, campaign):
            handouts.reserve(conn, campaign, user.id, [item["post_id"] for item in new], days)
            more = campaign.state == "labelling" and not campaign.piloting and assigning.room(conn, campaign)
        if len(items) == count or not more or time.monotonic() > deadline:
            break
        time.sleep(0.2)
    if not items:
        raise Conflict(f"The campaign has no post to hand out just now: it is {campaign.state}.")
    notes = [f"{len(items)} posts are reserved for {days:g} days."]
    if format == "label-studio":
        tasks = orjson.dumps(label_studio.tasks(ctx, campaign, items), option=orjson.OPT_INDENT_2)
        return File(f"{name}-tasks.json", "application/json", iter([tasks]), notes)
    choices = ("one or more, joined by |, of: " if campaign.options.multi_label else "") + ", ".join(
        campaign.label_names
    )
    columns = [[item["post_id"] for item in items], [item["text"] for item in items], [None] * len(items)]
    table = Table(dict.fromkeys(("id", "text", "label", "choices"), "text"), [[*columns, [choices] * len(items)]])
    return File(f"{name}-round.{format}", FORMATS[format].MEDIA_TYPE, FORMATS[format].write(table), notes)


def take_back(ctx: Context, name: str, user: Row, file: uploads.Incoming) -> Json:
    """Store the answers in a filled-in handout, all or none. Rows without a label stay reserved."""
    with ctx.db.read() as conn:
        campaigns.get(conn, name)
    started = imports.import_labelled(ctx, file, {})
    with ctx.db.read() as conn:
        job = jobs.get(conn, started["id"])
    if (account := wait_for(ctx, job, READING_SECONDS)) is None:
        raise Unavailable("The ingest service did not read the file in time. Is it running?")
    with ctx.db.write() as conn:
        rows = [(p.source_id or p.post_id, p.text, p.labels) for p in selection.labelled_posts(conn, started["pool"])]
        handouts.drop_file(conn, selection.pool_named(conn, started["pool"]).id)
    if account["set_aside"] or not rows:
        problem = account["problems"][0] if account["set_aside"] else None
        raise Invalid(f"Line {problem['line']}: {problem['reason']}" if problem else "No row of the file has a label.")
    return answer(ctx, name, user, rows) | {"unlabelled": account["stored"] - len(rows)}


def answer(ctx: Context, name: str, user: Row, rows: Sequence[tuple[str | None, str, list[str]]]) -> Json:
    """Store each (id, text, labels). Text is matched first, since a spreadsheet may have rounded or replaced the id."""

    def wording(text: str) -> str:
        return " ".join(text.lstrip("'").split())

    with ctx.db.read() as conn:
        campaign = campaigns.get(conn, name)
        handed = {post.post_id: wording(post.text) for post in handouts.handed(conn, campaign)}
    by_text, annotations = {text: post_id for post_id, text in handed.items()}, []
    for given_id, text, labels in rows:
        post_id = given_id if handed.get(given_id) == wording(text) else by_text.get(wording(text))
        if post_id is None:
            raise Invalid(f"Post {given_id} is not one that this campaign handed out, or its text was changed.")
        try:
            campaign.ids_of(labels)
        except Invalid as error:
            raise Invalid(f"Post {post_id}: {error}") from None
        annotations.append({"post_id": post_id, "labels": labels})
    return answering.annotate(ctx, name, user, annotations)
