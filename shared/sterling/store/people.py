"""Users, their campaigns and their tokens. Only a token's digest is stored."""

import hashlib
import time
from collections.abc import Iterable, Sequence
from secrets import token_urlsafe

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.errors import NotFound
from sterling.store.db import Row, insert
from sterling.store.tables.campaigns import campaigns
from sterling.store.tables.people import members, tokens, users

DAYS_VALID = {"session": 30, "invitation": 7}  # an API token lasts until it is revoked


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _valid() -> sa.ColumnElement[bool]:
    return tokens.c.expires_at.is_(None) | (tokens.c.expires_at > time.time())


def ensure_user(conn: Connection, name: str, role: str) -> Row:
    conn.execute(insert(conn, users).values(name=name, role=role).on_conflict_do_nothing())
    return conn.execute(users.select().where(users.c.name == name)).one()


def every(conn: Connection) -> Sequence[Row]:
    """Those who have been removed too."""
    return conn.execute(users.select().order_by(users.c.id)).all()


def get(conn: Connection, user_id: int) -> Row:
    if user := conn.execute(users.select().where(users.c.id == user_id, users.c.role != "removed")).first():
        return user
    raise NotFound(f"There is no person with the id {user_id}.")


def set_role(conn: Connection, user_id: int, role: str) -> None:
    conn.execute(users.update().where(users.c.id == user_id).values(role=role))


def campaigns_of(conn: Connection, user_id: int) -> list[str]:
    query = sa.select(campaigns.c.name).join(members).where(members.c.user_id == user_id)
    return list(conn.scalars(query.order_by(campaigns.c.id)))


def set_campaigns(conn: Connection, user_id: int, campaign_ids: Iterable[int]) -> None:
    conn.execute(members.delete().where(members.c.user_id == user_id))
    for campaign_id in campaign_ids:
        conn.execute(insert(conn, members).values(user_id=user_id, campaign_id=campaign_id).on_conflict_do_nothing())


def issue_token(conn: Connection, user_id: int, kind: str = "api", parent_id: int | None = None) -> str:
    token, days = f"st_{token_urlsafe(32)}", DAYS_VALID.get(kind)
    values = {"kind": kind, "parent_id": parent_id, "expires_at": days and time.time() + days * 86400}
    conn.execute(tokens.insert().values(user_id=user_id, digest=_digest(token), **values))
    return token


def user_for_token(conn: Connection, token: str, kind: str = "api") -> Row | None:
    """With `token_id`."""
    query = sa.select(users, tokens.c.id.label("token_id")).join(tokens)
    return conn.execute(query.where(tokens.c.digest == _digest(token), tokens.c.kind == kind, _valid())).first()


def tokens_of(conn: Connection, user_id: int) -> Sequence[Row]:
    query = sa.select(*tokens.c["id", "kind", "created_at", "expires_at"]).where(tokens.c.user_id == user_id, _valid())
    return conn.execute(query.order_by(tokens.c.id)).all()


def revoke(conn: Connection, *token_ids: int) -> int:
    """How many of them there were."""
    return conn.execute(tokens.delete().where(tokens.c.id.in_(token_ids))).rowcount
