"""Secrets that the services of one deployment share, made on first use."""

from secrets import token_urlsafe

import sqlalchemy as sa

from sterling.store.db import Database, insert
from sterling.store.tables.jobs import secrets


def shared_secret(db: Database, name: str) -> str:
    with db.write() as conn:
        conn.execute(insert(conn, secrets).values(name=name, value=token_urlsafe(32)).on_conflict_do_nothing())
        return str(conn.scalar(sa.select(secrets.c.value).where(secrets.c.name == name)))
