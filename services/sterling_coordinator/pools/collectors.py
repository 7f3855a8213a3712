"""Starting, watching and stopping live collectors. They run in the ingest service."""

import time
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate
from sqlalchemy import Connection

from sterling.core.errors import Conflict, Invalid
from sterling.core.options import METHODS, Options
from sterling.store import collectors
from sterling.store.db import Row
from sterling.store.selection import pool_named
from sterling_coordinator.api import problems
from sterling_coordinator.context import Context

Json = dict[str, Any]


def _address(schemes: str, **options: Any) -> fields.String:
    """No user name, password or query: an address is shown in replies."""
    rule = validate.Regexp(
        rf"({schemes})://([A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*|\[[0-9a-f:]+\])(:\d{{1,5}})?(/[A-Za-z0-9._/-]*)?\Z",
        error=f"Give an address that starts with {schemes.split('|')[0]}://, without a password or a query.",
    )
    return fields.String(validate=[validate.Length(max=500), rule], **options)


def _seconds(default: float) -> fields.Float:
    return fields.Float(load_default=default, validate=validate.Range(0.1, 30 * 86_400))


class _Matching(Schema):
    methods = fields.List(
        fields.String(validate=validate.OneOf(METHODS)), load_default=Options.methods, validate=validate.Length(min=1)
    )
    lang = fields.String(load_default=None, validate=validate.Regexp(r"[a-z]{2,3}\Z", error="Give a code such as nl."))
    timeout = _seconds(30)


class _X(_Matching):
    url = _address("https|http", load_default="https://api.x.com")
    cap = fields.Float(
        required=True,
        validate=validate.Range(0.01, 1e6),
        error_messages={"required": "X charges for every post, so say how many US dollars may be spent."},
    )
    since = fields.String(load_default=None, validate=lambda day: fields.Date().deserialize(day))
    retweets = fields.Boolean(load_default=False)
    archive = fields.Boolean(load_default=False)
    interval = _seconds(900)
    query_length = fields.Integer(load_default=None, validate=validate.Range(100, 4096))
    naming = fields.String(load_default="tweet", validate=validate.OneOf(["tweet", "post"]))
    post_price = fields.Float(load_default=0.005, validate=validate.Range(0.00001, 10))
    user_price = fields.Float(load_default=0.010, validate=validate.Range(0, 10))


class _XDeletions(Schema):
    url = _address("https|http", load_default="https://api.x.com")
    all_ids = fields.Boolean(load_default=False)
    interval = _seconds(12 * 3600)
    timeout = _seconds(120)


class _Bluesky(_Matching):
    url = _address("wss|ws", load_default="wss://jetstream2.us-east.bsky.network/subscribe")


class _Mastodon(Schema):
    url = _address("https|http", required=True)
    tags = fields.List(
        fields.String(validate=validate.Regexp(r"\w{1,100}\Z", error="Give a hashtag without its #.")),
        load_default=list,
        validate=validate.Length(max=1000),
    )
    interval = _seconds(300)
    timeout = _seconds(30)


KINDS: dict[str, type[Schema]] = {"x": _X, "x-deletions": _XDeletions, "bluesky": _Bluesky, "mastodon": _Mastodon}


def _checked(kind: str, settings: Json, token: str | None) -> Json:
    try:
        checked: Json = KINDS[kind]().load(settings)
    except ValidationError as error:
        raise Invalid(" ".join(problems(error.messages))) from None
    if kind.startswith("x") and not token:
        raise Invalid("X needs a bearer token. The `sterling` command reads it from STERLING_X_TOKEN.")
    return checked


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
        if pool.roster_id is None and kind != "x-deletions" and not settings.get("tags"):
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
