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
    groupings = []
    for column in dict.fromkeys([by, campaign.options.compare, "party", "month", "politician"]):
        if column in columns:
            result = report(frozen, [column])
            result["rows"] = [row for row in result["rows"] if row["label"] == label]
            if column in ("year", "month", "day"):
                result["rows"].sort(key=lambda row: row["group"])
            if len(result["rows"]) > 1 or column == by:
                groupings.append(result | {"chart": Markup(writeup.share_chart(result, label))})
    shown = {"overall": overall, "groupings": groupings, "audit": quality.describe(frozen), "label": label}
    return shown | {"columns": columns, "methods": writeup.methods(frozen), "most": writeup.CHARTED_GROUPS}
