"""`--min-precision`: which silver labels can be promised, and the fresh check for those that cannot."""

import shlex
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sterling.core import guarantee, sampling
from sterling.core.errors import Conflict
from sterling.core.intervals import CHUNK, Array
from sterling.store.audits import find
from sterling.store.db import Row
from sterling_coordinator.results import audit
from sterling_coordinator.results.frozen import Frozen


@dataclass(frozen=True)
class Promise:
    threshold: float
    evidence: str
    rows: Array  # the posts that it covers


def promise(frozen: Frozen, label: int, target: float) -> Promise | None:
    """The wider of what the audit and the label's check can promise. Top-ups are not evidence: a user could otherwise
    go on buying them until one passes."""
    sources = [(draw, guarantee.AUDIT_RISK) for draw in frozen.finished("audit")[:1]]
    if (check := _check(frozen, label)) and check in frozen.finished("check"):
        sources.append((check, guarantee.CHECK_RISK))
    found = []
    for draw, risk in sources:
        wave = frozen.wave(draw)
        rows = np.flatnonzero(frozen.scores.predicted[:, label] & (wave.stratum >= 0))
        known, drawn = frozen.gold[rows] >= 0, find(rows, wave.drawn)
        right = known & frozen.answers[frozen.gold[rows], label] if known.any() else known
        posts = guarantee.Candidates(frozen.scores.take(rows, label), known, right)
        rate, risk = sampling.rates(wave.stratum, wave.drawn)[wave.stratum[rows]], _shared(frozen, risk)
        cut = guarantee.threshold(posts, drawn[drawn >= 0], rate, target, risk, frozen.campaign.options.seed)
        if cut is not None:
            found.append(Promise(cut, draw.purpose, rows[posts.score >= cut]))
    return max(found, key=lambda one: len(one.rows), default=None)


def _shared(frozen: Frozen, risk: float) -> float:
    return risk / len(frozen.campaign.labels)


def _check(frozen: Frozen, label: int) -> Row | None:
    """The label's one check. One that was ended before anybody saw a post of it has told nothing, and is none."""
    wanted = frozen.campaign.label_ids[label]
    checks = [draw for draw in frozen.draws if draw.purpose == "check" and draw.detail["label"] == wanted]
    if not checks:
        return None
    latest = checks[-1]
    abandoned = latest in frozen.finished("check") and not len(frozen.shown([latest]))
    return None if abandoned else latest


def _silver(frozen: Frozen, label: int) -> Array:
    return np.asarray(frozen.scores.predicted[:, label] & frozen.present & (frozen.gold < 0))


def promised(frozen: Frozen, target: float) -> Array:
    """(posts, labels): the silver labels that an export may keep."""
    kept: Array = np.zeros_like(frozen.scores.predicted)
    for label in range(kept.shape[1]):
        if found := promise(frozen, label, target):
            kept[found.rows, label] = True
    if not kept.any() and (frozen.present & (frozen.gold < 0)).any():
        offers = [row["summary"] for row in describe(frozen, target)["labels"] if row["silver"]]
        raise Conflict(" ".join(["No silver label can be guaranteed.", *offers[:3]]))
    return kept


def describe(frozen: Frozen, target: float) -> dict[str, Any]:
    """Per label: the threshold, what it keeps, and the check on offer."""
    rows = []
    for label, name in enumerate(frozen.campaign.label_names):
        silver, found, recall = _silver(frozen, label), promise(frozen, label, target), None
        count, total = int(silver[found.rows].sum()) if found else 0, int(silver.sum())
        if found and frozen.audited:
            recall = frozen.overall.recall(label, frozen.scores.take(frozen.audit.drawn, label) >= found.threshold).at()
        checked = _check(frozen, label) is not None
        plan = None if checked or count >= 0.9 * total else _plan(frozen, label, target, None)[0]
        row = {
            "label": name,
            "threshold": found and found.threshold,
            "evidence": found and found.evidence,
            "silver": total,
            "kept": count,
            "coverage": count / total if total else None,
            "recall": recall,
            "check": plan and {"size": plan.size, "expected_precision": plan.precision},
        }
        rows.append(row | {"summary": _in_words(frozen, row, target, checked)})
    return {"min_precision": target, "confidence": 0.95, "labels": rows}


def _in_words(frozen: Frozen, row: dict[str, Any], target: float, checked: bool) -> str:
    if not row["silver"]:
        return f"{row['label']}: there are no silver labels."
    if row["threshold"] is None:
        words = f"{row['label']}: a precision of {target:g} cannot be promised, so none is kept."
    else:
        words = f"{row['label']}: kept {row['kept']:,} of {row['silver']:,} silver labels ({row['coverage']:.0%})"
        if (recall := row["recall"]) and recall["value"] is not None:
            words += f", with recall {recall['value']:.0%} ({recall['low']:.0%} to {recall['high']:.0%})"
        words += "."
    if check := row["check"]:
        odds = "may allow more" if check["expected_precision"] > target else "is unlikely to pass"
        odds = "would make them all gold" if check["size"] >= row["silver"] else odds
        command = shlex.join(["sterling", "audit", "check", frozen.campaign.name, "--label", row["label"]])
        words += f" A fresh check of {check['size']:,} labels {odds}: `{command} --min-precision {target:g}`."
    elif checked and row["threshold"] is None:
        words += " Its one check is under way or did not pass; a lower precision may."
    return words


def _plan(frozen: Frozen, label: int, target: float, size: int | None) -> tuple[guarantee.CheckPlan, Array]:
    """The check, and the rows that it draws from."""
    rows = np.flatnonzero(_silver(frozen, label) & frozen.covered)
    if not len(rows):
        return guarantee.CheckPlan(1, 0, 0), rows
    chunks = (frozen.scores[rows[start : start + CHUNK]] for start in range(0, len(rows), CHUNK))
    pairs = [np.stack([probs[:, label], frozen.best_calibration(probs)[:, label]]) for probs in chunks]
    score, chance = np.concatenate(pairs, axis=1)
    plan = guarantee.plan_check(score, chance, target, _shared(frozen, guarantee.CHECK_RISK), size)
    rows = rows[score >= plan.floor]
    return replace(plan, size=min(plan.size, len(np.unique(frozen.scores.hashes[rows])))), rows


def draw_check(frozen: Frozen, label_name: str, target: float, size: int | None) -> int:
    campaign = frozen.campaign
    label = campaign.label_ids.index(campaign.ids_of([label_name])[0])
    if _check(frozen, label):
        raise Conflict(f"{label_name} has had its check. Repeating one until it passes would void the guarantee.")
    plan, rows = _plan(frozen, label, target, size)
    eligible = np.zeros(len(frozen.scores), bool)
    eligible[rows] = True
    text, paid = audit.texts(frozen)
    design = sampling.uniform(text, eligible, paid, plan.size)
    return audit.ask(frozen, "check", design, text, paid, plan.size, {"label": campaign.label_ids[label]})
