"""Bringing posts in: the example, an upload with its preview, and a pool's page."""

from typing import Any

from flask import render_template, request

from sterling import example
from sterling.core.errors import Invalid
from sterling.core.reading import ROLES
from sterling.store import jobs, uploads
from sterling_coordinator.context import context
from sterling_coordinator.pools import imports, schemas
from sterling_coordinator.pools.views import incoming
from sterling_coordinator.web.frame import loaded, pages

EXAMPLE_POOL = "example"


@pages.post("/import/example")
def import_example() -> dict[str, Any]:
    with example.POSTS.open("rb") as posts, example.ROSTER.open("rb") as roster:
        files = [(example.POSTS.name, posts)], (example.ROSTER.name, roster)
        return imports.import_files(context(), EXAMPLE_POOL, *files, {"create": True})


@pages.get("/import")
def import_page() -> str:
    return render_template("import.html", pools=imports.list_pools(context()), roles=ROLES)


@pages.post("/import/upload")
def upload() -> dict[str, Any]:
    """Keep files for an hour, so that they are sent once however often they are previewed."""
    request.max_content_length = imports.MAX_UPLOAD_BYTES
    files = [incoming(file) for file in request.files.getlist("file") if file]
    if not files:
        raise Invalid("Choose a file of posts.")
    roster = incoming(request.files["roster"]) if request.files.get("roster") else None
    return {"upload": uploads.save(context().artifacts, files, roster), "size": request.content_length}


@pages.post("/import/preview")
def preview() -> str:
    return render_template(
        "preview.html",
        preview=imports.preview(context(), request.form["upload"], loaded(schemas.Reading, request.form)),
    )


@pages.post("/import")
def start_import() -> dict[str, Any]:
    name = loaded(schemas.NewPool, {"name": request.form["pool"].strip()})["name"]
    form = loaded(schemas.Reading, request.form) | {"create": True, "has_roster": bool(request.form.get("has_roster"))}
    return imports.start_import(context(), name, request.form["upload"], form, size=request.form.get("size", type=int))


@pages.get("/pools/<pool>")
def pool(pool: str) -> str:
    ctx, imported = context(), None
    if 0 < (job_id := request.args.get("job", 0, type=int)) < 2**31:
        with ctx.db.read() as conn:
            imported = job.result if (job := jobs.get(conn, job_id)).kind == "import" else None
    shown = {"pool": imports.show_pool(ctx, pool), "roster": imports.show_roster(ctx, pool)}
    return render_template("pool.html", imported=imported, **shown)
