"""How good the frozen model is: by the blind audit, and by the benchmark of corrected predictions."""

from typing import Any

import numpy as np

from sterling.core.calibration import chance_right, fit_calibration
from sterling.core.intervals import Array, Groups, proportion
from sterling.core.metrics import summary
from sterling_coordinator.results.frozen import Frozen

CONFIDENCE_BANDS = (0.0, 0.6, 0.75, 0.9, 0.97, 1.0)
FOLDS = 5


def describe(frozen: Frozen) -> dict[str, Any]:
    """Precision, recall and F1 describe the posts that got silver labels, not those that the model learnt from."""
    labels = [
        {"label": name}
        | {figure: getattr(frozen.overall, figure)(label).at() for figure in ("precision", "recall", "f1")}
        for label, name in enumerate(frozen.campaign.label_names if frozen.audited else [])
    ]
    return {
        "model_id": frozen.campaign.model_id,
        **counts(frozen),
        "labels": labels,
        "calibration": _calibration(frozen) if frozen.audited else [],
        "benchmark": _benchmark(frozen),
        "notes": notes(frozen),
    }


def counts(frozen: Frozen) -> dict[str, Any]:
    shown = frozen.shown(frozen.finished("audit"))
    answered = (frozen.gold[shown] >= 0) & frozen.present[shown]
    unanswered = _distinct(frozen, shown[frozen.gold[shown] < 0])
    deleted = int((~frozen.present[unanswered]).sum())
    return {
        "audited": frozen.audited,
        "posts": int((frozen.present & frozen.covered).sum()),
        "outside": int((frozen.present & ~frozen.covered).sum()),
        "answered": len(_distinct(frozen, shown[answered])),
        "skipped": len(unanswered) - deleted,
        "deleted": deleted,
        "top_ups": len(frozen.finished("audit")[1:]),
    }


def _distinct(frozen: Frozen, rows: Array) -> Array:
    return np.asarray(rows[np.unique(frozen.scores.hashes[rows], return_index=True)[1]])


def notes(frozen: Frozen) -> list[str]:
    """What a reader must know before citing any figure."""
    found, campaign = counts(frozen), frozen.campaign
    pending = campaign.phase == "auditing"
    if not (frozen.present & (frozen.audit.gold < 0)).any():
        lines = ["Every post has a gold label, so the shares are exact counts. They leave out annotators' errors."]
    elif frozen.audited:
        lines = ["Intervals are 95%. They describe this pool's posts, and leave out annotators' errors."]
    elif frozen.census:
        lines = ["The bounds come from the gold labels alone, and allow for any answer to the other posts."]
    else:
        remedy = "The audit is under way." if pending else f"`sterling audit top-up {campaign.name}` buys an audit."
        lines = [f"Unaudited: these are the model's own counts, and its errors are unknown. {remedy}"]
    if pending and frozen.audited:
        lines.append("More posts are being labelled. They count once all of them are answered.")
    if found["skipped"] or found["deleted"]:
        lines.append(
            f"Of the audit's posts, {found['skipped']} were skipped and {found['deleted']} deleted. "
            "The bounds allow for any answer to them."
        )
    reported = frozen.present & frozen.covered
    if frozen.audited and (known := int((frozen.corrected & reported & (frozen.audit.gold >= 0)).sum())):
        lines.append(f"{known:,} posts count as known from an earlier benchmark, whose labels lean towards the model.")
    if found["outside"]:
        lines.append(f"{found['outside']:,} posts came after the audit. They have silver labels, but are outside it.")
    return lines


def _calibration(frozen: Frozen) -> list[dict[str, Any]]:
    """How often labels were right, beside what the model claimed and what an export would claim.

    The export's claim for each draw is fitted without that draw's text, or it would be right by construction.
    """
    audit, (probs, truth, weight) = frozen.audit, frozen.evidence
    rows = audit.drawn[audit.answered]
    given, fold = audit.predicted[rows], frozen.scores.hashes[rows] % FOLDS
    claimed, exported = chance_right(probs, given), np.zeros(len(rows))
    for held in (fold == number for number in range(FOLDS)):
        fitted = fit_calibration(probs[~held], truth[~held], frozen.multi_label, weight[~held])
        exported[held] = chance_right(fitted(probs[held]), given[held])
    right = np.zeros(len(audit.drawn), bool)
    right[audit.answered] = np.where(given.any(axis=1), (truth >= given).all(axis=1), ~truth.any(axis=1))
    band = np.searchsorted(CONFIDENCE_BANDS[1:-1], claimed, side="right")
    bands = Groups.plain(np.flatnonzero(audit.answered), band, len(CONFIDENCE_BANDS) - 1)
    none = np.zeros_like(right)
    observed = proportion(audit.sample, bands, right, audit.answered & ~right, none, none)
    return [
        {
            "from": CONFIDENCE_BANDS[number],
            "to": CONFIDENCE_BANDS[number + 1],
            "draws": int((inside := band == number).sum()),
            "model": float(np.average(claimed[inside], weights=weight[inside])),
            "calibrated": float(np.average(exported[inside], weights=weight[inside])),
            "right": observed.at(number),
        }
        for number in np.unique(band).tolist()
    ]


def _benchmark(frozen: Frozen) -> dict[str, Any] | None:
    rows = _distinct(frozen, np.flatnonzero(frozen.corrected))
    if not len(rows):
        return None
    truth, predicted, names = (
        frozen.answers[frozen.gold[rows]],
        frozen.scores.predicted[rows],
        frozen.campaign.label_names,
    )
    corrected, matrix = int((truth != predicted).any(axis=1).sum()), predicted.T.astype(int) @ truth
    return {
        "posts": len(rows),
        "corrected": corrected,
        "share_corrected": corrected / len(rows),
        "confusion": {
            said: dict(zip(names, row, strict=True)) for said, row in zip(names, matrix.tolist(), strict=True)
        },
        **summary(truth, predicted, names),
    }
