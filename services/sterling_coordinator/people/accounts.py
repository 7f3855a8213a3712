"""Inviting people, giving them campaigns, signing them in, and shutting them out again."""

from collections.abc import Sequence

from sqlalchemy import Connection

from sterling.core import Json
from sterling.core.errors import Conflict, NotFound, Unauthorized
from sterling.store import campaigns, leases, people
from sterling.store.db import Row
from sterling_coordinator.auth import OWNER
from sterling_coordinator.context import Context
from sterling_coordinator.labelling.assigning import state_for


def _describe(conn: Connection, user_id: int) -> Json:
    user, tokens = people.get(conn, user_id), [token._asdict() for token in people.tokens_of(conn, user_id)]
    return user._asdict() | {"campaigns": people.campaigns_of(conn, user_id), "tokens": tokens}


def every(ctx: Context) -> list[Json]:
    with ctx.db.read() as conn:
        return [_describe(conn, user.id) for user in people.every(conn) if user.role != "removed"]


def me(ctx: Context, user: Row) -> Json:
    with ctx.db.read() as conn:
        mine = people.campaigns_of(conn, user.id)
        reached = [campaign for campaign in campaigns.every(conn) if user.role == "admin" or campaign.name in mine]
    states = [{"name": campaign.name, "state": state_for(campaign, user)} for campaign in reached]
    return {"id": user.id, "name": user.name, "role": user.role, "campaigns": states}


def invite(ctx: Context, name: str, role: str, campaigns: Sequence[str]) -> Json:
    """Add a person, with a link that signs them in once. Somebody who was removed gets their answers back."""
    with ctx.db.write() as conn:
        if (user := people.ensure_user(conn, name, "removed")).role != "removed":
            raise Conflict(f"There is already somebody named {name!r}. Give them a new link, or choose another name.")
        people.set_role(conn, user.id, role)
        _set_campaigns(conn, user, campaigns)
        return {"link": _link(ctx, conn, user.id)} | _describe(conn, user.id)


def _link(ctx: Context, conn: Connection, user_id: int) -> str:
    return f"{ctx.settings.public_url.rstrip('/')}/join/{people.issue_token(conn, user_id, 'invitation')}"


def new_link(ctx: Context, user_id: int) -> str:
    """It replaces the person's unused links, one of which may have gone astray."""
    with ctx.db.write() as conn:
        tokens = people.tokens_of(conn, people.get(conn, user_id).id)
        people.revoke(conn, *(token.id for token in tokens if token.kind == "invitation"))
        return _link(ctx, conn, user_id)


def first_link(ctx: Context) -> str | None:
    """A sign-in link to print at the start, unless an admin is signed in somewhere."""
    with ctx.db.write() as conn:
        admins = [user for user in people.every(conn) if user.role == "admin"]
        if any(token.kind == "session" for user in admins for token in people.tokens_of(conn, user.id)):
            return None
        return _link(ctx, conn, people.ensure_user(conn, OWNER, "admin").id)


def new_token(ctx: Context, user_id: int) -> str:
    with ctx.db.write() as conn:
        return people.issue_token(conn, people.get(conn, user_id).id)


def revoke(ctx: Context, token_id: int) -> None:
    with ctx.db.write() as conn:
        if not people.revoke(conn, token_id):
            raise NotFound(f"There is no token {token_id}.")


def sign_out(ctx: Context, user: Row) -> None:
    """The posts that they hold go back in the queue: their page can no longer give them back."""
    with ctx.db.write() as conn:
        people.revoke(conn, user.token_id)
        for campaign in campaigns.every(conn):
            leases.end(conn, campaign, user.id)


def change(ctx: Context, user_id: int, role: str | None = None, campaigns: Sequence[str] | None = None) -> Json:
    with ctx.db.write() as conn:
        user = people.get(conn, user_id)
        if role is not None:
            _set_role(conn, user, role)
        if campaigns is not None:
            _set_campaigns(conn, user, campaigns)
        return _describe(conn, user_id)


def remove(ctx: Context, user_id: int) -> None:
    """Their answers stay, and the posts that they hold go back in the queue."""
    with ctx.db.write() as conn:
        _set_role(conn, user := people.get(conn, user_id), "removed")
        _set_campaigns(conn, user, [])
        people.revoke(conn, *(token.id for token in people.tokens_of(conn, user_id)))


def _set_role(conn: Connection, user: Row, role: str) -> None:
    if user.name == OWNER and role != "admin":
        raise Conflict(f"{OWNER!r} is the account of whoever runs the server, and stays an admin.")
    people.set_role(conn, user.id, role)


def _set_campaigns(conn: Connection, user: Row, names: Sequence[str]) -> None:
    for name in people.campaigns_of(conn, user.id):
        if name not in names:
            leases.end(conn, campaigns.get(conn, name, lock=True), user.id)
    people.set_campaigns(conn, user.id, [campaigns.get(conn, name).id for name in names])


def invited(ctx: Context, token: str) -> Row:
    with ctx.db.read() as conn:
        if user := people.user_for_token(conn, token, "invitation"):
            return user
    raise Unauthorized("This link has been used, or has expired. Ask an admin for a new one.")


def sign_in(ctx: Context, token: str) -> str:
    """A session, for an invitation, which is used up, or for an API token, with which it is revoked."""
    with ctx.db.write() as conn:
        if (user := people.user_for_token(conn, token, "invitation")) and people.revoke(conn, user.token_id):
            return people.issue_token(conn, user.id, "session")
        if user := people.user_for_token(conn, token):
            return people.issue_token(conn, user.id, "session", user.token_id)
    raise Unauthorized("That token or link is wrong, used or revoked.")
