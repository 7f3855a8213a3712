"""The one function that moves a campaign: labelling, training, auditing, done."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy

import orjson
from sqlalchemy import Connection

from sterling.core import stopping
from sterling.core.campaign import Campaign
from sterling.core.errors import Conflict, NotFound
from sterling.store import campaigns, collectors, jobs, queue
from sterling.store.db import as_outage
from sterling_coordinator.api import describe
from sterling_coordinator.campaigns import rounds, scoring, training
from sterling_coordinator.campaigns.step import Step
from sterling_coordinator.context import Context
from sterling_coordinator.results import audit

OUTCOMES = {
    "encoder": training.took_encoder,
    "adapt": training.took_adaptation,
    "embed": training.took_embeddings,
    "train": training.took_model,
    "evaluate": training.took_evaluation,
    "pick": rounds.took_picks,
    "score": scoring.took_shard,
}


@contextmanager
def changing(ctx: Context, name_or_id: str | int) -> Iterator[tuple[Connection, Campaign]]:
    """Lock a campaign for the block, then advance and save it, all in one transaction."""
    with ctx.db.write() as conn:
        campaign = campaigns.get(conn, name_or_id, lock=True)
        stored = orjson.dumps(campaign)
        yield conn, campaign
        before = deepcopy(campaign.progress), campaign.phase, campaign.model_id
        try:
            with conn.begin_nested():  # whatever goes wrong in here must not undo the block's answers
                advance(ctx, conn, campaign)
        except Exception as error:  # noqa: BLE001 (`describe` logs a bug)
            campaign.progress, campaign.phase, campaign.model_id = before
            if not as_outage(error):  # after an outage, the next tick tries again
                campaign.error = describe(error)[2]
        if orjson.dumps(campaign) != stored:
            campaigns.save(conn, campaign)


def advance_all(ctx: Context) -> None:
    with ctx.db.read() as conn:
        moving = [campaign.id for campaign in campaigns.every(conn) if not _at_rest(campaign)]
    for campaign_id in moving:
        with suppress(NotFound), changing(ctx, campaign_id):  # it may just have been deleted
            pass


def _at_rest(campaign: Campaign) -> bool:
    scored = campaign.progress.scoring
    up_to_date = scored is not None and scored["snapshot"] == campaign.snapshot and not scored["todo"]
    return bool(campaign.error) or campaign.paused or (campaign.phase == "done" and up_to_date)


def advance(ctx: Context, conn: Connection, campaign: Campaign) -> None:
    """Take in finished jobs, then start whatever is due. Calling it again changes nothing."""
    if campaign.error or campaign.paused:
        return
    step = take_in(conn, campaign)
    if campaign.phase == "labelling" and not campaign.error:
        _label(step)
    if campaign.phase == "training" and not campaign.error:
        _finish(ctx, step)
    if campaign.model_id is not None:
        scoring.keep_scoring(step)
        before, campaign.phase = campaign.phase, "auditing" if queue.waiting(conn, campaign) else "done"
        if campaign.phase == "done" != before:
            jobs.notify(conn, "campaign_done", f"The campaign {campaign.name} is done.", campaign=campaign.name)


def take_in(conn: Connection, campaign: Campaign) -> Step:
    """Record what the campaign's finished jobs have made."""
    mine = jobs.of_campaign(conn, campaign.id)
    step = Step(conn, campaign, [job for job in mine if job.state in jobs.ACTIVE])
    for job in mine:
        if job.state not in jobs.ACTIVE:
            jobs.forget(conn, job.id)
            if job.state != "done":
                campaign.error = job.error if job.state == "failed" else f"The {job.kind} job was cancelled."
                campaign.progress.picked = None
            elif job.kind != "pick" or not campaign.progress.stop_reason:
                OUTCOMES[job.kind](step, job)
    return step


def _label(step: Step) -> None:
    conn, campaign, progress = step.conn, step.campaign, step.campaign.progress
    spend, pickers = queue.spend(conn, campaign), training.pickers(step)
    reason: str | None
    if spend.spent >= campaign.training_budget:
        reason = "The budget for training is spent."
    elif rounds.pool_exhausted(step) and not collectors.any_adding(conn, campaign.pool_id):
        reason = "Every post has been labelled, skipped, or is a near-duplicate of one that has."
    else:
        reason = stopping.reason_to_stop(campaign.options, training.history(pickers or []))

    if not progress.stop_reason and reason:
        if not (obstacle := training.why_no_model(conn, campaign)):
            progress.stop_reason = reason
        elif spend.spent >= campaign.training_budget and progress.audit_reserve:
            progress.audit_reserve -= min(10, progress.audit_reserve)  # without a model there is nothing to audit
        else:
            raise Conflict(f"{obstacle} {reason} Raise the budget or add posts, then resume the campaign.")

    if progress.stop_reason:
        queue.close(conn, campaign)
        step.drop([job for job in step.active if job.kind in ("pick", "embed") or job.payload.get("picks")])
        campaign.phase = "training"
    else:
        training.keep_training(step)
        if pickers is not None:
            rounds.keep_picking(step, pickers[-1] if pickers else None, spend)


def _finish(ctx: Context, step: Step) -> None:
    campaign, progress = step.campaign, step.campaign.progress
    settled = training.keep_training(step)
    if not progress.scoring:
        if settled:
            training.start_training(step, step.labels, final=True)
    elif scoring.keep_scoring(step) and settled:
        campaign.model_id = progress.scoring["model_id"]
        left = campaign.budget - queue.spend(step.conn, campaign).spent
        audit.start(ctx, step.conn, campaign, min(progress.audit_reserve, left))
