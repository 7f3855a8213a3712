"""REST for campaigns."""

import numpy as np

from sterling.core import Json
from sterling.core.errors import NotFound
from sterling.store import campaigns, models, queue
from sterling_coordinator.api import blueprint
from sterling_coordinator.campaigns import control, predict, schemas, status
from sterling_coordinator.context import context

routes = blueprint("campaigns", "Labelling campaigns")


def _status(name: str) -> Json:
    with context().db.read() as conn:
        return status.describe(conn, campaigns.get(conn, name))


@routes.post("/campaigns")
@routes.arguments(schemas.NewCampaign)
@routes.response(201, schemas.CampaignStatus)
def create(body: Json) -> Json:
    """Start a campaign"""
    return {"power": control.create(context(), **body)} | _status(body["name"])


@routes.get("/campaigns")
@routes.response(200, schemas.Campaigns)
def every() -> Json:
    """List the campaigns"""
    with context().db.read() as conn:
        return {"campaigns": [status.describe(conn, campaign) for campaign in campaigns.every(conn)]}


@routes.get("/campaigns/<name>")
@routes.response(200, schemas.CampaignStatus)
def show(name: str) -> Json:
    """Show where a campaign stands"""
    return _status(name)


@routes.patch("/campaigns/<name>")
@routes.arguments(schemas.NewBudget)
@routes.response(200, schemas.CampaignStatus)
def set_budget(body: Json, name: str) -> Json:
    """Change the budget"""
    control.set_budget(context(), name, body["budget"])
    return _status(name)


@routes.delete("/campaigns/<name>")
@routes.arguments(schemas.Confirmation, location="query")
@routes.response(204)
def delete(query: Json, name: str) -> None:
    """Delete a campaign with its answers and models"""
    control.delete(context(), name, query["confirm"])


@routes.post("/campaigns/<name>/finish")
@routes.response(200, schemas.CampaignStatus)
def finish(name: str) -> Json:
    """End the labelling early, or end the audit with the answers it has"""
    control.finish(context(), name)
    return _status(name)


@routes.post("/campaigns/<name>/pause")
@routes.response(200, schemas.CampaignStatus)
def pause(name: str) -> Json:
    """Stop handing out posts"""
    control.pause(context(), name)
    return _status(name)


@routes.post("/campaigns/<name>/resume")
@routes.response(200, schemas.CampaignStatus)
def resume(name: str) -> Json:
    """Go on after a pause, or try again after a failure"""
    control.resume(context(), name)
    return _status(name)


@routes.post("/campaigns/<name>/reopen")
@routes.arguments(schemas.Reopening, required=False)
@routes.response(200, schemas.CampaignStatus)
def reopen(body: Json, name: str) -> Json:
    """Label on after the end; the new model will need a new audit"""
    control.reopen(context(), name, body["budget"])
    return _status(name)


@routes.get("/campaigns/<name>/rounds")
@routes.response(200, schemas.Rounds)
def rounds(name: str) -> Json:
    """List the rounds"""
    with context().db.read() as conn:
        return {"rounds": queue.history(conn, campaigns.get(conn, name))}


@routes.get("/campaigns/<name>/models")
@routes.response(200, schemas.Models)
def trained_models(name: str) -> Json:
    """List the deep models and their scores"""
    with context().db.read() as conn:
        return {"models": [status.describe_model(model) for model in models.current(conn, campaigns.get(conn, name))]}


@routes.get("/campaigns/<name>/models/<int:model_id>/test")
@routes.response(200, schemas.TestOutcome)
def test_outcome(name: str, model_id: int) -> Json:
    """Show a model's label for each test post"""
    with context().db.read() as conn:
        metrics = {model.id: model.metrics for model in models.current(conn, campaigns.get(conn, name))}.get(model_id)
    if not metrics or "test_outcome" not in metrics:
        raise NotFound(f"The campaign {name!r} has no model {model_id} with test scores.")
    arrays = models.load_arrays(context().artifacts, metrics["test_outcome"])
    return {part: [np.flatnonzero(row).tolist() for row in marks] for part, marks in arrays.items()}


@routes.post("/campaigns/<name>/predict")
@routes.arguments(schemas.Texts)
@routes.response(200, schemas.Predictions)
def predict_texts(body: Json, name: str) -> Json:
    """Label texts with the campaign's model"""
    return predict.predict(context(), name, body["texts"])
