"""REST for people and their tokens."""

from marshmallow import Schema, fields, validate

from sterling.core import Json
from sterling_coordinator.api import Text, blueprint
from sterling_coordinator.auth import access, current_user
from sterling_coordinator.context import context
from sterling_coordinator.people import accounts

routes = blueprint("people", "People, invitations and tokens")
ROLE = validate.OneOf(["admin", "annotator"])
PERSON = "/people/<int(max=2147483647):person_id>"


class PersonChange(Schema):
    role = fields.String(validate=ROLE)
    campaigns = fields.List(Text(), metadata={"description": "Those that an annotator may label. Replaces the list."})


class NewPerson(Schema):
    name = Text(
        required=True,
        validate=validate.Regexp(r"\w([^\x00-\x1f\x7f]{0,78}\S)?\Z", error="Start with a letter, and use 80 at most."),
    )
    role = fields.String(load_default="annotator", validate=ROLE)
    campaigns = fields.List(Text(), load_default=list)


class Token(Schema):
    id = fields.Integer(required=True)
    kind = fields.String(required=True, validate=validate.OneOf(["api", "session", "invitation"]))
    created_at = fields.Float(required=True)
    expires_at = fields.Float(allow_none=True)


class Identity(Schema):
    id = fields.Integer(required=True)
    name = fields.String(required=True)
    role = fields.String(required=True, validate=ROLE)


class Me(Identity):
    campaigns = fields.List(fields.Dict(), required=True, metadata={"description": "Each with its name and state."})


class Person(Identity):
    campaigns = fields.List(fields.String(), required=True)
    tokens = fields.List(fields.Nested(Token), required=True)


class People(Schema):
    people = fields.List(fields.Nested(Person), required=True)


class Link(Schema):
    link = fields.String(required=True, metadata={"description": "Signs its holder in once, within seven days."})


class Invitation(Person, Link):
    pass


class Secret(Schema):
    token = fields.String(required=True, metadata={"description": "Shown this once."})


@routes.get("/me")
@routes.response(200, Me)
@access("annotator")
def me() -> Json:
    """Show who the caller is, and which campaigns they may label"""
    return accounts.me(context(), current_user())


@routes.get("/people")
@routes.response(200, People)
def every() -> Json:
    """List the people, with their campaigns and tokens"""
    return {"people": accounts.every(context())}


@routes.post("/people")
@routes.arguments(NewPerson)
@routes.response(201, Invitation)
def invite(body: Json) -> Json:
    """Invite somebody"""
    return accounts.invite(context(), **body)


@routes.patch(PERSON)
@routes.arguments(PersonChange)
@routes.response(200, Person)
def change(body: Json, person_id: int) -> Json:
    """Change somebody's role or campaigns"""
    return accounts.change(context(), person_id, **body)


@routes.delete(PERSON)
@routes.response(204)
def remove(person_id: int) -> None:
    """Shut somebody out; their answers stay"""
    accounts.remove(context(), person_id)


@routes.post(f"{PERSON}/links")
@routes.response(201, Link)
def new_link(person_id: int) -> Json:
    """Make a new sign-in link"""
    return {"link": accounts.new_link(context(), person_id)}


@routes.post(f"{PERSON}/tokens")
@routes.response(201, Secret)
def new_token(person_id: int) -> Json:
    """Make an API token"""
    return {"token": accounts.new_token(context(), person_id)}


@routes.delete("/tokens/<int(max=2147483647):token_id>")
@routes.response(204)
def revoke(token_id: int) -> None:
    """Revoke a token, a link or a browser's session"""
    accounts.revoke(context(), token_id)
