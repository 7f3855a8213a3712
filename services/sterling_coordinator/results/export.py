"""Exports: which rows and columns each form has. Posts are read a page at a time, so memory does not grow with them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, compress
from typing import Any

import numpy as np
from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.core.errors import Conflict, Invalid
from sterling.core.intervals import Array
from sterling.store import campaigns, columns
from sterling_coordinator.context import Context
from sterling_coordinator.results import precision
from sterling_coordinator.results.formats import FORMATS
from sterling_coordinator.results.frozen import ONE_AT_A_TIME, Frozen, require_model
from sterling_coordinator.results.groups import OWN_PREFIX, ROSTER_PREFIX, apart
from sterling_coordinator.results.pages import POST_COLUMNS, Page, Pages
from sterling_coordinator.results.table import Kind, Table

FORMS = ("posts", "ids", "masked", "mentions", "annotations", "benchmark")
ORIGINS = ("both", "gold", "silver")
# An e-mail address, or a handle with the dots and host that it has on Bluesky and Mastodon.
HANDLE = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+|[@\uff20]\w+(?:[.@-]\w+)*")
# A link to a profile or a post names its account.
LINK = re.compile(
    r"(?:https?://|\bwww\.|\b(?:twitter|x)\.com/|\bbsky\.app/|(?<![\w.@-])(?:[a-z0-9-]+\.)+[a-z]{2,}/)\S+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Wanted:
    format: str = "jsonl"
    form: str = "posts"
    origin: str = "both"
    min_confidence: float | None = None
    min_precision: float | None = None


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    chunks: Iterator[bytes]
    notes: list[str]


def export(ctx: Context, name: str, wanted: Wanted) -> File:
    """Whatever can be refused is refused before the first byte."""
    if wanted.min_confidence is not None and wanted.min_precision is not None:
        raise Invalid("Choose a least confidence or a least precision: filtering further would void the guarantee.")
    with ONE_AT_A_TIME, ctx.db.read() as conn:
        campaign, notes = campaigns.get(conn, name), []
        if wanted.form in ("annotations", "benchmark"):
            if wanted != Wanted(wanted.format, wanted.form):
                raise Invalid(f"The {wanted.form} form holds only people's answers, so it takes no filter.")
            table = (_annotations if wanted.form == "annotations" else _benchmark)(conn, campaign)
        else:
            if wanted.origin != "gold" and (campaign.phase != "done" or wanted.min_precision is not None):
                require_model(campaign, " Until then, `--origin gold` exports the labels so far.")
            frozen = Frozen(ctx, conn, campaign)
            kept = None if wanted.min_precision is None else precision.promised(frozen, wanted.min_precision)
            pages = Pages(frozen, wanted.origin, wanted.min_confidence, kept)
            table = (_mentions if wanted.form == "mentions" else _posts)(pages, wanted.form)
            notes = _notes(frozen, kept) if wanted.origin != "gold" else []
    if wanted.format == "csv":
        notes.append("In CSV, text that starts with = + - or @ has a ' in front. The other formats leave it as it is.")
    chunks = FORMATS[wanted.format].write(table)
    first = next(chunks, b"")
    return File(
        f"{name}-{wanted.form}.{wanted.format}", FORMATS[wanted.format].MEDIA_TYPE, chain([first], chunks), notes
    )


def _notes(frozen: Frozen, kept: Array | None) -> list[str]:
    if frozen.campaign.model_id is None:
        return ["The campaign ended without a model, so only its gold labels are exported."]
    notes = []
    if kept is not None and (lost := list(compress(frozen.campaign.label_names, kept.sum(axis=0) == 0))):
        notes.append(f"The file has no silver rows for: {', '.join(lost)}. Do not count shares from it.")
    if not frozen.audited and (frozen.gold < 0).any():
        notes.append("Unaudited: the silver labels' errors are unknown, and their confidences are not calibrated.")
    if columns.any_after(frozen.conn, frozen.campaign, int(frozen.scores.keys.max(initial=0))):
        notes.append("The newest posts are still being scored, and are left out.")
    return notes


def _beside(taken: dict[str, Kind], names: Sequence[str], prefix: str) -> dict[str, Kind]:
    own: dict[str, Kind] = dict.fromkeys(apart(taken, names, prefix), "any")
    return taken | own


def _posts(pages: Pages, form: str) -> Table:
    fixed: dict[str, Kind] = {"id": "text"} if form == "ids" else {"id": "text", "text": "text"}
    fixed |= pages.label_columns | {"politicians": "list", "parties": "list"}
    stored = {"ids": ["source_id"], "masked": ["created_at", "lang", "is_retweet"]}.get(form, list(POST_COLUMNS))
    own = pages.own_columns if form == "posts" else []

    def batch(page: Page) -> list[Sequence[Any]]:
        politicians: list[tuple[str, ...]] = [()] * len(page.ids)  # tuples: a list per post doubles the time
        parties = politicians.copy()
        for row, politician, party in zip(*page.mentions, strict=True):
            politicians[row] += (pages.politicians[politician],)
            if party and party not in parties[row]:
                parties[row] += (party,)
        texts = [HANDLE.sub("@user", LINK.sub("http", text)) for text in page.texts] if form == "masked" else page.texts
        return [
            page.ids,
            *([] if form == "ids" else [texts]),
            *page.labels,
            politicians,
            parties,
            *(page.stored[name] for name in stored),
            *([extra.get(name) if extra else None for extra in page.extras] for name in own),
        ]

    return Table(_beside(fixed | {name: POST_COLUMNS[name] for name in stored}, own, OWN_PREFIX), map(batch, pages))


def _mentions(pages: Pages, form: str) -> Table:
    """One row per post and politician, with what R's `survey` needs to redo the estimates."""
    posts, audit = pages.frozen.posts, pages.frozen.audit
    marks = audit.sampled, pages.frozen.covered
    fixed: dict[str, Kind] = {"id": "text", "politician": "text", "party": "text", "created_at": "text"}
    fixed |= pages.label_columns | {"predicted": "list"}
    fixed |= {"audit_frame": "flag", "audit_draws": "integer", "audit_stratum": "integer", "audit_weight": "number"}
    fixed |= {"in_report": "flag"}
    draws: dict[int, tuple[int, int | None, float | None]] = {}
    for draw in np.flatnonzero(audit.sampled[audit.drawn]).tolist():
        times, stratum, _ = draws.get(row := int(audit.drawn[draw]), (0, int(audit.sample.stratum[draw]), None))
        draws[row] = (times + 1, stratum, float(audit.sample.weight[draw]))
    details = [[(politician.extra or {}).get(name) for name in posts.roster_columns] for politician in posts.roster]

    def batch(page: Page) -> list[Sequence[Any]]:
        unnamed = set(range(len(page.ids))) - set(page.mentions[0])
        pairs = sorted(
            [*zip(*page.mentions, strict=True), *((row, -1, None) for row in unnamed)], key=lambda pair: pair[:2]
        )
        design = zip(*(draws.get(row, (0, None, None)) for row in page.rows.tolist()), strict=True)
        framed, reported = ([row >= 0 and bool(mark[row]) for row in page.rows.tolist()] for mark in marks)
        per_post = [page.stored["created_at"], *page.labels, pages.predicted(page.rows), framed, *design, reported]
        return [
            [page.ids[row] for row, _, _ in pairs],
            [pages.politicians[who] if who >= 0 else None for _, who, _ in pairs],
            [party for _, _, party in pairs],
            *([column[row] for row, _, _ in pairs] for column in per_post),
            *([details[who][i] if who >= 0 else None for _, who, _ in pairs] for i in range(len(posts.roster_columns))),
        ]

    return Table(_beside(fixed, posts.roster_columns, ROSTER_PREFIX), map(batch, pages))


