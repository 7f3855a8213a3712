"""What an admin does to a campaign: create, finish, pause, resume, reopen, change the budget, delete."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from sterling.core.campaign import Campaign, Label, check_label_name, fold
from sterling.core.errors import Conflict, Invalid
from sterling.core.options import Options
from sterling.core.schedule import Schedule
from sterling.store import audits, campaigns, gold, jobs, queue, rosters, selection, texts
from sterling.store.db import Row
from sterling_coordinator.campaigns import training
from sterling_coordinator.campaigns.advance import changing
from sterling_coordinator.context import Context
from sterling_coordinator.jobs import wait_for
from sterling_coordinator.results import audit

MODEL_CHECK_SECONDS = 60  # a download that takes longer goes on, and a failure then shows in the campaign's status


def create(
    ctx: Context, name: str, pool: str, labels: list[dict[str, Any]], budget: int, options: Options
) -> dict[str, Any] | None:
    """Returns what the audit will be able to detect, if the campaign compares groups."""
    _check(labels, budget, options)
    for model in {options.model, options.student} - {None}:
        with ctx.db.write() as conn:
            check = jobs.enqueue(conn, "trainer.interactive", "fetch", {"model": model})
        wait_for(ctx, check, MODEL_CHECK_SECONDS)

    with ctx.db.write() as conn:
        found = selection.pool_named(conn, pool)
        options = replace(options, parties=_parties(conn, found, options), languages=_languages(options))
        codebook = [Label(id=i, **label) for i, label in enumerate(labels, 1)]
        campaign = campaigns.create(conn, name, found.id, codebook, budget, options)
        if not selection.any_selected(conn, campaign):
            raise Invalid(_why_empty(conn, campaign))
        for role in ("dev", "test"):
            if file := getattr(options, role):
                _labelled(conn, campaign, role, file)
        given = _labelled(conn, campaign, "gold", options.gold) if options.gold else {}
        gold.put(conn, campaign, [(key, text_hash, ids, "given") for text_hash, (key, ids) in given.items()])
        borrowed = [_labelled(conn, campaign, "source", source.pool, source.mapping) for source in options.sources]
        if len({tuple(ids) for source in borrowed for _, ids in source.values()}) == 1:
            raise Invalid("Every source post has the same label, and learning needs examples of two. Check the map.")
        campaign.progress.preloaded = len(given) + sum(map(len, borrowed))
        _reserve_audit(campaign)
        if not campaign.training_budget and training.why_no_model(conn, campaign):
            raise Invalid("With no budget for training, give a source, or gold posts with at least two labels.")
        campaigns.save(conn, campaign)
        power = audit.plan(conn, campaign)
    with changing(ctx, name):
        return power


def _check(labels: list[dict[str, Any]], budget: int, options: Options) -> None:
    names = [fold(label["name"]) for label in labels]
    for label in labels:
        check_label_name(label["name"], options)
    if twice := [label["name"] for label in labels if names.count(fold(label["name"])) > 1]:
        raise Invalid(f"The label {twice[-1]!r} is listed twice.")
    if not options.dev and (options.target is not None or "plateau" in options.stop):
        raise Invalid("Stopping on a target or a plateau needs a dev file to measure the score on.")
    if options.silver_method in ("dynamic", "cumulative", "student", "dynamic-student") and not options.sources:
        raise Invalid(f"Self-training by {options.silver_method!r} starts from a source, and none was given.")
    if options.since and options.until and options.since > options.until:
        raise Invalid(f"No day is both from {options.since} on and up to {options.until}.")


def _parties(conn: Connection, pool: Row, options: Options) -> tuple[str, ...]:
    """As the roster spells them, since SQL can ignore the case of ASCII letters only."""
    people = rosters.people_on(conn, pool.roster_id) if options.parties else []
    known = sorted({party.value for person in people for party in person.parties})
    for party in options.parties:
        if fold(party) not in map(fold, known):
            raise Invalid(f"The roster has no party {party!r}. Its parties are: {', '.join(known[:50]) or 'none'}.")
    return tuple(party for party in known if fold(party) in map(fold, options.parties))


def _languages(options: Options) -> tuple[str, ...]:
    """Posts are stored with `en` for `en-GB`."""
    codes = tuple(re.split("[-_]", code.strip())[0] for code in options.languages)
    if wrong := [code for code in codes if not re.fullmatch("[A-Za-z]{2,3}", code)]:
        raise Invalid(f"{wrong[0]!r} is not a language code, such as en or nl.")
    return codes


def _why_empty(conn: Connection, campaign: Campaign) -> str:
    if campaign.last_key <= selection.first_key(campaign.pool_id):
        return f"The pool {campaign.pool!r} is empty. Import posts first."
    if parties := campaign.options.parties:
        return f"No post in {campaign.pool!r} mentions {' or '.join(parties)} and passes the filters. See its roster."
    if selection.any_selected(conn, replace(campaign, options=replace(campaign.options, all_posts=True))):
        return f"No post in {campaign.pool!r} mentions someone on its roster and passes the filters. Try --all-posts."
    return f"No post in {campaign.pool!r} passes the filters."


def _labelled(
    conn: Connection, campaign: Campaign, role: str, pool: str, mapping: Mapping[str, str] | None = None
) -> dict[int, tuple[int, list[int]]]:
    """Check a labelled file against the codebook. Gives the post key and label ids for each text's hash."""
    try:
        posts = list(texts.file_labels(conn, campaign, pool, mapping))
    except Invalid as error:
        hint = " Map the source's labels to them." if role == "source" else ""
        raise Invalid(f"In the {role} file, {error}{hint}") from None
    found: dict[int, tuple[int, list[int]]] = {}
    for post, ids in posts:
        if found.setdefault(post.text_hash, (post.key, ids))[1] != ids and role == "gold":
            found[post.text_hash] = (post.key, _merged(campaign, found[post.text_hash][1], ids, post.source_id))
    if not found:
        raise Invalid(f"The {role} file has no labelled post. Name its label column `label` or `labels`.")
    return found


