"""Who is calling: a program with a token, or a browser with a session. Routes are for admins unless marked."""

import hmac
from collections.abc import Callable
from typing import TypeVar

from flask import current_app, g, request

from sterling.core.errors import Forbidden, Unauthorized
from sterling.store import people
from sterling.store.db import Row
from sterling_coordinator.context import Context, context

View = TypeVar("View", bound=Callable[..., object])

OWNER = "admin"
COOKIE = "sterling_session"


def access(level: str) -> Callable[[View], View]:
    """Open a view to `annotator`s or to the `public`. Put it directly above the function.

    If its path has a `<name>`, that is a campaign, and an annotator must belong to it.
    """

    def mark(view: View) -> View:
        view.__dict__["access"] = level
        return view

    return mark


def token_as_password(view: View) -> View:
    """For a tool that can only send Basic authentication: the password is the token."""
    view.__dict__["basic"] = True
    return view


def current_user() -> Row:
    user: Row = g.user
    return user


def csrf_token() -> str:
    """Only Sterling's own pages can know it, since it is made from the cookie."""
    return hmac.new(request.cookies.get(COOKIE, "").encode(), b"csrf", "sha256").hexdigest()


def authenticate() -> None:
    if request.endpoint is None:  # no such route, which Flask reports next
        return
    level = getattr(current_app.view_functions[request.endpoint], "access", "admin")
    if level == "public":
        return
    bearer = request.authorization.token if request.authorization else None  # a proxy's Basic has none
    if request.authorization and hasattr(current_app.view_functions[request.endpoint], "basic"):
        bearer = bearer or request.authorization.password
    with context().db.read() as conn:
        user = people.user_for_token(conn, bearer or request.cookies.get(COOKIE, ""), "api" if bearer else "session")
        if user is None:
            raise Unauthorized("The token is missing, wrong or revoked. Send it as `Authorization: Bearer TOKEN`.")
        g.user, campaign = user, (request.view_args or {}).get("name")
        if user.role != "admin" and level == "admin":
            raise Forbidden("Only an admin can do this.")
        if user.role != "admin" and campaign is not None and campaign not in people.campaigns_of(conn, user.id):
            raise Forbidden("You are not an annotator of that campaign.")
    proof = request.headers.get("X-CSRF-Token", "").encode()
    if not bearer and request.method not in ("GET", "HEAD") and not hmac.compare_digest(proof, csrf_token().encode()):
        raise Forbidden("This page belongs to an earlier sign-in. Reload it and try again.")


def ensure_admin_token(ctx: Context) -> str:
    """The token in the data folder's `admin-token`. Deleting that file has a new one made at the next start."""
    file = ctx.settings.data / "admin-token"
    with ctx.db.write() as conn:
        if file.exists() and people.user_for_token(conn, token := file.read_text().strip()):
            return token
        token = people.issue_token(conn, people.ensure_user(conn, OWNER, "admin").id)
        file.touch(mode=0o600)
        file.write_text(token + "\n")
    return token
