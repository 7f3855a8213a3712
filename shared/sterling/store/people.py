"""Users and their tokens. Only a token's digest is stored."""

import hashlib
from secrets import token_urlsafe

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.store.db import Row, insert
from sterling.store.tables.people import tokens, users


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def ensure_user(conn: Connection, name: str, role: str) -> Row:
    conn.execute(insert(conn, users).values(name=name, role=role).on_conflict_do_nothing())
    return conn.execute(users.select().where(users.c.name == name)).one()


def issue_token(conn: Connection, user_id: int) -> str:
    token = f"st_{token_urlsafe(32)}"
    conn.execute(tokens.insert().values(user_id=user_id, digest=_digest(token)))
    return token


def user_for_token(conn: Connection, token: str) -> Row | None:
    return conn.execute(sa.select(users).join(tokens).where(tokens.c.digest == _digest(token))).first()
