"""What the results routes take and give."""

from marshmallow import Schema, fields, validate
from webargs.fields import DelimitedList

from sterling_coordinator.results.export import FORMS, ORIGINS
from sterling_coordinator.results.formats import FORMATS

PRECISION = validate.Range(0.5, 0.995)
SIZE = validate.Range(1, 20_000)
TWO_COLUMNS = validate.Length(max=2, error="Cross two columns at most.")


class ExportQuery(Schema):
    format = fields.String(load_default="jsonl", validate=validate.OneOf(FORMATS))
    form = fields.String(load_default="posts", validate=validate.OneOf(FORMS))
    origin = fields.String(load_default="both", validate=validate.OneOf(ORIGINS))
    min_confidence = fields.Float(validate=validate.Range(0, 1))
    min_precision = fields.Float(validate=PRECISION)


class ReportQuery(Schema):
    by = DelimitedList(fields.String(), load_default=(), validate=TWO_COLUMNS)
    between = fields.List(fields.String(), load_default=(), validate=validate.Length(equal=2))


class PrecisionQuery(Schema):
    min_precision = fields.Float(required=True, validate=PRECISION)


class NewBenchmark(Schema):
    size = fields.Integer(required=True, strict=True, validate=SIZE)


class NewTopUp(NewBenchmark):
    by = fields.List(fields.String(), load_default=(), validate=TWO_COLUMNS)
    group = fields.String(load_default=None)


class NewCheck(PrecisionQuery):
    label = fields.String(required=True)
    size = fields.Integer(load_default=None, strict=True, validate=SIZE)


class Purchase(Schema):
    queued = fields.Integer(required=True)
    budget = fields.Integer(required=True)
    budget_added = fields.Integer(required=True)


class Interval(Schema):
    value = fields.Float(required=True, allow_none=True)
    low = fields.Float(required=True)
    high = fields.Float(required=True)


class ReportRow(Schema):
    group = fields.String(required=True)
    label = fields.String(required=True)
    posts = fields.Integer(required=True)
    share = fields.Float(required=True, allow_none=True)
    low = fields.Float(required=True, allow_none=True)
    high = fields.Float(required=True, allow_none=True)
    model_share = fields.Float(required=True)
    model_posts = fields.Integer(required=True)
    audit_labels = fields.Integer(required=True)
    status = fields.String(
        required=True, validate=validate.OneOf(["audited", "exact", "too little audit", "unaudited"])
    )
    recall = fields.Nested(Interval, allow_none=True)
    false_positive_rate = fields.Nested(Interval, allow_none=True)
    politicians = fields.Integer()
    politician_mean = fields.Nested(Interval, allow_none=True)
    without_top_five = fields.Nested(Interval, allow_none=True)


class Difference(Schema):
    label = fields.String(required=True)
    first = fields.String(required=True)
    second = fields.String(required=True)
    posts = fields.Nested(Interval, allow_none=True)
    politicians = fields.Nested(Interval, allow_none=True)


class Report(Schema):
    campaign = fields.String(required=True)
    model_id = fields.Integer(required=True)
    by = fields.List(fields.String(), required=True)
    audited = fields.Boolean(required=True)
    rows = fields.List(fields.Nested(ReportRow), required=True)
    differences = fields.List(fields.Nested(Difference), required=True)
    notes = fields.List(fields.String(), required=True)


class LabelQuality(Schema):
    label = fields.String(required=True)
    precision = fields.Nested(Interval, required=True)
    recall = fields.Nested(Interval, required=True)
    f1 = fields.Nested(Interval, required=True)


class AuditResult(Schema):
    model_id = fields.Integer(required=True)
    audited = fields.Boolean(required=True)
    posts = fields.Integer(required=True)
    outside = fields.Integer(required=True)
    answered = fields.Integer(required=True)
    skipped = fields.Integer(required=True)
    deleted = fields.Integer(required=True)
    top_ups = fields.Integer(required=True)
    labels = fields.List(fields.Nested(LabelQuality), required=True)
    calibration = fields.List(fields.Dict(), required=True)
    benchmark = fields.Dict(allow_none=True)
    notes = fields.List(fields.String(), required=True)


class LabelPromise(Schema):
    label = fields.String(required=True)
    threshold = fields.Float(allow_none=True)
    evidence = fields.String(allow_none=True)
    silver = fields.Integer(required=True)
    kept = fields.Integer(required=True)
    coverage = fields.Float(allow_none=True)
    recall = fields.Nested(Interval, allow_none=True)
    check = fields.Dict(allow_none=True)
    summary = fields.String(required=True)


class Promises(Schema):
    min_precision = fields.Float(required=True)
    confidence = fields.Float(required=True)
    labels = fields.List(fields.Nested(LabelPromise), required=True)
