"""A campaign written up for others: the methods paragraph, the HTML report and the model card."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup
from sqlalchemy import Connection

from sterling import charts
from sterling.core.campaign import Campaign
from sterling.core.errors import Invalid, NotFound
from sterling.core.options import Options
from sterling.core.wording import FILTERS, percent
from sterling.store import campaigns, jobs, models
from sterling.store.db import Row
from sterling_coordinator.context import Context
from sterling_coordinator.results import quality
from sterling_coordinator.results.frozen import Frozen, reading, require_model
from sterling_coordinator.results.report import report

CHARTED_GROUPS = 30
_templates = Environment(
    loader=PackageLoader("sterling_coordinator.results"),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters |= FILTERS


def methods(frozen: Frozen) -> str:
    campaign, options, counts = frozen.campaign, frozen.campaign.options, quality.counts(frozen)
    model, encoder = models.get(frozen.conn, require_model(campaign)), campaign.progress.encoder or {}
    defaults = asdict(Options())
    changed = {name: value for name, value in asdict(options).items() if value != defaults[name]}
    settings = [f"{name}={value}" for name, value in changed.items() if name not in ("gold", "dev", "test", "sources")]
    given = int((frozen.purposes == "given").sum())
    data = [f"{model.labels:,} texts labelled during the campaign"] + [f"{given:,} labelled beforehand"] * bool(given)
    data += [f"{len(options.sources)} labelled source file(s) from elsewhere"] * bool(options.sources)
    erased = f", less {count:,} that had been erased" if (count := model.training.get("erased")) else ""
    adapted = " adapted to the pool by masked language modelling" if model.training.get("adapted") else ""
    silver = any(stage["stage"].startswith(("silver", "iteration")) for stage in model.training.get("stages", ()))
    sentences = [
        f"The {counts['posts']:,} posts selected from the pool “{campaign.pool}” were classified as "
        f"{', '.join(campaign.label_names)} ({'any number of labels' if options.multi_label else 'one label'} a post) "
        f"with Sterling {version('sterling-labels')}.",
        f"The model, {encoder.get('name')}{adapted},"
        f" was fine-tuned on {' and '.join(data)}{erased}"
        f" (device {model.training.get('device')}, seed {options.seed}).",
        *([f"It then learnt from silver labels ({model.training['self_training']} self-training)."] if silver else []),
        f"Settings other than the defaults: {'; '.join(settings) or 'none'}.",
    ]
    if frozen.audited:
        strata = f"model score and {options.compare}" if options.compare else "model score"
        if counts["top_ups"]:
            strata += f", and were topped up {counts['top_ups']} time(s)"
        if unanswered := counts["skipped"] + counts["deleted"]:
            strata += f"; {unanswered} more went unanswered and widen the bounds"
        sentences.append(
            f"After the model was frozen, {counts['answered']:,} texts were labelled blind. They were drawn at random, "
            f"with replacement and in proportion to their copies, within strata of {strata}. "
            "Shares combine the posts known from training with weighted audit estimates for the rest. Intervals are "
            "95% Korn-Graubard intervals, and MOVER intervals for differences; they leave out annotators' errors."
        )
    else:
        sentences.append("The model was not audited, so its error rates on these posts are unknown.")
    libraries = model.training.get("versions", {}) | {name: version(name) for name in ("numpy", "scipy")}
    return " ".join([*sentences, f"Software: {', '.join(f'{name} {number}' for name, number in libraries.items())}."])


def file_curves(conn: Connection, campaign: Campaign) -> dict[str, list[tuple[int, float, float]]]:
    """Learning curves on the dev and test files: the labels that active learning picks are no fair test."""
    trained = models.current(conn, campaign)
    return {
        f"Deep model, on the {role} file": [(labels, score, 0.0) for labels, score in points.items()]
        for role in ("dev", "test")
        if (points := {m.labels: m.metrics[role]["macro_f1"] for m in trained if role in (m.metrics or ())})
    }


def share_chart(result: dict[str, Any], label: str) -> str:
    """One label of a report, for its first groups."""
    bars = [
        charts.Bar(row["group"], mark=row["model_share"], remark=row["status"])
        if row["share"] is None
        else charts.Bar(row["group"], row["share"], row["low"], row["high"], row["model_share"], percent(row["share"]))
        for row in [row for row in result["rows"] if row["label"] == label][:CHARTED_GROUPS]
    ]
    return charts.interval_chart(bars, f"Share of {label}")


def usual_columns(campaign: Campaign) -> list[str]:
    return [column for column in (campaign.options.compare, "party", "politician", "month") if column]


def html(frozen: Frozen, by: Sequence[str] = (), between: Sequence[str] = ()) -> str:
    """One file with no script and no outside resource. Without `by` it covers the usual groupings."""
    campaign, overall = frozen.campaign, report(frozen)
    reports = [report(frozen, by, between)] if by or between else []
    for column in () if by else dict.fromkeys(map(str.casefold, usual_columns(campaign))):
        with suppress(Invalid):  # this pool has no such groups
            reports.append(report(frozen, [column]))
    labels = sorted(overall["rows"], key=lambda row: row["model_share"])
    shown = [row["label"] for row in (labels[:1] if len(labels) == 2 and not frozen.multi_label else overall["rows"])]
    return _templates.get_template("report.html").render(
        campaign=campaign,
        overall=overall,
        reports=[result for result in reports if by or len(result["rows"]) > len(labels)],
        labels=shown,
        chart=lambda result, label: Markup(share_chart(result, label)),
        curve=(curves := file_curves(frozen.conn, campaign)) and Markup(charts.learning_curve(curves)),
        audit=quality.describe(frozen),
        methods=methods(frozen),
        most=CHARTED_GROUPS,
    )


def package_model(ctx: Context, name: str) -> Row:
    """Start the job that packs the frozen model with its card."""
    with reading(ctx, name) as frozen:
        parts = {"campaign": frozen.campaign, "audit": quality.describe(frozen), "methods": methods(frozen)}
        payload = {"model_id": frozen.campaign.model_id, "card": _templates.get_template("card.md").render(parts)}
    with ctx.db.write() as conn:
        return jobs.enqueue(conn, "trainer.interactive", "package", payload)


def packed_model(ctx: Context, name: str, job_id: int) -> Path:
    with ctx.db.read() as conn:
        model_id, job = require_model(campaigns.get(conn, name)), jobs.get(conn, job_id)
    if job.kind != "package" or job.payload["model_id"] != model_id or job.state != "done":
        raise NotFound(f"Job {job_id} has not packed the model of {name}.")
    return ctx.artifacts.path(job.result["artifact"])
