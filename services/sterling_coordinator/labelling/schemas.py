"""Requests and replies about assignments, answers, agreement and the codebook."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from sterling_coordinator.api import Text
from sterling_coordinator.campaigns.schemas import MAX_LABELS, LabelEntry

MAX_BATCH = 10_000
ID = validate.Range(0, 2**31 - 1)


def _about(description: str) -> dict[str, str]:
    return {"description": description}


def _label_names(**options: Any) -> fields.List[str]:
    return fields.List(Text(), validate=validate.Length(max=MAX_LABELS), **options)


class AssignmentRequest(Schema):
    count = fields.Integer(strict=True, load_default=10, validate=validate.Range(1, MAX_BATCH))
    resume = fields.Boolean(load_default=False, metadata=_about("Begin with, and renew, the posts the caller holds."))


class Release(Schema):
    after = fields.Integer(load_default=0, validate=validate.Range(0, 3600), metadata=_about("Seconds of grace."))


class Mention(Schema):
    politician = fields.String(required=True)
    start = fields.Integer(required=True, metadata=_about("In code points."))
    end = fields.Integer(required=True)


class Post(Schema):
    post_id = fields.String(required=True)
    text = fields.String(required=True)
    direction = fields.String(validate=validate.OneOf(["ltr", "rtl"]))
    mentions = fields.List(fields.Nested(Mention))


class Item(Post):
    suggested = _label_names(metadata=_about("The model's labels, where they may be shown. Never in an audit."))


class Progress(Schema):
    state = fields.String(required=True, metadata=_about("An annotator sees `labelling` during the audit too."))
    pilot = fields.Boolean(metadata=_about("The pilot is under way, and lasts until an admin ends it."))
    budget = fields.Dict(fields.String(), fields.Integer())
    answered = fields.Integer(metadata=_about("By the caller, in all."))
    codebook_version = fields.Integer()


class Assignment(Progress):
    items = fields.List(fields.Nested(Item), required=True)


class PostId(Schema):
    post_id = Text(required=True)


class Annotation(PostId):
    labels = _label_names(metadata=_about("Required unless the post is skipped. Under multi-label, may be empty."))
    skip = fields.Boolean()
    confidence = fields.Integer(allow_none=True, strict=True, validate=validate.Range(1, 4))
    note = Text(allow_none=True, validate=validate.Length(max=2000))

    @validates_schema
    def labels_or_skip(self, data: dict[str, Any], **_: Any) -> None:
        if ("labels" in data) == bool(data.get("skip")):
            raise ValidationError("Either give the post's labels, or skip it.", "labels")


class Annotations(Schema):
    annotations = fields.List(fields.Nested(Annotation), required=True, validate=validate.Length(max=MAX_BATCH))


class Receipt(Progress):
    saved = fields.Integer(required=True)
    unchanged = fields.Integer(required=True)
    late = fields.List(fields.String(), metadata=_about("Posts whose answer is kept, but came too late to count."))


class Count(Schema):
    count = fields.Integer(load_default=25, validate=validate.Range(1, 1000))


class HistoryQuery(Count):
    before = fields.Integer(validate=ID, metadata=_about("The `next` of the page before."))
    everyone = fields.Boolean(metadata=_about("Not only the caller's. For admins."))
    noted = fields.Boolean(metadata=_about("Only answers with a note."))


class Answer(Schema):
    person = fields.String()
    labels = _label_names(required=True)
    kind = fields.String(required=True, validate=validate.OneOf(["paid", "pilot", "skip", "late"]))
    confidence = fields.Integer(allow_none=True)
    note = fields.String(allow_none=True)
    codebook_version = fields.Integer()
    created_at = fields.Float()


class AnsweredPost(Post, Answer):
    earlier = fields.List(fields.Nested(Answer), metadata=_about("The answers that were changed or undone."))


class History(Schema):
    annotations = fields.List(fields.Nested(AnsweredPost), required=True)
    next = fields.Integer(allow_none=True)


class SearchQuery(Count):
    q = Text(validate=validate.Length(max=500), metadata=_about('Words and "quoted phrases" that must all occur.'))
    like = Text(metadata=_about("The id of a post to find the like of."))
    after = fields.Integer(validate=ID, metadata=_about("The `next` of the page before."))


class Hits(Schema):
    posts = fields.List(fields.Nested(Post), required=True)
    next = fields.Integer(allow_none=True)


class Member(Schema):
    id = fields.Integer(required=True)
    name = fields.String(required=True)
    role = fields.String(required=True)
    paid = fields.Integer()
    pilot = fields.Integer()
    skip = fields.Integer()
    late = fields.Integer()
    cost = fields.Float(allow_none=True, metadata=_about("Paid answers times the campaign's price."))


class Team(Schema):
    people = fields.List(fields.Nested(Member), required=True)


class AgreementQuery(Schema):
    between = fields.List(Text(), validate=validate.Length(2, 100), metadata=_about("Only these people's answers."))


class Coefficient(Schema):
    value = fields.Float(required=True)
    low = fields.Float(required=True)
    high = fields.Float(required=True)


class AgreementRow(Schema):
    label = fields.String()
    people = fields.List(fields.String())
    posts = fields.Integer(required=True)
    agreed = fields.Float(allow_none=True, metadata=_about("The share of posts on which all agree."))
    alpha = fields.Nested(Coefficient, allow_none=True)
    kappa = fields.Nested(Coefficient, allow_none=True)


class Agreement(Schema):
    overall = fields.Nested(AgreementRow, required=True)
    labels = fields.List(fields.Nested(AgreementRow), required=True)
    pairs = fields.List(fields.Nested(AgreementRow), required=True)


class Case(Item):
    gold_id = fields.Integer(required=True)
    labels = _label_names(required=True, metadata=_about("The gold label as it stands."))
    probability = fields.Float(metadata=_about("What the model gives the gold label."))
    votes = fields.List(fields.Nested(Answer))


class Cases(Schema):
    posts = fields.List(fields.Nested(Case), required=True)
    total = fields.Integer(required=True)


class Ruling(Schema):
    labels = _label_names(required=True)


class Curve(Schema):
    points = fields.List(fields.Dict(), required=True, metadata=_about("Each has labels, macro_f1 and std."))


class LabelChange(LabelEntry):
    name = Text(validate=validate.Length(1, 100))


class Merge(Schema):
    into = fields.Integer(required=True, strict=True, validate=ID, metadata=_about("The id of the label that stays."))


class Codebook(Schema):
    version = fields.Integer(required=True)
    multi_label = fields.Boolean(required=True)
    labels = fields.List(fields.Dict(), required=True)
    changes = fields.List(fields.Dict(), metadata=_about("Newest first, each with the labels as they were before."))
