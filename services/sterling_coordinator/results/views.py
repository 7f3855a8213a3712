"""REST for audits, reports, exports and the model's download."""

import json
from collections.abc import Callable
from urllib.parse import quote

import orjson
from flask import Response, send_file

from sterling.core import Json
from sterling_coordinator import jobs
from sterling_coordinator.api import blueprint
from sterling_coordinator.auth import View
from sterling_coordinator.context import context
from sterling_coordinator.results import buying, precision, quality, schemas, writeup
from sterling_coordinator.results.export import File, Wanted, export
from sterling_coordinator.results.formats import FORMATS
from sterling_coordinator.results.frozen import reading
from sterling_coordinator.results.report import report

routes = blueprint("results", "Audits, reports and exports")


def _a_file(*media_types: str) -> Callable[[View], View]:
    content = {kind.split(";")[0]: {"schema": {"type": "string", "format": "binary"}} for kind in media_types}
    document: Callable[[View], View] = routes.doc(responses={200: {"description": "A file", "content": content}})
    return document


@routes.get("/campaigns/<name>/export")
@routes.arguments(schemas.ExportQuery, location="query", unknown="raise")  # a mistyped filter must not export more
@_a_file(*(module.MEDIA_TYPE for module in FORMATS.values()))
def download_export(query: Json, name: str) -> Response:
    """Stream the gold and silver labels"""
    return attachment(export(context(), name, Wanted(**query)))


def attachment(file: File) -> Response:
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name)}",
        "Sterling-Notes": json.dumps(file.notes),
    }
    return Response(file.chunks, content_type=file.media_type, headers=headers)


@routes.get("/campaigns/<name>/report")
@routes.arguments(schemas.ReportQuery, location="query")
@routes.response(200, schemas.Report)
def show_report(query: Json, name: str) -> Response:
    """Estimate each label's share, overall or by group"""
    with reading(context(), name) as frozen:
        # Already in the schema's shape; taking thousands of rows through it would double the time.
        return Response(orjson.dumps(report(frozen, **query)), mimetype="application/json")


@routes.get("/campaigns/<name>/report.html")
@routes.arguments(schemas.ReportQuery, location="query")
@_a_file("text/html")
def download_report(query: Json, name: str) -> Response:
    """Write the results up as one self-contained page"""
    with reading(context(), name) as frozen:
        page = writeup.html(frozen, **query)
    return Response(page, headers={"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"})


@routes.get("/campaigns/<name>/audit")
@routes.response(200, schemas.AuditResult)
def show_audit(name: str) -> Json:
    """Show how good the frozen model is"""
    with reading(context(), name) as frozen:
        return quality.describe(frozen)


@routes.post("/campaigns/<name>/audit")
@routes.arguments(schemas.NewTopUp)
@routes.response(201, schemas.Purchase)
def top_up(body: Json, name: str) -> Json:
    """Buy more audit labels, for all posts or for one group"""
    return buying.top_up(context(), name, **body)


@routes.get("/campaigns/<name>/precision")
@routes.arguments(schemas.PrecisionQuery, location="query")
@routes.response(200, schemas.Promises)
def show_precision(query: Json, name: str) -> Json:
    """Show which silver labels can be guaranteed a precision"""
    with reading(context(), name) as frozen:
        return precision.describe(frozen, query["min_precision"])


@routes.post("/campaigns/<name>/precision")
@routes.arguments(schemas.NewCheck)
@routes.response(201, schemas.Purchase)
def check_precision(body: Json, name: str) -> Json:
    """Buy a fresh precision check of one label"""
    return buying.check(context(), name, **body)


@routes.post("/campaigns/<name>/benchmark")
@routes.arguments(schemas.NewBenchmark)
@routes.response(201, schemas.Purchase)
def draw_benchmark(body: Json, name: str) -> Json:
    """Draw random predictions for people to correct"""
    return buying.benchmark(context(), name, body["size"])


@routes.post("/campaigns/<name>/model")
@routes.response(202, jobs.Job)
def package_model(name: str) -> Json:
    """Pack the frozen model for download"""
    job = writeup.package_model(context(), name)
    with context().db.read() as conn:
        return jobs.describe(conn, job)


@routes.get("/campaigns/<name>/model/<int(max=2147483647):job_id>")
@_a_file("application/zip")
def download_model(name: str, job_id: int) -> Response:
    """Download the zip that a finished packing job made"""
    path = writeup.packed_model(context(), name, job_id)
    return send_file(path, "application/zip", as_attachment=True, download_name=f"{name}-model.zip")
