"""Drawing posts at random for people to judge the frozen model: the audit, its top-ups, and the benchmark."""

import uuid
from typing import Any

import numpy as np
from sqlalchemy import Connection

from sterling.core import power, sampling
from sterling.core.campaign import Campaign
from sterling.core.errors import Invalid
from sterling.core.intervals import Array
from sterling.store import audits, columns, models, queue
from sterling_coordinator.context import Context
from sterling_coordinator.results.frozen import Frozen, require_model
from sterling_coordinator.results.groups import BLANK, Posts


def plan(conn: Connection, campaign: Campaign) -> dict[str, Any] | None:
    """What difference the audit can detect between the two largest groups of `--compare`."""
    if not (column := campaign.options.compare):
        return None
    keys = columns.selected_keys(conn, campaign)
    grouping = Posts(conn, campaign, keys, {}).grouping([column], lambda: np.ones(len(keys), bool))
    posts = np.bincount(grouping.groups().group, minlength=len(grouping.names)).tolist()
    sizes = {name: size for name, size in zip(grouping.names, posts, strict=True) if name != BLANK}
    if len(sizes) < 2:
        raise Invalid(f"There is nothing to compare: {column!r} has fewer than two values among the campaign's posts.")
    first, second = sorted(sizes, key=lambda name: -sizes[name])[:2]

    def detectable(audit_share: float) -> list[dict[str, Any]]:
        audit = round(campaign.budget * audit_share)
        gaps = {
            share: power.detectable(share, audit, campaign.budget - audit, list(sizes.values()))
            for share in power.ASSUMED_SHARES
        }
        return [{"share": share, "against": gap and share + gap} for share, gap in gaps.items()]

    def in_words(rows: list[dict[str, Any]]) -> str:
        pairs = [f"{row['share']:.0%} from {row['against']:.0%}" for row in rows if row["against"]]
        return f"tell {', '.join(pairs)}, but nothing closer" if pairs else "show no difference at all"

    best = power.best_audit_share(campaign.budget, list(sizes.values()))
    now, at_best = detectable(campaign.options.audit), detectable(best)
    summary = f"Between {first} and {second}, this audit can {in_words(now)}."
    if best > campaign.options.audit and at_best[0]["against"]:
        summary += f" With --audit {best:g} it could {in_words(at_best)}, at the cost of a weaker model."
    figures = {"detectable": now, "best_audit": best, "detectable_at_best": at_best}
    return {"column": column, "groups": [first, second], **figures, "summary": summary}


def start(ctx: Context, conn: Connection, campaign: Campaign, size: int) -> None:
    """Draw the audit with what is left of the budget."""
    if size > 0:
        draw_audit(Frozen(ctx, conn, campaign), size)


def draw_audit(frozen: Frozen, size: int, among: Array | None = None, detail: dict[str, Any] | None = None) -> int:
    """Draw the audit or a top-up, perhaps `among` some posts only. Returns how many texts were queued."""
    # A top-up covers the same posts as the audit did, audited ones included, but none labelled with the model in view.
    eligible = (frozen.gold < 0) | (frozen.audit.sampled & ~frozen.corrected)
    eligible &= frozen.present & frozen.covered & (True if among is None else among)
    if not eligible.any():
        return 0
    risk = sampling.assess(frozen.scores, frozen.best_calibration, frozen.multi_label)
    text, paid = texts(frozen)
    design = sampling.design(text, risk, eligible, paid, size, _compared(frozen) if among is None else None)
    return ask(frozen, "audit", design, text, paid, size, detail or {})


def draw_benchmark(frozen: Frozen, size: int) -> int:
    """A simple random sample of the distinct texts that have only a prediction."""
    text, paid = texts(frozen)
    skipped = np.isin(text, text[frozen.audit.drawn])  # an answer to one of these must stay blind
    rows = np.flatnonzero(frozen.present & (frozen.gold < 0) & ~skipped)
    rows = rows[np.unique(text[rows], return_index=True)[1]]
    stratum = np.full(len(text), sampling.OUTSIDE, np.int16)
    stratum[_random(frozen).choice(rows, min(size, len(rows)), replace=False)] = sampling.CERTAIN
    return ask(frozen, "benchmark", sampling.Design(stratum, np.zeros(0), []), text, paid, size, {})


def texts(frozen: Frozen) -> tuple[Array, Array]:
    """Each post's number among the distinct texts, and for each of those whether it has a gold label."""
    order = frozen.scores.hashes.argsort().astype(np.int32)  # as np.unique would, in a third of the memory
    hashes, text = frozen.scores.hashes[order], np.zeros(len(order), np.int32)
    text[order[1:]] = np.cumsum(hashes[1:] != hashes[:-1], dtype=np.int32)
    paid = np.zeros(text.max(initial=0) + 1, bool)
    paid[text[frozen.gold >= 0]] = True
    return text, paid


def ask(
    frozen: Frozen, purpose: str, design: sampling.Design, text: Array, paid: Array, size: int, detail: dict[str, Any]
) -> int:
    """Make a design's draws, record them, and queue their unlabelled texts in random order."""
    rng, scores = _random(frozen), frozen.scores
    drawn, wanted = sampling.spend(design, text, paid, size, rng)
    if not len(wanted):
        return 0
    with frozen.ctx.artifacts.create(artifact := f"{frozen.campaign.folder}/draw-{uuid.uuid4().hex}") as path:
        models.save_arrays(path, keys=scores.keys, stratum=design.stratum, drawn=scores.keys[drawn])
    model_id = require_model(frozen.campaign)
    audits.add_draw(frozen.conn, model_id, purpose=purpose, artifact=artifact, texts=len(wanted), detail=detail)
    picks = np.column_stack([scores.keys[wanted], scores.hashes[wanted]]).tolist()
    queue.add(frozen.conn, frozen.campaign, picks, purpose)
    return len(wanted)


def _random(frozen: Frozen) -> np.random.Generator:
    """The same for the same campaign history, and different for every later draw and model."""
    return np.random.default_rng([frozen.campaign.options.seed, len(frozen.draws), len(frozen.answers)])


def _compared(frozen: Frozen) -> Array | None:
    """Each post's group in the compared column: its smallest if it has several, and -1 if it has none."""
    if not (column := frozen.campaign.options.compare):
        return None
    try:
        grouping = frozen.grouping([column])
    except Invalid:  # a new roster lacks the column; an audit that is not stratified by it is still valid
        return None
    named = np.array([name != BLANK for name in grouping.names], bool)[grouping.group]
    group = np.full(len(frozen.scores), -1, np.int32)
    np.maximum.at(group, grouping.row[named], grouping.group[named])
    return group
