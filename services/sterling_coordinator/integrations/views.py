"""REST for handouts and for Label Studio's ML-backend protocol."""

from flask import Response
from marshmallow import EXCLUDE, Schema, fields, validate

from sterling.core import Json
from sterling_coordinator.api import Text, blueprint
from sterling_coordinator.auth import current_user, token_as_password
from sterling_coordinator.context import context
from sterling_coordinator.integrations import handouts, label_studio
from sterling_coordinator.labelling.schemas import Receipt
from sterling_coordinator.pools.schemas import File
from sterling_coordinator.pools.views import incoming
from sterling_coordinator.results.views import attachment
from sterling_coordinator.web.frame import campaign_named

routes = blueprint("integrations", "Labelling in a spreadsheet or in Label Studio")
BACKEND = "/campaigns/<name>/label-studio"


class Handout(Schema):
    count = fields.Integer(strict=True, load_default=100, validate=validate.Range(1, 10_000))
    days = fields.Float(load_default=7, validate=validate.Range(0.001, 365))
    format = fields.String(load_default="xlsx", validate=validate.OneOf(handouts.KINDS))


class Recalled(Schema):
    recalled = fields.Integer(required=True)


class Returning(Schema):
    replace = fields.Boolean(load_default=False, metadata={"description": "Let the file change earlier answers."})


class Returned(Receipt):
    unlabelled = fields.Integer()
    erased = fields.Integer()


class Foreign(Schema):
    """Label Studio sends much that Sterling has no use for."""

    class Meta:
        unknown = EXCLUDE


class Task(Foreign):
    data = fields.Dict(required=True)


class Setup(Foreign):
    schema = Text(required=True)


class Tasks(Foreign):
    tasks = fields.List(fields.Nested(Task), required=True)
    label_config = Text(required=True)


class Project(Foreign):
    label_config = Text(required=True)


class Value(Foreign):
    choices = fields.List(Text())


class Result(Foreign):
    from_name = Text()
    value = fields.Nested(Value, load_default=dict)


class ForeignAnnotation(Foreign):
    result = fields.List(fields.Nested(Result), load_default=list)
    was_cancelled = fields.Boolean(load_default=False)


class Event(Foreign):
    action = Text(required=True)
    project = fields.Nested(Project)
    task = fields.Nested(Task)
    annotation = fields.Nested(ForeignAnnotation)


class Reply(Schema):
    status = fields.String()
    model_version = fields.String()
    results = fields.List(fields.Dict())
    label_config = fields.String()


@routes.post("/campaigns/<name>/handouts")
@routes.arguments(Handout, required=False)
@routes.response(200, {"type": "string", "format": "binary"}, content_type="*/*")
def hand_out(body: Json, name: str) -> Response:
    """Reserve the next posts, and get them as a spreadsheet or as Label Studio tasks"""
    return attachment(handouts.hand_out(context(), name, current_user(), **body))


@routes.delete("/campaigns/<name>/handouts")
@routes.response(200, Recalled)
def recall(name: str) -> Json:
    """Free the posts that are out in files"""
    return handouts.recall(context(), name)


@routes.post("/campaigns/<name>/returns")
@routes.arguments(File, location="files")
@routes.arguments(Returning, location="form")
@routes.response(200, Returned)
def take_back(files: Json, form: Json, name: str) -> Json:
    """Store the answers in a filled-in spreadsheet or a Label Studio export"""
    return handouts.take_back(context(), name, current_user(), incoming(files["file"]), form["replace"])


@routes.get(f"{BACKEND}/health")
@routes.response(200, Reply)
@token_as_password
def health(name: str) -> Json:
    """Label Studio: check the connection, and get a labelling configuration that fits"""
    return {"status": "UP", "label_config": label_studio.configuration(campaign_named(name))}


@routes.post(f"{BACKEND}/setup")
@routes.arguments(Setup)
@routes.response(200, Reply)
@token_as_password
def setup(body: Json, name: str) -> Json:
    """Label Studio: check that a project has the campaign's labels"""
    label_studio.read_form(campaign := campaign_named(name), body["schema"])
    return {"model_version": label_studio.version(campaign)}


@routes.post(f"{BACKEND}/predict")
@routes.arguments(Tasks)
@routes.response(200, Reply)
@token_as_password
def predict(body: Json, name: str) -> Json:
    """Label Studio: predict tasks"""
    form = label_studio.read_form(campaign := campaign_named(name), body["label_config"])
    texts = [str(task["data"].get(form.field, "")) for task in body["tasks"]]
    return {"results": label_studio.predictions(context(), campaign, form, texts)}


@routes.post(f"{BACKEND}/webhook")
@routes.arguments(Event)
@routes.response(201, Reply)
@token_as_password
def webhook(event: Json, name: str) -> Json:
    """Label Studio: take an annotation as a gold label"""
    campaign, complete = campaign_named(name), {"project", "task", "annotation"} <= event.keys()
    if (
        complete
        and event["action"] in ("ANNOTATION_CREATED", "ANNOTATION_UPDATED")
        and not event["annotation"]["was_cancelled"]
    ):
        form, data = label_studio.read_form(campaign, event["project"]["label_config"]), event["task"]["data"]
        labels = label_studio.chosen(form, event["annotation"])
        row = handouts.Returned(str(data.get("id")), str(data.get(form.field, "")), labels, data)
        handouts.answer(context(), name, current_user(), [row], replace=True)
    return {"status": "ok"}
