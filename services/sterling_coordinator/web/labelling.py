"""An annotator's pages."""

from flask import render_template, request

from sterling.core.errors import SterlingError
from sterling_coordinator.auth import access, current_user
from sterling_coordinator.context import context
from sterling_coordinator.labelling import assist, codebook, review, schemas
from sterling_coordinator.web.frame import campaign_named, loaded, pages

KEYS = "1234567890qwertyiopadghjklzxvbm"  # s, u, n, f and c have other work


@pages.get("/campaigns/<name>/label")
@access("annotator")
def label(name: str) -> str:
    return render_template("label.html", campaign=campaign_named(name), keys=KEYS)


@pages.get("/campaigns/<name>/search")
@access("annotator")
def search(name: str) -> str:
    campaign, hits, problem = campaign_named(name), None, None
    try:
        if (query := loaded(schemas.SearchQuery, request.args)).keys() & {"q", "like"}:
            hits = assist.find(context(), name, current_user(), **query)
    except SterlingError as error:
        problem = str(error)
    return render_template("search.html", campaign=campaign, hits=hits, problem=problem)


@pages.get("/campaigns/<name>/answers")
@access("annotator")
def answers(name: str) -> str:
    query = loaded(schemas.HistoryQuery, request.args)
    history = review.history(context(), name, current_user(), **query)
    return render_template("answers.html", campaign=campaign_named(name), history=history, query=query)


@pages.get("/campaigns/<name>/codebook")
@access("annotator")
def codebook_page(name: str) -> str:
    return render_template("codebook.html", campaign=campaign_named(name), codebook=codebook.show(context(), name))
