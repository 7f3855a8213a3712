"""Requests and replies about campaigns."""

from typing import Any

from marshmallow import Schema, fields, post_load, pre_load, validate

from sterling.core.options import Options
from sterling_coordinator.api import NAME, Text
from sterling_coordinator.jobs import Job
from sterling_coordinator.option_fields import fields_of

MAX_LABELS = 500
MAX_BUDGET = 10_000_000
BUDGET = validate.Range(0, MAX_BUDGET, error="Must be between {min} and {max}, not {input}.")
STATES = ("labelling", "training", "auditing", "done", "paused", "failed")


class LabelEntry(Schema):
    """A label's name, or an object that has the name and more."""

    name = Text(required=True, validate=validate.Length(1, 100))
    description = Text(validate=validate.Length(max=5000))
    keywords = fields.List(Text(validate=validate.Length(1, 100)), validate=validate.Length(max=100))

    @pre_load
    def from_name(self, data: Any, **_: Any) -> Any:
        entry = {"name": data} if isinstance(data, str) else data
        if isinstance(entry, dict) and isinstance(entry.get("name"), str):
            return entry | {"name": entry["name"].strip()}
        return entry


class NewCampaign(Schema):
    name = fields.String(required=True, validate=NAME)
    pool = Text(required=True)
    labels = fields.List(
        fields.Nested(LabelEntry),
        required=True,
        validate=validate.Length(2, MAX_LABELS, error="Give between {min} and {max} labels."),
    )
    budget = fields.Integer(required=True, strict=True, validate=BUDGET)

    class Meta:
        include = fields_of(Options)

    @post_load
    def gather_options(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        basics = {name: data.pop(name) for name in ("name", "pool", "labels", "budget")}
        return basics | {"options": Options.from_json(data)}


class NewBudget(Schema):
    budget = fields.Integer(required=True, strict=True, validate=BUDGET, metadata={"description": "The new total."})


class Reopening(Schema):
    budget = fields.Integer(strict=True, validate=BUDGET, load_default=None, metadata={"description": "The new total."})


class Confirmation(Schema):
    confirm = fields.String(load_default=None, metadata={"description": "The name again, if it holds gold labels."})


class Budget(Schema):
    total = fields.Integer(required=True)
    spent = fields.Integer(required=True)
    reserved = fields.Integer(required=True, metadata={"description": "Handed out and not answered yet."})
    audit = fields.Integer(required=True, metadata={"description": "The part of the total kept for the audit."})


class CampaignStatus(Schema):
    name = fields.String(required=True)
    pool = fields.String(required=True)
    state = fields.String(required=True, validate=validate.OneOf(STATES))
    piloting = fields.Boolean()
    round = fields.Integer(required=True)
    budget = fields.Nested(Budget, required=True)
    labels = fields.List(fields.String(), required=True)
    codebook = fields.List(fields.Dict())
    counts = fields.Dict(fields.String(), fields.Integer(), metadata={"description": "Training labels per class."})
    message = fields.String(metadata={"description": "Where the campaign stands, and what to do next."})
    helping = fields.String(metadata={"description": "Whether more labels are still helping."})
    warning = fields.String(allow_none=True, metadata={"description": "Set when a job has no worker."})
    error = fields.String(allow_none=True)
    stop_reason = fields.String(allow_none=True)
    encoder = fields.String(allow_none=True)
    device = fields.String(allow_none=True)
    model_id = fields.Integer(allow_none=True, metadata={"description": "The frozen model."})
    scored = fields.Float(metadata={"description": "Share of the pool that the final model has scored."})
    jobs = fields.List(fields.Nested(Job))
    options = fields.Dict()
    power = fields.Dict(allow_none=True, metadata={"description": "On creation with `compare`: what it can detect."})


class Campaigns(Schema):
    campaigns = fields.List(fields.Nested(CampaignStatus), required=True)


class Round(Schema):
    number = fields.Integer(required=True)
    strategy = fields.String(required=True)
    learner = fields.String(required=True, metadata={"description": "What ranked the posts."})
    model_id = fields.Integer(allow_none=True, metadata={"description": "The deep model, if one took part."})
    labels = fields.Integer(metadata={"description": "How many labels there were when the round began."})
    posts = fields.List(fields.String(), metadata={"description": "The ids of the posts handed out."})
    spent = fields.Integer()
    pick_seconds = fields.Float()
    created_at = fields.Float()
    answered_at = fields.Float(allow_none=True, metadata={"description": "The time of its last answer."})


class Rounds(Schema):
    rounds = fields.List(fields.Nested(Round), required=True)


class Model(Schema):
    id = fields.Integer(required=True)
    labels = fields.Integer(required=True, metadata={"description": "How many answers it was trained on."})
    picks = fields.Boolean(metadata={"description": "It helps to pick posts."})
    finished = fields.Boolean(metadata={"description": "It was trained as a final model is."})
    final = fields.Boolean()
    dev = fields.Dict(allow_none=True)
    test = fields.Dict(allow_none=True)
    kappa = fields.Float(allow_none=True, metadata={"description": "Agreement with the model before it."})
    training = fields.Dict()
    created_at = fields.Float()


class Models(Schema):
    models = fields.List(fields.Nested(Model), required=True)


class TestOutcome(Schema):
    truth = fields.List(fields.List(fields.Integer()), metadata={"description": "Label positions for each post."})
    predicted = fields.List(fields.List(fields.Integer()))


class Texts(Schema):
    texts = fields.List(Text(), required=True, validate=validate.Length(1, 1000))


class Prediction(Schema):
    labels = fields.List(fields.String(), required=True)
    probabilities = fields.Dict(fields.String(), fields.Float(), required=True)
    confidence = fields.Float(required=True)
    uncertainty = fields.Float(required=True, metadata={"description": "Entropy, scaled to lie between 0 and 1."})


class Predictions(Schema):
    model_id = fields.Integer(required=True)
    predictions = fields.List(fields.Nested(Prediction), required=True)
