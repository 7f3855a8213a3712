"""Who is calling. Every route is for admins unless it says otherwise."""

from collections.abc import Callable
from typing import TypeVar

from flask import current_app, g, request

from sterling.core.errors import Forbidden, Unauthorized
from sterling.store import people
from sterling.store.db import Row
from sterling_coordinator.context import Context, context

View = TypeVar("View", bound=Callable[..., object])


def access(level: str) -> Callable[[View], View]:
    """Open a view to `annotator`s or to the `public`. Put it directly above the function."""

    def mark(view: View) -> View:
        view.__dict__["access"] = level
        return view

    return mark


def current_user() -> Row:
    user: Row = g.user
    return user


def authenticate() -> None:
    view = current_app.view_functions.get(request.endpoint or "")
    level = getattr(view, "access", "admin")
    if level == "public":
        return
    credentials = request.authorization
    with context().db.read() as conn:
        user = people.user_for_token(conn, credentials.token) if credentials and credentials.token else None
    if user is None:
        raise Unauthorized("The token is missing, wrong or revoked. Send it as `Authorization: Bearer TOKEN`.")
    if level == "admin" and user.role != "admin":
        raise Forbidden("Only an admin can do this.")
    g.user = user


def ensure_admin_token(ctx: Context) -> str:
    """The token in the data folder's `admin-token`. Deleting that file has a new one made at the next start."""
    file = ctx.settings.data / "admin-token"
    with ctx.db.write() as conn:
        if file.exists() and people.user_for_token(conn, token := file.read_text().strip()):
            return token
        token = people.issue_token(conn, people.ensure_user(conn, "admin", "admin").id)
        file.touch(mode=0o600)
        file.write_text(token + "\n")
    return token
