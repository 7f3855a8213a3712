"""Posts that go out as a file, to be labelled in another tool, and the answers that come back."""

import codecs
import html
import re
import time
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from sterling.core import Json
from sterling.core.campaign import fold
from sterling.core.errors import Conflict, Invalid, Unavailable
from sterling.core.reading import GUIDED
from sterling.store import answers, campaigns, handouts, jobs, queue, selection, uploads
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

KINDS = ("xlsx", "csv", "label-studio")
NONE = "none"  # in a cell: none of the labels applies. An empty cell is no answer.
PICKING_SECONDS = 5  # without a new post for this long, the file goes out with those that it has
READING_SECONDS = 120


class Returned(NamedTuple):
    id: str
    text: str
    labels: list[str]
    data: Json  # the row's other columns


def hand_out(ctx: Context, name: str, user: Row, count: int, days: float, format: str) -> File:
    """The next posts, in the order in which they were picked, reserved for so many days."""
    items: list[Json] = []
    deadline = time.monotonic() + PICKING_SECONDS
    while True:  # the queue holds about a hundred posts, and is filled again within seconds
        new = assigning.assign(ctx, name, user, count - len(items))["items"]
        items += new
        deadline = time.monotonic() + PICKING_SECONDS if new else deadline
        with changing(ctx, name) as (conn, campaign):
            handouts.reserve(conn, campaign, user.id, [item["post_id"] for item in new], days)
            more = campaign.state == "labelling" and not campaign.piloting and assigning.room(conn, campaign)
        if len(items) == count or not more or time.monotonic() > deadline:
            break
        time.sleep(0.2)
    if not items:
        with ctx.db.read() as conn:
            reserved = queue.spend(conn, campaign).reserved
        if campaign.paused or not (reserved or campaign.piloting):
            reason = f"it is {campaign.state}"
        else:
            reason = f"{reserved} are with annotators or in earlier files" if reserved else "its pilot is under way"
        raise Conflict(f"The campaign has no post to hand out just now: {reason}.")
    notes = [f"{len(items)} posts are reserved for {days:g} days."]
    if format == "label-studio":
        tasks = orjson.dumps(label_studio.tasks(ctx, campaign, items), option=orjson.OPT_INDENT_2)
        return File(f"{name}-tasks.json", "application/json", iter([tasks]), notes)
    choices = ", ".join(campaign.label_names)
    if campaign.options.multi_label:
        choices = f"{NONE}, or one or more, joined by |, of: {choices}"
    columns = [[item["post_id"] for item in items], [item["text"] for item in items], [None] * len(items)]
    table = Table(dict.fromkeys(("id", "text", "label", "choices"), "text"), [[*columns, [choices] * len(items)]])
    mark = [codecs.BOM_UTF8] * (format == "csv")  # without it, Excel takes the file for a code page
    try:
        chunks = [*mark, *FORMATS[format].write(table)]
    except Invalid:
        with changing(ctx, name) as (conn, campaign):
            handouts.reserve(conn, campaign, user.id, columns[0], days=0)
        raise
    return File(f"{name}-round.{format}", FORMATS[format].MEDIA_TYPE, iter(chunks), notes)


def recall(ctx: Context, name: str) -> Json:
    with changing(ctx, name) as (conn, campaign):
        return {"recalled": handouts.recall(conn, campaign)}


def take_back(ctx: Context, name: str, user: Row, file: uploads.Incoming, replace: bool) -> Json:
    """Store the answers in a filled-in handout, all or none. Rows without a label stay reserved."""
    with ctx.db.read() as conn:
        campaigns.get(conn, name)
    started = imports.import_labelled(ctx, file, {})
    with ctx.db.read() as conn:
        job = jobs.get(conn, started["id"])
    if (account := wait_for(ctx, job, READING_SECONDS)) is None:
        raise Unavailable("The ingest service did not read the file in time. Is it running?")
    with ctx.db.write() as conn:
        posts = selection.labelled_posts(conn, started["pool"])
        rows = [Returned(p.source_id or p.post_id, p.text, p.labels, p.extra or {}) for p in posts]
        handouts.drop_file(conn, selection.pool_named(conn, started["pool"]).id)
    if account["set_aside"] or not rows:
        problem = account["problems"][0] if account["set_aside"] else None
        raise Invalid(f"Line {problem['line']}: {problem['reason']}" if problem else "No row of the file has a label.")
    unused = {"unlabelled": account["stored"] - len(rows), "erased": account["blocked"]}
    return answer(ctx, name, user, rows, replace=replace) | unused


def answer(ctx: Context, name: str, user: Row, rows: Sequence[Returned], *, replace: bool) -> Json:
    """Only with `replace` may an answer differ from the user's earlier one."""
    with ctx.db.read() as conn:
        campaign = campaigns.get(conn, name)
        post_ids = _recognised(handouts.handed(conn, campaign), rows)
        earlier = answering.find(conn, campaign, user, post_ids)
    given: dict[str, list[int]] = {}
    spare_word = campaign.options.multi_label and NONE not in map(fold, campaign.label_names)
    blind = {post_id for post_id, row in zip(post_ids, rows, strict=True) if GUIDED not in row.data}
    for post, row in zip(earlier, rows, strict=True):
        if GUIDED in row.data and post.post_id in blind:  # the audit asked for it again
            continue
        labels = [] if spare_word and [*map(fold, row.labels)] == [NONE] else row.labels
        try:
            ids = campaign.ids_of(labels)
        except Invalid as error:
            raise Invalid(f"Post {post.post_id}: {error}") from None
        if not replace and post.kind in answers.VOTES and campaign.resolve(post.labels) != ids:
            before = ", ".join(campaign.names_of(post.labels)) or NONE
            raise Conflict(f"Post {post.post_id} already has your answer {before!r}. To change answers, use `replace`.")
        if given.setdefault(post.post_id, ids) != ids:
            raise Invalid(f"Post {post.post_id} is in the file twice, with different labels. Keep one row.")
    annotations = [
        {"post_id": post_id, "labels": campaign.names_of(ids), "guided": post_id not in blind}
        for post_id, ids in given.items()
    ]
    return answering.annotate(ctx, name, user, annotations)


def _recognised(handed: Sequence[Row], rows: Sequence[Returned]) -> list[str]:
    """A spreadsheet may round an id, or lose a text's emoji and accents, so either one can identify the post."""

    def plain(text: str) -> str:
        return re.sub("[^0-9A-Za-z]", "", wording(text))

    def wording(text: str) -> str:
        """Reading the file may have undone one layer of HTML entities, so undo them all."""
        return " ".join(html.unescape(re.sub("&(amp;)+", "&", text)).lstrip("'").split())

    by_id, by_text = {p.post_id: plain(p.text) for p in handed}, {wording(p.text): p.post_id for p in handed}
    found = []
    for given_id, text, *_ in rows:
        if not (post_id := by_text.get(wording(text)) or (given_id if by_id.get(given_id) == plain(text) else None)):
            hint = "If a spreadsheet rounded its id, save the file as XLSX or as CSV in UTF-8."
            raise Invalid(f"Post {given_id} ({text[:40]!r}) was not handed out, or has been changed or erased. {hint}")
        found.append(post_id)
    return found
