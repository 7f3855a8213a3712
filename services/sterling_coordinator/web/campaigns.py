"""The home page, and an admin's pages for making and following a campaign."""

import dataclasses
from typing import Any, get_args, get_origin

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from sterling import charts, example
from sterling.core.options import Options
from sterling.store import campaigns, queue
from sterling_coordinator.auth import access, current_user
from sterling_coordinator.campaigns import status
from sterling_coordinator.context import context
from sterling_coordinator.labelling import assist, review
from sterling_coordinator.people import accounts
from sterling_coordinator.pools import imports
from sterling_coordinator.results import writeup
from sterling_coordinator.web.frame import campaign_named, pages
from sterling_coordinator.web.pools import EXAMPLE_POOL

# The option with which each folded section of the form begins.
SECTIONS = {
    "multi_label": "Answers, audit and team",
    "all_posts": "Which posts",
    "gold": "Labels that you already have",
}
SECTIONS |= {"model": "Model", "strategy": "Picking and stopping"}
RECENT_ROUNDS = 8


@pages.get("/")
@access("annotator")
def home() -> ResponseReturnValue:
    if current_user().role != "admin":
        mine = accounts.me(context(), current_user())["campaigns"]
        if len(mine) == 1:
            return redirect(url_for("web.label", name=mine[0]["name"]))
        return render_template("home.html", campaigns=mine)
    with context().db.read() as conn:
        every = [status.describe(conn, campaign) for campaign in campaigns.every(conn)]
    return render_template("home.html", campaigns=every, pools=imports.list_pools(context()))


def _sections() -> dict[str, list[dict[str, Any]]]:
    sections: dict[str, list[dict[str, Any]]] = {}
    section: list[dict[str, Any]] = []
    for option in dataclasses.fields(Options):
        if option.name in SECTIONS:
            section = sections[SECTIONS[option.name]] = []
        kind = getattr((get_args(option.type) or [option.type])[0], "__name__", "")
        several = get_origin(option.type) is tuple
        section.append(
            {"name": option.name, "default": option.default, "kind": kind, "several": several, **option.metadata}
        )
    return sections


@pages.get("/new-campaign")
def new_campaign() -> ResponseReturnValue:
    if not (pools := imports.list_pools(context())):
        return redirect(url_for("web.import_page"))
    pool = request.args.get("pool", pools[-1]["name"])
    draft = {"name": "abuse", "labels": example.LABELS, "budget": example.BUDGET} if pool == EXAMPLE_POOL else {}
    return render_template("new_campaign.html", pools=pools, chosen=pool, draft=draft, sections=_sections())


@pages.get("/campaigns/<name>")
def overview(name: str) -> str:
    with context().db.read() as conn:
        campaign = campaigns.get(conn, name)
        shown = {"status": status.describe(conn, campaign), "rounds": queue.history(conn, campaign)[-RECENT_ROUNDS:]}
    return render_template("overview.html", campaign=campaign, **shown)


@pages.get("/campaigns/<name>/curve")
def curve(name: str) -> str:
    """From the dev and test files if the campaign has them, and otherwise by cross-validation."""
    with context().db.read() as conn:
        curves = writeup.file_curves(conn, campaigns.get(conn, name))
    series = {title: points for title, points in curves.items() if len(points) > 1}
    crossed = (
        [] if series else [(p["labels"], p["macro_f1"], p["std"]) for p in assist.curve(context(), name)["points"]]
    )
    series |= {"Quick learner, cross-validated": crossed} if crossed else {}
    return render_template("curve.html", chart=series and Markup(charts.learning_curve(series)), crossed=crossed)


@pages.get("/campaigns/<name>/team")
def team(name: str) -> str:
    ctx, between = context(), request.args.getlist("between")
    outsiders = [p for p in accounts.every(ctx) if p["role"] == "annotator" and name not in p["campaigns"]]
    shown = {"team": review.team(ctx, name)["people"], "agreement": review.agreement(ctx, name, between)}
    return render_template("team.html", campaign=campaign_named(name), outsiders=outsiders, between=between, **shown)


@pages.get("/campaigns/<name>/review")
def review_page(name: str) -> str:
    doubtful = "doubtful" in request.args
    cases = (review.doubtful if doubtful else review.disagreements)(context(), name, 25)
    return render_template("review.html", campaign=campaign_named(name), doubtful=doubtful, cases=cases)
