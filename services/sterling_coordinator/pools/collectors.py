"""Starting, watching and stopping live collectors. They run in the ingest service."""

import time
from dataclasses import asdict

from marshmallow import Schema, ValidationError
from sqlalchemy import Connection

from sterling.core import Json
from sterling.core.collectors import KINDS, token_variable
from sterling.core.errors import Conflict, Invalid
from sterling.store import collectors
from sterling.store.db import Row
from sterling.store.selection import pool_named
from sterling_coordinator.api import problems
from sterling_coordinator.context import Context
from sterling_coordinator.option_fields import fields_of


def _checked(kind: str, settings: Json, token: str | None) -> Json:
    try:
        given = Schema.from_dict(fields_of(KINDS[kind]))().load(settings)
    except ValidationError as error:
        raise Invalid(" ".join(problems(error.messages))) from None
    if KINDS[kind].needs_token and not token:
        raise Invalid(f"This needs a bearer token. The `sterling` command reads it from {token_variable(kind)}.")
    return asdict(KINDS[kind](**given))


def _describe(collector: Row) -> Json:
    """Everything but the token and the position."""
    shown = {name: getattr(collector, name) for name in ("id", "pool", "kind", "state", "settings", "stored", "erased")}
    message = collector.message or collector.cursor.get("gap")
    if collector.state == "running" and time.time() - collector.heartbeat_at > collectors.CLAIM_SECONDS + 5:
        message = "No ingest worker has taken this collector yet. Check that the ingest service is running."
    age = collector.last_post_at and round(time.time() - collector.last_post_at, 1)
    return shown | {"spent": collector.spent, "last_post_age": age, "message": message}


def _shown(conn: Connection, collector_id: int) -> Json:
    return _describe(collectors.get(conn, collector_id))


def start(ctx: Context, pool_name: str, kind: str, settings: Json, token: str | None) -> Json:
    settings = _checked(kind, settings, token)
    with ctx.db.write() as conn:
        pool = pool_named(conn, pool_name)
        if pool.roster_id is None and KINDS[kind].adds_posts and not settings.get("tags"):
            raise Invalid(f"The pool {pool.name} has no roster, so there is nobody to look for. Give it one first.")
        for other in collectors.every(conn):
            if (other.pool_id, other.kind, other.state) == (pool.id, kind, "running") and kind == "x":
                raise Conflict(f"Collector {other.id} already searches X for this pool; two would pay twice.")
        return _shown(conn, collectors.create(conn, pool.id, kind, settings, token))


def resume(ctx: Context, collector_id: int, cap: float | None, token: str | None) -> Json:
    """Go on from the saved position. A collector that has ended keeps no token, so it is given again."""
    with ctx.db.write() as conn:
        collector = collectors.get(conn, collector_id)
        settings, token = collector.settings | ({} if cap is None else {"cap": cap}), token or collector.token
        collectors.restart(conn, collector_id, _checked(collector.kind, settings, token), token)
        return _shown(conn, collector_id)


def stop(ctx: Context, collector_id: int) -> Json:
    with ctx.db.write() as conn:
        collectors.stop(conn, collector_id)
        return _shown(conn, collector_id)


def show(ctx: Context, collector_id: int) -> Json:
    with ctx.db.read() as conn:
        return _shown(conn, collector_id)


def show_all(ctx: Context) -> list[Json]:
    with ctx.db.read() as conn:
        return list(map(_describe, collectors.every(conn)))