def _merged(campaign: Campaign, first: Iterable[int], second: Iterable[int], post_id: str) -> list[int]:
    if not campaign.options.multi_label:
        raise Invalid(f"In the gold file, post {post_id} repeats an earlier text with another label. Keep one.")
    return sorted({*first, *second})


def _change_budget(campaign: Campaign, budget: int) -> None:
    """The published protocols size their rounds by the budget, and the rounds that are past must keep their size."""
    if not (schedule := Schedule(campaign.options, campaign.training_budget)).continuous:
        campaign.options = replace(campaign.options, initial_size=schedule.initial_size)
    campaign.budget = budget


def _reserve_audit(campaign: Campaign) -> None:
    progress = campaign.progress
    progress.audit_reserve = round(campaign.options.audit * (campaign.budget - progress.spent_before))


def finish(ctx: Context, name: str) -> None:
    """End the labelling, so that the final model is trained. During the audit, end that with the answers it has."""
    with changing(ctx, name) as (conn, campaign):
        if campaign.phase == "labelling":
            if obstacle := training.why_no_model(conn, campaign):
                raise Conflict(obstacle)
            campaign.progress.stop_reason = "An admin finished the labelling."
        elif campaign.phase == "auditing":
            audits.take_back_unreached(conn, campaign)
            queue.close(conn, campaign)
        campaign.paused, campaign.error = False, None


def pause(ctx: Context, name: str) -> None:
    with changing(ctx, name) as (_, campaign):
        if campaign.phase == "done":
            raise Conflict(f"The campaign {name!r} is done, so there is nothing to pause.")
        campaign.paused = True


def resume(ctx: Context, name: str) -> None:
    """Go on after a pause, or try again after a failure."""
    with changing(ctx, name) as (_, campaign):
        campaign.paused, campaign.error = False, None


def set_budget(ctx: Context, name: str, budget: int) -> None:
    with changing(ctx, name) as (conn, campaign):
        if campaign.phase != "labelling":
            raise Conflict("The labelling has ended. Reopen the campaign with the new budget to go on.")
        spend = queue.spend(conn, campaign)
        if budget < (used := spend.spent + spend.reserved):
            raise Invalid(f"{used} labels are already spent or handed out, so the budget cannot be {budget}.")
        _change_budget(campaign, budget)
        _reserve_audit(campaign)
        campaign.progress.audit_reserve = min(campaign.progress.audit_reserve, budget - used)


def reopen(ctx: Context, name: str, budget: int | None) -> None:
    """Label on. The audit's answers become training labels, so the next model needs an audit of its own."""
    with changing(ctx, name) as (conn, campaign):
        if campaign.phase == "labelling":
            raise Conflict(f"The campaign {name!r} is still open.")
        progress, spent = campaign.progress, queue.spend(conn, campaign).spent
        _change_budget(campaign, campaign.budget if budget is None else budget)
        if campaign.budget <= spent:
            raise Invalid(f"{spent} labels are spent. Reopening takes a total budget above that.")
        jobs.forget(conn, *(job.id for job in jobs.of_campaign(conn, campaign.id)))
        queue.close(conn, campaign)
        gold.release_for_training(conn, campaign)
        campaign.phase, campaign.model_id, campaign.paused, campaign.error = "labelling", None, False, None
        campaign.options = replace(campaign.options, stop=(), target=None)  # or it would stop at once
        progress.pilot_over = True
        progress.stop_reason, progress.scoring, progress.picked, progress.spent_before = None, None, None, spent
        _reserve_audit(campaign)


def delete(ctx: Context, name: str, confirm: str | None) -> None:
    with ctx.db.write() as conn:
        campaign = campaigns.get(conn, name, lock=True)
        if (labels := len(gold.every(conn, campaign))) and confirm != name:
            raise Conflict(f"The campaign holds {labels} gold labels. To delete them, confirm with its name.")
        campaigns.delete(conn, campaign)
        jobs.enqueue(conn, "inference.batch", "discard", {"artifacts": [campaign.folder]})
