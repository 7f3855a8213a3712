"""REST for pools, imports, rosters, erasure and collectors."""

from flask import Response, request
from werkzeug.datastructures import FileStorage
from werkzeug.exceptions import RequestEntityTooLarge

from sterling.core import Json
from sterling.store import uploads
from sterling_coordinator.api import blueprint
from sterling_coordinator.context import context
from sterling_coordinator.jobs import Job
from sterling_coordinator.pools import collectors, imports, removal, schemas

routes = blueprint("pools", "Pools of posts")


@routes.before_request
def allow_large_files() -> None:
    if request.mimetype == "multipart/form-data":
        request.max_content_length = imports.MAX_UPLOAD_BYTES
        if (request.content_length or 0) > imports.MAX_UPLOAD_BYTES:
            raise RequestEntityTooLarge(
                f"An upload can be {imports.MAX_UPLOAD_BYTES >> 30} GB at most. Send it in parts."
            )


def incoming(file: FileStorage) -> uploads.Incoming:
    return file.filename or "upload", file.stream


def _parts(files: Json) -> tuple[list[uploads.Incoming], uploads.Incoming | None]:
    return list(map(incoming, files["file"])), incoming(files["roster"]) if "roster" in files else None


@routes.post("/pools")
@routes.arguments(schemas.NewPool)
@routes.response(201, schemas.Pool)
def create(body: Json) -> Json:
    """Make an empty pool"""
    return imports.create_pool(context(), body["name"])


@routes.get("/pools")
@routes.response(200, schemas.PoolList)
def index() -> Json:
    """List the pools"""
    return {"pools": imports.list_pools(context())}


@routes.get("/pools/<pool>")
@routes.response(200, schemas.Pool)
def show(pool: str) -> Json:
    """Count a pool's posts and mentions"""
    return imports.show_pool(context(), pool)


@routes.delete("/pools/<pool>")
@routes.arguments(schemas.PoolConfirmation, location="query")
@routes.response(202, Job)
def delete(query: Json, pool: str) -> Json:
    """Delete a pool with its posts, roster, collectors and campaigns"""
    return removal.delete_pool(context(), pool, query.get("confirm"))


@routes.post("/pools/<pool>/imports")
@routes.arguments(schemas.Files, location="files")
@routes.arguments(schemas.ImportForm, location="form")
@routes.response(202, schemas.ImportJob)
def add_posts(files: Json, form: Json, pool: str) -> Json:
    """Import one or more files, all or none"""
    return imports.import_files(context(), pool, *_parts(files), form)


@routes.get("/pools/<pool>/set-aside")
@routes.arguments(schemas.SetAsideQuery, location="query")
@routes.response(200, {"type": "string"}, content_type="text/csv")
def set_aside(query: Json, pool: str) -> Response:
    """Download the rows that imports set aside, with their lines and reasons"""
    lines = imports.set_aside_csv(context(), pool, query.get("job"))
    return Response(lines, mimetype="text/csv", headers={"Content-Disposition": "attachment; filename=set-aside.csv"})


@routes.put("/pools/<pool>/roster")
@routes.arguments(schemas.File, location="files")
@routes.arguments(schemas.RosterForm, location="form")
@routes.response(202, schemas.ImportJob)
def set_roster(files: Json, form: Json, pool: str) -> Json:
    """Replace the roster, and match the pool again"""
    return imports.import_files(context(), pool, [], incoming(files["file"]), form)


@routes.get("/pools/<pool>/roster")
@routes.response(200, schemas.Roster)
def show_roster(pool: str) -> Json:
    """Show the roster, its doubtful entries and the posts per politician"""
    return imports.show_roster(context(), pool)


@routes.post("/pools/<pool>/erasures")
@routes.arguments(schemas.Erasure)
@routes.response(202, Job)
def erase(body: Json, pool: str) -> Json:
    """Erase posts, or everything by authors, for good"""
    return imports.start_erasure(context(), pool, body["posts"], body["authors"])


@routes.post("/labelled")
@routes.arguments(schemas.File, location="files")
@routes.arguments(schemas.Reading, location="form")
@routes.response(202, schemas.ImportJob)
def add_labelled(files: Json, form: Json) -> Json:
    """Upload a labelled file for a campaign's gold, source, dev or test"""
    return imports.import_labelled(context(), incoming(files["file"]), form)


@routes.post("/previews")
@routes.arguments(schemas.Files, location="files")
@routes.arguments(schemas.Reading, location="form")
@routes.response(200, schemas.Preview)
def preview(files: Json, form: Json) -> Json:
    """Show how files would be read, without storing them"""
    return imports.preview_files(context(), *_parts(files), form)


_COLLECTOR = "/collectors/<int(max=2147483647):collector_id>"


@routes.post("/pools/<pool>/collectors")
@routes.arguments(schemas.NewCollector)
@routes.response(201, schemas.Collector)
def start_collector(body: Json, pool: str) -> Json:
    """Start collecting from X, Bluesky or Mastodon"""
    return collectors.start(context(), pool, body["kind"], body["settings"], body.get("token"))


@routes.get("/collectors")
@routes.response(200, schemas.CollectorList)
def list_collectors() -> Json:
    """List the collectors"""
    return {"collectors": collectors.show_all(context())}


@routes.get(_COLLECTOR)
@routes.response(200, schemas.Collector)
def show_collector(collector_id: int) -> Json:
    """Show a collector"""
    return collectors.show(context(), collector_id)


@routes.post(f"{_COLLECTOR}/stop")
@routes.response(200, schemas.Collector)
def stop_collector(collector_id: int) -> Json:
    """Stop a collector, and forget its token"""
    return collectors.stop(context(), collector_id)


@routes.post(f"{_COLLECTOR}/resume")
@routes.arguments(schemas.Resumption)
@routes.response(200, schemas.Collector)
def resume_collector(body: Json, collector_id: int) -> Json:
    """Go on from a collector's saved position"""
    return collectors.resume(context(), collector_id, body.get("cap"), body.get("token"))
