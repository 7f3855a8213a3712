"""Pools, and starting the jobs that fill them. The files themselves are read only by the ingest service."""

import csv
import io
import secrets
from collections.abc import Iterator, Sequence

from sterling.core import Json
from sterling.core.errors import Invalid, NotFound, Unavailable
from sterling.core.reading import Reading
from sterling.store import jobs, pools, rosters, uploads
from sterling.store.selection import pool_named
from sterling_coordinator.api import NAME
from sterling_coordinator.context import Context
from sterling_coordinator.jobs import describe, wait_for
from sterling_coordinator.pools.schemas import NewPool

MAX_UPLOAD_BYTES = 20 << 30
_QUICK_BYTES, _QUICK_POSTS = 4 << 20, 50_000  # an import of a few seconds does not queue behind one of minutes


def create_pool(ctx: Context, name: str) -> Json:
    with ctx.db.write() as conn:
        return pools.describe(pools.create(conn, name))


def list_pools(ctx: Context) -> list[Json]:
    with ctx.db.read() as conn:
        return [pools.describe(pool) for pool in pools.visible(conn)]


def show_pool(ctx: Context, name: str) -> Json:
    with ctx.db.read() as conn:
        return pools.describe(pool_named(conn, name))


def show_roster(ctx: Context, name: str) -> Json:
    with ctx.db.read() as conn:
        pool = pool_named(conn, name)
        posts = rosters.posts_per_member(conn, pool.roster_id)
        people = [
            {
                **{key: getattr(person, key) for key in ("name", "party", "extra")},
                "handles": list(dict.fromkeys(handle["value"] for handle in person.profile["handles"])),
                "posts": posts.get(person.id, 0),
            }
            for person in rosters.members(conn, pool.roster_id)
        ]
    return {"politicians": people, "doubts": pool.roster_doubts}


def start_import(
    ctx: Context, name: str, upload: str, form: Json, *, size: int | None = None, hidden: bool = False
) -> Json:
    """Queue the import of an upload. With `create` in the form, a missing pool is made, and removed if it fails."""
    uploads.check(ctx.artifacts, upload)
    with ctx.db.write() as conn:
        try:
            pool, new = pool_named(conn, name), False
        except NotFound:
            if not form.get("create"):
                ctx.artifacts.delete(upload)
                raise
            if NewPool().validate({"name": name}):
                ctx.artifacts.delete(upload)
                raise Invalid(f"The pool's name will not do. {NAME.error}") from None
            pool, new = pools.create(conn, name, hidden=hidden), True
        matches_again = form.get("has_roster") and pool.counts.get("posts", 0) > _QUICK_POSTS
        lane = "interactive" if size is not None and size < _QUICK_BYTES and not matches_again else "batch"
        payload = {"pool_id": pool.id, "upload": upload, "options": Reading.of(form), "new_pool": new}
        job = jobs.enqueue(conn, f"ingest.{lane}", "import", payload, serial=pools.serial(pool.id))
        return describe(conn, job) | {"pool": name}


def import_files(
    ctx: Context,
    name: str,
    files: Sequence[uploads.Incoming],
    roster: uploads.Incoming | None,
    form: Json,
    *,
    hidden: bool = False,
) -> Json:
    upload = uploads.save(ctx.artifacts, files, roster)
    size = sum(content.tell() for _, content in files)
    return start_import(ctx, name, upload, form | {"has_roster": bool(roster)}, size=size, hidden=hidden)


def import_labelled(ctx: Context, file: uploads.Incoming, form: Json) -> Json:
    """Import into a new hidden pool. Its dates are never used, so their order need not be known."""
    form = {"date_order": "dmy", **form, "create": True}
    return import_files(ctx, f"labelled-{secrets.token_hex(6)}", [file], None, form, hidden=True)


def preview(ctx: Context, upload: str, form: Json, pool: str | None = None) -> Json:
    """What importing an upload would give. The upload is kept for an hour, for another preview or `start_import`."""
    uploads.check(ctx.artifacts, upload)
    with ctx.db.write() as conn:
        payload = {"upload": upload, "options": Reading.of(form), "pool_id": pool and pool_named(conn, pool).id}
        job = jobs.enqueue(conn, "ingest.interactive", "preview", payload)
    result = wait_for(ctx, job, seconds=60)
    with ctx.db.write() as conn:
        jobs.cancel(conn, job.id)
        jobs.amend(conn, job.id, result={})  # it holds posts
    if result is None:
        raise Unavailable("The ingest service did not read the file in time. Is it running?")
    return result | {"upload": upload}


def preview_files(ctx: Context, files: Sequence[uploads.Incoming], roster: uploads.Incoming | None, form: Json) -> Json:
    upload = uploads.save(ctx.artifacts, files, roster)
    try:
        return preview(ctx, upload, form)
    finally:
        ctx.artifacts.delete(upload)


def start_erasure(ctx: Context, name: str, posts: Sequence[str], authors: Sequence[str]) -> Json:
    if not (posts or authors):
        raise Invalid("Name at least one post or author to erase.")
    with ctx.db.write() as conn:
        pool = pool_named(conn, name)
        payload = {"pool_id": pool.id, "posts": posts, "authors": authors}
        return describe(conn, jobs.enqueue(conn, "ingest.interactive", "erase", payload, serial=pools.serial(pool.id)))


def set_aside_csv(ctx: Context, name: str, job_id: int | None) -> Iterator[str]:
    with ctx.db.read() as conn:
        pool = pool_named(conn, name)

    def lines() -> Iterator[str]:
        yield "\ufeffjob,file,line,reason,content\r\n"
        with ctx.db.read() as conn:
            for row in pools.rows_set_aside(conn, pool.id, job_id):
                cells = [f"'{cell}" if str(cell).startswith(tuple("=+-@＝＋－＠\t\r\n")) else cell for cell in row]
                csv.writer(line := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
                yield line.getvalue()

    return lines()
