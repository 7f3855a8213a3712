"""A campaign, its rounds and its models, as they are shown."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection

from sterling.core import stopping
from sterling.core.campaign import Campaign
from sterling.core.wording import counted
from sterling.store import collectors, gold, jobs, models, queue
from sterling.store.db import Row
from sterling_coordinator import jobs as job_views
from sterling_coordinator.campaigns import training


def describe(conn: Connection, campaign: Campaign) -> dict[str, Any]:
    spend, trained = queue.spend(conn, campaign), models.current(conn, campaign)
    its_jobs = jobs.of_campaign(conn, campaign.id)
    running = [job_views.describe(conn, job) for job in its_jobs if job.state in jobs.ACTIVE]
    counts, last_round = gold.class_counts(conn, campaign), queue.latest_round(conn, campaign)
    encoder, scoring = campaign.progress.encoder or {}, campaign.progress.scoring or {}
    staffed = jobs.staffed_queues(conn)
    unstaffed = [job for job in its_jobs if job.queue not in staffed]
    return {
        "name": campaign.name,
        "pool": campaign.pool,
        "state": campaign.state,
        "piloting": campaign.piloting,
        "round": last_round.number if last_round else 0,
        "budget": {"total": campaign.budget, **asdict(spend), "audit": campaign.progress.audit_reserve},
        "labels": campaign.label_names,
        "codebook": [asdict(label) for label in campaign.labels],
        "counts": {label.name: counts[label.id] for label in campaign.labels},
        "message": _message(conn, campaign, spend, sum(map(bool, counts.values()))),
        "helping": stopping.verdict(training.history(trained), campaign.phase == "labelling"),
        "warning": next(filter(None, (jobs.warning(conn, job) for job in unstaffed)), None),
        "error": campaign.error,
        "stop_reason": campaign.progress.stop_reason,
        "encoder": encoder.get("name"),
        "device": trained[-1].training["device"] if trained else encoder.get("device"),
        "model_id": campaign.model_id,
        "scored": 1 - len(scoring["todo"]) / scoring["parts"] if scoring.get("parts") else 0.0,
        "jobs": running,
        "options": asdict(campaign.options),
    }


def _message(conn: Connection, campaign: Campaign, spend: queue.Spend, classes: int) -> str:
    """Where the campaign stands and what to do next, in plain words."""
    if campaign.error:
        return campaign.error
    if campaign.paused:
        return "Paused: no posts are handed out until the campaign is resumed."
    if campaign.piloting:
        return "The pilot is under way. Compare the answers, sharpen the codebook, and then end the pilot."
    if campaign.phase == "labelling" and campaign.progress.exhausted and collectors.any_adding(conn, campaign.pool_id):
        return "No post is left to pick. The campaign waits for the collector's next ones, or until it is finished."
    if campaign.phase == "labelling":
        obstacle = training.why_no_model(conn, campaign) if spend.spent and classes < 2 else None
        left = counted(campaign.training_budget - spend.spent, "more post")
        return f"{obstacle} Sampling goes on." if obstacle else f"Label {left} to train the final model."
    if campaign.phase == "training":
        work = "scoring the pool" if campaign.progress.scoring else "being trained"
        return f"{campaign.progress.stop_reason} The final model is {work}."
    if campaign.phase == "auditing":
        left = counted(queue.waiting(conn, campaign), "more post")
        return f"The model is frozen. Label {left} to measure how good it is."
    return "The silver labels are ready to export."


def describe_model(model: Row) -> dict[str, Any]:
    shown = ("id", "labels", "picks", "finished", "final", "training", "created_at")
    return {name: getattr(model, name) for name in shown} | {
        name: (model.metrics or {}).get(name) for name in ("dev", "test", "kappa")
    }
