"""What every REST view shares: the blueprint class, the rule for names, and one shape for errors."""

import logging
import re
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeVar

import flask_smorest
from flask import Flask
from marshmallow import Schema, fields, validate
from werkzeug.exceptions import HTTPException

from sterling.core.errors import Invalid, SterlingError
from sterling.store.db import as_outage

log = logging.getLogger(__name__)

View = TypeVar("View")

PREFIX = "/api/v1"
NAME = validate.Regexp(
    r"\w[\w.-]{0,63}\Z", error="Use up to 64 letters, digits, dots, dashes and underscores, starting with a letter."
)


class Routes(Protocol):
    """flask-smorest's blueprint, which has no types of its own. What Sterling calls on it are decorators."""

    def __getattr__(self, name: str) -> Callable[..., Callable[[View], View]]: ...


def blueprint(name: str, description: str) -> Routes:
    routes: Routes = flask_smorest.Blueprint(name, __name__, url_prefix=PREFIX, description=description)
    return routes


class Text(fields.String):
    """A string that both databases can store: no NUL, and no half of a surrogate pair."""

    default_error_messages = {"unstorable": "Holds a character that is not text."}

    def _deserialize(self, *args: Any, **options: Any) -> str:
        if re.search("[\\x00\\ud800-\\udfff]", text := super()._deserialize(*args, **options)):
            raise self.make_error("unstorable")
        return text


class ErrorDetail(Schema):
    code = fields.String(required=True)
    message = fields.String(required=True)


class Error(Schema):
    error = fields.Nested(ErrorDetail, required=True)


class Api(flask_smorest.Api):  # type: ignore[misc]
    ERROR_SCHEMA = Error

    def _register_error_handlers(self) -> None:
        app: Flask = self._app
        app.register_error_handler(Exception, error_reply)


def problems(messages: Any, path: str = "") -> Iterator[str]:
    """Marshmallow's nested messages as sentences that name their field."""
    if isinstance(messages, dict):
        for name, inner in messages.items():
            yield from problems(inner, path if name == "_schema" else f"{path}.{name}".lstrip("."))
    else:
        yield f"{path}: {messages[0]}" if path else str(messages[0])


def describe(error: Exception) -> tuple[int, str, str]:
    """An error's HTTP status, code and message. A bug is logged here, and its text is not shown."""
    if isinstance(error, HTTPException):
        if not (messages := getattr(error, "data", {}).get("messages")):
            return error.code or 500, error.name.lower().replace(" ", "_"), error.description or error.name
        error = Invalid(" ".join([text for place in messages.values() for text in problems(place)][:5]))
    elif outage := as_outage(error):
        log.warning("a request was refused: %s", outage)
        error = outage
    if not isinstance(error, SterlingError):
        log.error("a request failed", exc_info=error)
        error = SterlingError("Sterling met an unexpected error. The coordinator's log has details.")
    return error.status, error.code, str(error)


def error_reply(error: Exception) -> tuple[dict[str, Any], int]:
    status, code, message = describe(error)
    return {"error": {"code": code, "message": message}}, status
