"""REST for assignments and answers."""

from typing import Any

from marshmallow import Schema, fields, validate

from sterling_coordinator.api import Text, blueprint
from sterling_coordinator.auth import current_user
from sterling_coordinator.context import context
from sterling_coordinator.labelling import answering

routes = blueprint("labelling", "Assignments and answers")
MAX_BATCH = 10_000


class AssignmentRequest(Schema):
    count = fields.Integer(strict=True, load_default=10, validate=validate.Range(1, MAX_BATCH))
    resume = fields.Boolean(load_default=False, metadata={"description": "Begin with the posts the caller holds."})


class Item(Schema):
    post_id = fields.String(required=True)
    text = fields.String(required=True)


class Assignment(Schema):
    items = fields.List(fields.Nested(Item), required=True)
    state = fields.String(required=True)


class Annotation(Schema):
    post_id = Text(required=True)
    labels = fields.List(Text(), required=True)
    confidence = fields.Integer(allow_none=True, strict=True, validate=validate.Range(1, 4))


class Annotations(Schema):
    annotations = fields.List(fields.Nested(Annotation), required=True, validate=validate.Length(max=MAX_BATCH))


class Receipt(Schema):
    saved = fields.Integer(required=True)
    unchanged = fields.Integer(required=True)
    budget = fields.Dict(fields.String(), fields.Integer())
    state = fields.String(required=True)


@routes.post("/campaigns/<name>/assignments")
@routes.arguments(AssignmentRequest, required=False)
@routes.response(200, Assignment)
def assign(body: dict[str, Any], name: str) -> dict[str, Any]:
    """Lease posts to the caller"""
    return answering.assign(context(), name, current_user(), **body)


@routes.post("/campaigns/<name>/annotations")
@routes.arguments(Annotations)
@routes.response(200, Receipt)
def annotate(body: dict[str, Any], name: str) -> dict[str, Any]:
    """Store answers; safe to repeat"""
    return answering.annotate(context(), name, current_user(), **body)
