"""What every page shares: headers, errors, files, and the helpers of the templates."""

import time
from collections.abc import Mapping
from typing import Any

from flask import Blueprint, Response, g, redirect, render_template, request, send_from_directory, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from marshmallow import EXCLUDE, Schema, ValidationError

from sterling.core.campaign import Campaign
from sterling.core.errors import Invalid
from sterling.core.wording import FILTERS
from sterling.store import campaigns
from sterling_coordinator import api, auth
from sterling_coordinator.context import context

pages = Blueprint("web", __name__, template_folder="templates")

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def loaded(schema: type[Schema], values: Mapping[str, str]) -> dict[str, Any]:
    """A page's query or form, checked by the API's schema. An empty field counts as left out."""
    try:
        return dict(schema(unknown=EXCLUDE).load({key: value for key, value in values.items() if value}))
    except ValidationError as error:
        raise Invalid(" ".join(api.problems(error.messages))) from None


def campaign_named(name: str) -> Campaign:
    with context().db.read() as conn:
        return campaigns.get(conn, name)


@pages.after_app_request
def protect(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


@pages.get("/static/<file>")
@auth.access("public")
def static(file: str) -> Response:
    return send_from_directory(f"{pages.root_path}/static", file)


@pages.app_errorhandler(404)
@pages.errorhandler(Exception)
def error_page(error: Exception) -> ResponseReturnValue:
    if request.path.startswith(api.PREFIX) or "X-CSRF-Token" in request.headers:  # a program, or a page's script
        return api.error_reply(error)
    status, _, message = api.describe(error)
    if status != 401:
        return render_template("error.html", message=message), status
    if request.endpoint in ("web.join", "web.sign_in"):
        return render_template("sign_in.html", message=message), status
    return redirect(url_for("web.sign_in_page"), 303)


@pages.app_context_processor
def helpers() -> dict[str, Any]:
    user = g.get("user")
    return {"user": user, "admin": bool(user and user.role == "admin"), "csrf": auth.csrf_token(), "API": api.PREFIX}


def span(seconds: float) -> str:
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1)):
        if (count := round(seconds / size)) > 1:
            return f"{count} {unit}s"
    return "a moment"


def marked(post: dict[str, Any]) -> Markup:
    """A post's text as HTML, with its mentions highlighted."""
    html, text, done = Markup(), post["text"], 0
    for mention in post["mentions"]:
        start, end = mention["start"], mention["end"]
        mark = Markup('<mark dir="auto" title="{}">{}</mark>').format(mention["politician"], text[start:end])
        html, done = html + text[done:start] + mark, end
    return Markup(html + text[done:])


for _name, _filter in {
    **FILTERS,
    "span": span,
    "marked": marked,
    "ago": lambda moment: f"{span(time.time() - moment)} ago",
    "number": "{:,}".format,
    "money": "{:,.2f}".format,
}.items():
    pages.add_app_template_filter(_filter, _name)
