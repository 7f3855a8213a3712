"""What the pool routes take and give."""

from flask_smorest.fields import Upload
from marshmallow import Schema, fields, validate

from sterling.core.collectors import KINDS
from sterling_coordinator.api import NAME
from sterling_coordinator.jobs import Job

_SHORT = validate.Regexp(r"[^\x00-\x1f\ud800-\udfff]{1,500}\Z", error="Use 1 to 500 printable characters.")


def _about(description: str) -> dict[str, str]:
    return {"description": description}


class NewPool(Schema):
    name = fields.String(required=True, validate=NAME)


class Pool(NewPool):
    posts = fields.Integer(required=True)
    has_roster = fields.Boolean(required=True)
    mentioning = fields.Integer(required=True, metadata=_about("Posts with a mention by handle, full name or hashtag."))
    mentions = fields.Dict(fields.String(), fields.Integer(), required=True, metadata=_about("Posts per method."))
    ambiguous = fields.Integer(required=True, metadata=_about("Posts with a name that fits several politicians."))
    columns = fields.List(fields.String(), required=True, metadata=_about("The files' own columns."))


class PoolList(Schema):
    pools = fields.List(fields.Nested(Pool), required=True)


class Politician(Schema):
    name = fields.String(required=True)
    party = fields.String(allow_none=True)
    handles = fields.List(fields.String())
    extra = fields.Dict()
    posts = fields.Integer()


class Roster(Schema):
    politicians = fields.List(fields.Nested(Politician), required=True)
    doubts = fields.List(fields.String(), required=True)


class DateOrder(Schema):
    date_order = fields.String(validate=validate.OneOf(["dmy", "mdy"]), metadata=_about("How to read 01/02/2024."))


class Reading(DateOrder):
    text_column = fields.String(validate=_SHORT)
    id_column = fields.String(validate=_SHORT)
    date_column = fields.String(validate=_SHORT)
    author_column = fields.String(validate=_SHORT)
    label_column = fields.String(validate=_SHORT)
    encoding = fields.String(validate=_SHORT)


class RosterForm(DateOrder):
    create = fields.Boolean(metadata=_about("Make the pool if there is none. It is removed if the import fails."))


class ImportForm(Reading, RosterForm):
    pass


class PoolConfirmation(Schema):
    confirm = fields.String(metadata=_about("The name again, if the pool has campaigns."))


class File(Schema):
    file = Upload(required=True)


class Files(Schema):
    file = fields.List(Upload(), required=True, validate=validate.Length(min=1))
    roster = Upload(metadata=_about("Replaces the pool's roster in the same step."))


class ImportJob(Job):
    pool = fields.String(required=True)


class Preview(Schema):
    files = fields.List(fields.Dict(), metadata=_about("Per file: its formats, the columns found, and notes."))
    sampled = fields.Integer(metadata=_about("How many posts the counts are of."))
    posts = fields.List(fields.Dict())
    mentioning = fields.List(fields.Dict())
    mentions = fields.Dict()
    labels = fields.Dict()
    languages = fields.Dict()
    problems = fields.List(fields.Dict())
    roster = fields.Dict(allow_none=True)


class Erasure(Schema):
    posts = fields.List(fields.String(validate=_SHORT), load_default=list, metadata=_about("Post ids."))
    authors = fields.List(fields.String(validate=_SHORT), load_default=list, metadata=_about("Names or account ids."))


class SetAsideQuery(Schema):
    job = fields.Integer(validate=validate.Range(1, 2**31 - 1), metadata=_about("Only the rows of this import."))


class WithToken(Schema):
    token = fields.String(
        load_only=True,
        validate=validate.Regexp(r"[!-~]{1,2000}\Z", error="A token has only ASCII characters, and no spaces."),
        metadata=_about("The platform's bearer token. It is never shown again."),
    )


class NewCollector(WithToken):
    kind = fields.String(required=True, validate=validate.OneOf(list(KINDS)))
    settings = fields.Dict(fields.String(), load_default=dict, metadata=_about("See docs/collectors.md."))


class Resumption(WithToken):
    cap = fields.Float(metadata=_about("A new spending cap in US dollars, including what is already spent."))


class Collector(Schema):
    id = fields.Integer(required=True)
    pool = fields.String(required=True)
    kind = fields.String(required=True)
    state = fields.String(required=True, validate=validate.OneOf(["running", "stopped", "finished", "failed"]))
    settings = fields.Dict(required=True)
    stored = fields.Integer(required=True)
    erased = fields.Integer(required=True)
    spent = fields.Float(required=True, metadata=_about("US dollars, at most."))
    last_post_age = fields.Float(allow_none=True, metadata=_about("Seconds since it last stored a post."))
    message = fields.String(allow_none=True, metadata=_about("Why it waits, or why it ended."))


class CollectorList(Schema):
    collectors = fields.List(fields.Nested(Collector), required=True)