def _of_rows(names: dict[str, Kind], rows: Sequence[tuple[Any, ...]]) -> Table:
    return Table(names, [list(zip(*rows, strict=True))] if rows else [])


def _annotations(conn: Connection, campaign: Campaign) -> Table:
    names: dict[str, Kind] = {"id": "text", "text": "text", "annotator": "text", "labels": "list", "kind": "text"}
    names |= {"confidence": "integer", "note": "text", "purpose": "text", "answered_at": "text"}
    rows = []
    for row in columns.answers(conn, campaign):
        when = datetime.fromtimestamp(row.created_at, UTC).isoformat(timespec="seconds")
        given = campaign.names_of(row.labels or ())
        rows.append((row.post_id, row.text, row.name, given, row.kind, row.confidence, row.note, row.purpose, when))
    return _of_rows(names, rows)


def _benchmark(conn: Connection, campaign: Campaign) -> Table:
    """A test set, in the form that `--test` reads."""
    rows = [(row.post_id, row.text, campaign.names_of(row.labels), "gold") for row in columns.benchmark(conn, campaign)]
    if not rows:
        raise Conflict(
            f"No predictions have been corrected yet. `sterling audit benchmark {campaign.name}` draws some."
        )
    return _of_rows({"id": "text", "text": "text", "labels": "list", "origin": "text"}, rows)
