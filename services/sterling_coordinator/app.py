"""Wiring: the Flask application and everything that it serves."""

import json
from importlib.metadata import version

from flask import Flask, Response, request

from sterling.core.errors import Invalid
from sterling.settings import Settings
from sterling.store.artifacts import Artifacts
from sterling.store.db import Database
from sterling_coordinator import auth, jobs, metrics, web
from sterling_coordinator.api import PREFIX, Api
from sterling_coordinator.campaigns import views as campaigns
from sterling_coordinator.context import Context
from sterling_coordinator.integrations import reference
from sterling_coordinator.integrations import views as integrations
from sterling_coordinator.labelling import views as labelling
from sterling_coordinator.people import views as people
from sterling_coordinator.pools import views as pools
from sterling_coordinator.results import views as results

MAX_REQUEST_BYTES = 16 << 20  # a view that takes a file raises `request.max_content_length` for itself


def _require_readable_json() -> None:
    """Python's parser has limits of its own, and the errors for those would otherwise count as Sterling's faults."""
    try:
        if request.is_json and request.get_data():
            json.loads(request.get_data())
    except RecursionError:
        raise Invalid("The request is nested too deeply.") from None
    except ValueError as error:
        raise Invalid(f"The request is not valid JSON: {str(error).partition(';')[0]}.") from None


def create_app(settings: Settings) -> Flask:
    ctx = Context(settings, Database(settings.database_url), Artifacts.of(settings))
    app = Flask(__name__, static_folder=None)
    app.extensions["sterling"] = ctx
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        API_TITLE="Sterling",
        API_VERSION=version("sterling-labels"),
        OPENAPI_VERSION="3.0.3",
        OPENAPI_URL_PREFIX=PREFIX,
        API_SPEC_OPTIONS={"security": [{"token": []}]},
    )
    api = Api(app)
    api.spec.components.security_scheme("token", {"type": "http", "scheme": "bearer"})
    for module in (pools, jobs, campaigns, labelling, people, results, integrations):
        api.register_blueprint(module.routes)
    metrics.install(app)
    web.install(app)
    app.register_blueprint(reference.page)
    app.before_request(auth.authenticate)
    app.before_request(_require_readable_json)

    @app.get("/healthz")
    @auth.access("public")
    def health() -> dict[str, str]:
        with ctx.db.read():
            return {"status": "ok"}

    @app.after_request
    def send_jobs(response: Response) -> Response:
        if request.method != "GET":
            ctx.wake.set()
        return response

    auth.ensure_admin_token(ctx)
    return app
