"""Keeping a campaign's queue full of the posts that are most worth labelling."""

from sterling.store import jobs, queue
from sterling.store.db import Row
from sterling_coordinator.campaigns import training
from sterling_coordinator.campaigns.step import Step

QUEUE_DEPTH = 100
BLIND_SHARE, BLIND_MINIMUM = 0.1, 50  # of the budget, for posts picked before there are embeddings


def keep_picking(step: Step, deep: Row | None, spend: queue.Spend) -> None:
    campaign, schedule, progress = step.campaign, step.schedule, step.campaign.progress
    held = sum(chunk["posts"] for chunk in progress.sample)
    wanted = max(schedule.sample_size(step.labels), held + 1 if progress.exhausted else 0)
    sample = [] if schedule.strategy == "random" else training.sample_for(step, wanted)
    if step.running("pick"):
        return

    if schedule.lockstep:
        if step.labels < schedule.initial_size and not progress.exhausted:
            sample = []
        if sample is None or queue.waiting(step.conn, campaign):
            return
        count, low = schedule.round_size(step.labels), True
    else:
        count = max(QUEUE_DEPTH, 2 * spend.reserved)
        if sample is None:
            sample = [chunk["artifact"] for chunk in progress.sample]
        if not sample and schedule.strategy != "random":  # or a quick program would spend it all on random posts
            count = max(BLIND_MINIMUM, int(campaign.training_budget * BLIND_SHARE)) - spend.spent - spend.reserved
        low = queue.waiting(step.conn, campaign, unhanded=True) < min(count, progress.queued) / 2 or not progress.queued

    known = [campaign.revision if sample else None, len(sample), deep and deep.id, campaign.snapshot]
    if count > 0 and (known != progress.picked or (low and not progress.exhausted)):
        progress.picked, progress.exhausted = known, False
        scores = deep.scores if deep and sample else None
        step.start("pick", count=count, sample=sample, scores=scores, model_id=deep and scores and deep.id)


def pool_exhausted(step: Step) -> bool:
    campaign, progress = step.campaign, step.campaign.progress
    if not progress.exhausted or not progress.picked or progress.picked[-1] != campaign.snapshot:
        return False
    chunks = progress.picked[1]
    whole_sample = chunks == len(progress.sample) and progress.sample_complete_at == campaign.snapshot
    saw_all = whole_sample or not (chunks or step.schedule.steered)
    return saw_all and not queue.waiting(step.conn, campaign)


def took_picks(step: Step, job: Row) -> None:
    """Fresh picks replace those that nobody has seen. They join the current round until it is full."""
    conn, campaign, result = step.conn, step.campaign, job.result
    taken = queue.taken_hashes(conn, campaign)
    picks = [pick for pick in result["picks"] if pick[1] not in taken]
    campaign.progress.exhausted, campaign.progress.queued = not result["picks"], len(picks)
    queue.drop_unhanded(conn, campaign)
    if not picks:
        return
    chooser = {"strategy": result["strategy"], "learner": result["learner"], "model_id": job.payload["model_id"]}
    last = queue.latest_round(conn, campaign)
    if (
        last
        and not step.schedule.lockstep
        and 0 < last.posts < step.schedule.round_size(last.labels)
        and chooser.items() <= last._asdict().items()
    ):
        round_id = last.id
    else:
        number = last.number + bool(last.posts) if last else 1
        seconds = job.finished_at - job.started_at
        round_id = queue.put_round(conn, campaign, number, labels=result["labels"], pick_seconds=seconds, **chooser)
        if not last or number > last.number:
            jobs.notify(
                conn,
                "round_ready",
                f"Round {number} of {campaign.name} is ready.",
                campaign=campaign.name,
                round=number,
            )
    queue.add(conn, campaign, picks, "train", round_id)
