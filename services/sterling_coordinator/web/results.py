"""A campaign's results: the audit, shares by group, and downloads."""

from typing import Any

from flask import render_template, request
from markupsafe import Markup

from sterling_coordinator.context import context
from sterling_coordinator.results import quality, writeup
from sterling_coordinator.results.export import FORMS
from sterling_coordinator.results.formats import FORMATS
from sterling_coordinator.results.frozen import Frozen, reading
from sterling_coordinator.results.report import report
from sterling_coordinator.web.frame import campaign_named, pages


@pages.get("/campaigns/<name>/results")
def results(name: str) -> str:
    campaign, figures = campaign_named(name), {}
    if campaign.model_id is not None:
        with reading(context(), name) as frozen:
            figures = _figures(frozen, request.args.get("label"), request.args.get("by"))
    return render_template("results.html", campaign=campaign, formats=FORMATS, forms=FORMS, **figures)


def _figures(frozen: Frozen, label: str | None, by: str | None) -> dict[str, Any]:
    campaign, overall, columns = frozen.campaign, report(frozen), frozen.posts.column_names()
    if label is None or label not in campaign.label_names:  # of two labels, the rarer is usually the one of interest
        rarest = min(overall["rows"], key=lambda row: row["model_share"])["label"]
        label = rarest if len(campaign.labels) == 2 else campaign.label_names[0]
    groupings = [column for column in dict.fromkeys([by, *writeup.usual_columns(campaign)]) if column in columns]
    shown = {"overall": overall, "groupings": groupings, "audit": quality.describe(frozen), "label": label}
    return shown | {"columns": columns, "methods": writeup.methods(frozen)}


@pages.get("/campaigns/<name>/grouping")
def grouping(name: str) -> str:
    """One chart of the results page, which so need not wait for them all. A single group shows only if `asked`."""
    with reading(context(), name) as frozen:
        result, general = report(frozen, [request.args["by"]]), quality.notes(frozen)
    label = request.args["label"]
    result["rows"] = [row for row in result["rows"] if row["label"] == label]
    result["notes"] = [note for note in result["notes"] if note not in general]
    if len(result["rows"]) < (1 if "asked" in request.args else 2):
        return ""
    shown = {"result": result, "chart": Markup(writeup.share_chart(result, label)), "most": writeup.CHARTED_GROUPS}
    return render_template("grouping.html", name=name, label=label, **shown)
