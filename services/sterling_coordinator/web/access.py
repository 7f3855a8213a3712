"""Signing in and out, and the page of people."""

from urllib.parse import urlsplit

from flask import Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from sterling.core.errors import Forbidden
from sterling.store.people import DAYS_VALID
from sterling_coordinator.auth import COOKIE, OWNER, access, current_user
from sterling_coordinator.context import context
from sterling_coordinator.people import accounts
from sterling_coordinator.web.frame import pages


@pages.get("/sign-in")
@access("public")
def sign_in_page() -> str:
    return render_template("sign_in.html")


@pages.get("/join/<token>")
@access("public")
def join(token: str) -> str:
    """Opening a link does not use it up, since mail and chat programs open links to make previews."""
    return render_template("sign_in.html", guest=accounts.invited(context(), token), token=token)


@pages.post("/sign-in")
@access("public")
def sign_in() -> ResponseReturnValue:
    public = urlsplit(context().settings.public_url)
    if request.origin and request.origin.partition("://")[2] not in (request.host, public.netloc):
        raise Forbidden("Sign in from Sterling's own page. Behind a proxy, set STERLING_PUBLIC_URL to its address.")
    session = accounts.sign_in(context(), request.form.get("token", "").strip())
    response, lifetime = redirect(url_for("web.home"), 303), DAYS_VALID["session"] * 86400
    response.set_cookie(COOKIE, session, lifetime, httponly=True, samesite="Lax", secure=public.scheme == "https")
    return response


@pages.post("/sign-out")
@access("annotator")
def sign_out() -> Response:
    accounts.sign_out(context(), current_user())
    response = Response(status=204)
    response.delete_cookie(COOKIE)
    return response


@pages.get("/people")
def people() -> str:
    names = [campaign["name"] for campaign in accounts.me(context(), current_user())["campaigns"]]
    return render_template("people.html", people=accounts.every(context()), campaigns=names, owner=OWNER)
