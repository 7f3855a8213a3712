"""REST for assignments, answers, their review, and the codebook."""

from sterling.core import Json
from sterling_coordinator.api import blueprint
from sterling_coordinator.auth import access, current_user
from sterling_coordinator.campaigns.schemas import LabelEntry
from sterling_coordinator.context import context
from sterling_coordinator.labelling import answering, assigning, assist, codebook, review, schemas

routes = blueprint("labelling", "Assignments, answers, agreement and the codebook")


@routes.post("/campaigns/<name>/assignments")
@routes.arguments(schemas.AssignmentRequest, required=False)
@routes.response(200, schemas.Assignment)
@access("annotator")
def assign(body: Json, name: str) -> Json:
    """Lease posts to the caller"""
    return assigning.assign(context(), name, current_user(), **body)


@routes.delete("/campaigns/<name>/assignments")
@routes.arguments(schemas.Release, location="query")
@routes.response(204)
@access("annotator")
def release(query: Json, name: str) -> None:
    """Give back the posts that the caller holds"""
    assigning.release(context(), name, current_user(), **query)


@routes.post("/campaigns/<name>/annotations")
@routes.arguments(schemas.Annotations)
@routes.response(200, schemas.Receipt)
@access("annotator")
def annotate(body: Json, name: str) -> Json:
    """Store answers; safe to repeat"""
    return answering.annotate(context(), name, current_user(), **body)


@routes.post("/campaigns/<name>/undo")
@routes.arguments(schemas.PostId)
@routes.response(200, schemas.Receipt)
@access("annotator")
def undo(body: Json, name: str) -> Json:
    """Withdraw the caller's answer to a post, and lease it to them again"""
    return answering.undo(context(), name, current_user(), **body)


@routes.get("/campaigns/<name>/annotations")
@routes.arguments(schemas.HistoryQuery, location="query")
@routes.response(200, schemas.History)
@access("annotator")
def history(query: Json, name: str) -> Json:
    """List the caller's answers, with their history"""
    return review.history(context(), name, current_user(), **query)


@routes.get("/campaigns/<name>/search")
@routes.arguments(schemas.SearchQuery, location="query")
@routes.response(200, schemas.Hits)
@access("annotator")
def search(query: Json, name: str) -> Json:
    """Find unlabelled posts by keyword, or by likeness to one post"""
    return assist.find(context(), name, current_user(), **query)


@routes.delete("/campaigns/<name>/pilot")
@routes.response(204)
def end_pilot(name: str) -> None:
    """End the pilot, and start spending the budget"""
    assigning.end_pilot(context(), name)


@routes.get("/campaigns/<name>/team")
@routes.response(200, schemas.Team)
def team(name: str) -> Json:
    """Count each person's answers"""
    return review.team(context(), name)


@routes.get("/campaigns/<name>/agreement")
@routes.arguments(schemas.AgreementQuery, location="query")
@routes.response(200, schemas.Agreement)
def agreement(query: Json, name: str) -> Json:
    """Show Krippendorff's alpha and Cohen's kappa: overall, per label and per pair"""
    return review.agreement(context(), name, **query)


@routes.get("/campaigns/<name>/disagreements")
@routes.arguments(schemas.Count, location="query")
@routes.response(200, schemas.Cases)
def disagreements(query: Json, name: str) -> Json:
    """List the posts whose votes differ and that nobody has settled"""
    return review.disagreements(context(), name, **query)


@routes.get("/campaigns/<name>/doubtful")
@routes.arguments(schemas.Count, location="query")
@routes.response(200, schemas.Cases)
def doubtful(query: Json, name: str) -> Json:
    """List the training labels that the model, under cross-validation, thinks are wrong"""
    return review.doubtful(context(), name, **query)


@routes.put("/campaigns/<name>/gold/<int(max=2147483647):gold_id>")
@routes.arguments(schemas.Ruling)
@routes.response(204)
def rule(body: Json, name: str, gold_id: int) -> None:
    """Settle a disagreement or a doubtful label"""
    review.rule(context(), name, current_user(), gold_id, **body)


@routes.get("/campaigns/<name>/curve")
@routes.response(200, schemas.Curve)
def curve(name: str) -> Json:
    """Cross-validate the quick learner on growing parts of the training labels"""
    return assist.curve(context(), name)


@routes.get("/campaigns/<name>/labels")
@routes.response(200, schemas.Codebook)
@access("annotator")
def show_codebook(name: str) -> Json:
    """Show the codebook and its earlier versions"""
    return codebook.show(context(), name)


@routes.post("/campaigns/<name>/labels")
@routes.arguments(LabelEntry)
@routes.response(201, schemas.Codebook)
def add_label(body: Json, name: str) -> Json:
    """Add a label"""
    codebook.add(context(), name, current_user(), body)
    return codebook.show(context(), name)


@routes.patch("/campaigns/<name>/labels/<int:label_id>")
@routes.arguments(schemas.LabelChange)
@routes.response(200, schemas.Codebook)
def edit_label(body: Json, name: str, label_id: int) -> Json:
    """Rename a label, or change its description or keywords"""
    codebook.edit(context(), name, current_user(), label_id, body)
    return codebook.show(context(), name)


@routes.post("/campaigns/<name>/labels/<int:label_id>/merge")
@routes.arguments(schemas.Merge)
@routes.response(200, schemas.Codebook)
def merge_label(body: Json, name: str, label_id: int) -> Json:
    """Merge a label into another"""
    codebook.merge(context(), name, current_user(), label_id, **body)
    return codebook.show(context(), name)
