"""Keeping a campaign's encoder, working sample and deep models up to date."""

from collections.abc import Iterable
from itertools import accumulate

from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.core.schedule import SAMPLE_CHUNK
from sterling.core.stopping import Point
from sterling.store import gold, models
from sterling.store.db import Row
from sterling_coordinator.campaigns.step import Step

KEPT_SCORES = 4  # models whose scores on the working sample stay, to calibrate the audit


def why_no_model(conn: Connection, campaign: Campaign, labels: int | None = None) -> str | None:
    """What keeps a model from being trained on the first so many labels, if anything does."""
    if campaign.options.sources:
        return None
    erased = gold.erased_ids(conn, campaign)
    answers = {tuple(row.labels) for row in gold.for_training(conn, campaign, labels) if row.id not in erased}
    if len(answers) > 1:
        return None
    same = [" and ".join(map(repr, campaign.names_of(answer))) or "empty" for answer in answers]
    so_far = f"every answer so far is {same[0]}" if same else "no post has been labelled"
    so_far += " (leaving out erased posts)" if erased else ""
    return f"There is no model yet: {so_far}, and learning needs examples of two labels."


def encoder_ready(step: Step) -> bool:
    """Start what training depends on, and say whether it is there."""
    campaign, progress = step.campaign, step.campaign.progress
    if not progress.encoder:
        missing = "encoder"
    elif not progress.adapted and campaign.adapts(max(campaign.training_budget, step.labels)):
        missing = "adapt"
    else:
        return True
    if not step.running(missing):
        step.start(missing)
    return False


def sample_for(step: Step, size: int) -> list[str] | None:
    """The chunks that hold the working sample's first `size` texts; or None, and the next is on its way."""
    progress = step.campaign.progress
    chunks = [chunk["artifact"] for chunk in progress.sample]
    for count, held in enumerate(accumulate(chunk["posts"] for chunk in progress.sample), 1):
        if held >= size:
            return chunks[:count]
    if progress.sample_complete_at == step.campaign.snapshot:
        return chunks
    if progress.encoder and not step.running("embed"):
        step.start("embed", sample=chunks, count=SAMPLE_CHUNK, snapshot=step.campaign.snapshot)
    return None


def picking_points(step: Step) -> list[int]:
    options, schedule = step.campaign.options, step.schedule
    if schedule.lockstep and schedule.strategy == "random" and not options.stop and options.target is None:
        return []  # nothing would use the models, and nobody is watching the status
    return [point for point in schedule.training_points() if point <= step.labels]


def _trainable(step: Step, points: Iterable[int]) -> list[int]:
    return [point for point in points if not why_no_model(step.conn, step.campaign, point)]


def pickers(step: Step) -> list[Row] | None:
    """The models whose scores may be used by now, oldest first. None if, in lockstep, one is still to come."""
    ready = [model for model in step.models if model.picks and model.metrics is not None]
    if not step.schedule.lockstep:
        return ready
    preloaded = step.campaign.progress.preloaded
    due = {point for point in picking_points(step) if point + step.schedule.lag(point + preloaded) <= step.labels}
    if _trainable(step, due - {model.labels for model in ready}):
        return None
    return [model for model in ready if model.labels in due]


def history(trained: Iterable[Row]) -> list[Point]:
    scored = [model for model in trained if model.picks and model.metrics is not None]
    return [Point(m.labels, m.metrics.get("dev", {}).get("macro_f1"), m.metrics.get("kappa")) for m in scored]


def start_training(step: Step, labels: int, *, picks: bool = False, final: bool = False) -> None:
    """The protocols that update a model, and do not start afresh, get the last one with fewer labels as `parent`."""
    options = step.campaign.options
    earlier = [model for model in step.models if model.picks and model.labels < labels and model.weights]
    parent = earlier[-1].id if earlier and options.protocol in ("update", "two-step") else None
    finished = not picks or options.silver_method == "off"
    step.start("train", labels=labels, parent=parent, picks=picks, finished=finished, final=final)


def keep_training(step: Step) -> bool:
    """Start the next model that is due, and say whether all are trained and evaluated."""
    labelling = step.campaign.phase == "labelling"
    evaluated = _keep_evaluating(step)
    if not encoder_ready(step) or step.running("train"):
        return False
    have = {model.labels for model in step.models if model.picks}
    points = [point for point in picking_points(step) if point not in have] if labelling else []
    if not step.schedule.lockstep:  # people have not waited, so learn from all they have given
        points = [step.labels] if points and points[-1] > max(have, default=-1) else []
    measured = {model.labels for model in step.models if model.finished}
    measure = [point for point in step.campaign.options.measure_at if point < step.labels and point not in measured]
    if due := _trainable(step, sorted({*points, *measure})):
        start_training(step, due[0], picks=due[0] in points)
    return evaluated and not due


def _keep_evaluating(step: Step) -> bool:
    model = next((model for model in step.models if model.metrics is None), None)
    if model and not step.running("evaluate"):
        needs_sample = model.picks and step.campaign.phase == "labelling"
        sample = sample_for(step, step.schedule.sample_size(model.labels)) if needs_sample else []
        if sample is not None:
            earlier = [other.scores for other in step.models if other.scores and other.id < model.id]
            step.start("evaluate", model_id=model.id, sample=sample, previous=earlier[-1] if earlier else None)
    return model is None


def took_encoder(step: Step, job: Row) -> None:
    step.campaign.progress.encoder = job.result


def took_adaptation(step: Step, job: Row) -> None:
    step.campaign.progress.adapted = job.result["artifact"]


def took_embeddings(step: Step, job: Row) -> None:
    progress = step.campaign.progress
    if job.result["posts"]:
        progress.sample.append(job.result)
    if job.result["posts"] < job.payload["count"]:
        progress.sample_complete_at = job.payload["snapshot"]


def took_model(step: Step, job: Row) -> None:
    roles = {name: job.payload[name] for name in ("labels", "picks", "finished", "final")}
    model = models.add(step.conn, step.campaign, **roles, **job.result)
    if model.final:
        step.campaign.progress.scoring = {"model_id": model.id, "snapshot": None, "todo": []}


def took_evaluation(step: Step, job: Row) -> None:
    """Record it, and clean up what only older models needed."""
    models.update(step.conn, job.payload["model_id"], **job.result)
    evaluated = [m for m in models.current(step.conn, step.campaign) if m.metrics is not None and not m.final]
    picking = [model for model in evaluated if model.picks]
    for model in evaluated:
        if model.weights and model not in picking[-2:]:  # the last serves /predict; either may be a parent
            step.discard(model.weights, model.onnx)
            models.update(step.conn, model.id, weights=None, onnx=None)
        if model.scores and model not in picking[-KEPT_SCORES:]:
            step.discard(model.scores)
            models.update(step.conn, model.id, scores=None)
