"""Adding, editing and merging labels during a campaign. Every change is a new version, and no answer is rewritten."""

from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Connection

from sterling.core.campaign import Campaign, Label, check_label_name, fold
from sterling.core.errors import Conflict, Invalid, NotFound
from sterling.store import answers, campaigns, codebooks, gold, jobs, models
from sterling.store.db import Row
from sterling_coordinator.campaigns.advance import changing
from sterling_coordinator.campaigns.schemas import MAX_LABELS
from sterling_coordinator.campaigns.step import Step
from sterling_coordinator.context import Context
from sterling_coordinator.labelling.answering import recount


def show(ctx: Context, name: str) -> dict[str, Any]:
    with ctx.db.read() as conn:
        campaign = campaigns.get(conn, name)
        earlier = codebooks.replaced(conn, campaign)
    return {
        "version": campaign.progress.codebook_version,
        "multi_label": campaign.options.multi_label,
        "labels": [asdict(label) for label in campaign.labels],
        "changes": [
            {"version": old.version + 1, "change": old.change, "person": old.name, "created_at": old.created_at}
            | {"before": old.labels}
            for old in reversed(earlier)
        ],
    }


def add(ctx: Context, name: str, user: Row, entry: dict[str, Any]) -> None:
    with changing(ctx, name) as (conn, campaign):
        if len(campaign.labels) >= MAX_LABELS:
            raise Invalid(f"A campaign can have {MAX_LABELS} labels at most.")
        _check_name(campaign, entry["name"])
        _drop_models(conn, campaign)
        label = Label(id=1 + max(used for label in campaign.labels for used in (label.id, *label.merged)), **entry)
        codebooks.replace(conn, campaign, [*campaign.labels, label], f"Added “{label.name}”", user.id)


def edit(ctx: Context, name: str, user: Row, label_id: int, entry: dict[str, Any]) -> None:
    """Change a label's name, description or keywords."""
    with changing(ctx, name) as (conn, campaign):
        old = _label(campaign, label_id)
        if (new := replace(old, **entry)) == old:
            return
        change = f"Edited “{old.name}”"
        if new.name != old.name:
            _check_name(campaign, new.name, but=old)
            former = [known for known in (*old.former, old.name) if fold(known) != fold(new.name)]
            new, change = replace(new, former=former), f"Renamed “{old.name}” to “{new.name}”"
        codebooks.replace(
            conn, campaign, [new if label is old else label for label in campaign.labels], change, user.id
        )


def merge(ctx: Context, name: str, user: Row, label_id: int, into: int) -> None:
    """From now on, answers that gave one label count as the other."""
    with changing(ctx, name) as (conn, campaign):
        gone, kept = _label(campaign, label_id), _label(campaign, into)
        if gone is kept or len(campaign.labels) < 3:
            raise Invalid("A merge takes two different labels, and must leave the campaign with at least two.")
        _drop_models(conn, campaign)
        both = replace(
            kept, former=[*kept.former, gone.name, *gone.former], merged=[*kept.merged, gone.id, *gone.merged]
        )
        labels = [both if label is kept else label for label in campaign.labels if label is not gone]
        codebooks.replace(conn, campaign, labels, f"Merged “{gone.name}” into “{kept.name}”", user.id)
        rows = gold.every(conn, campaign)
        moved = [(r.post_key, r.text_hash, campaign.resolve(r.labels), r.purpose) for r in rows if gone.id in r.labels]
        gold.put(conn, campaign, moved)
        contested = answers.votes(conn, campaign).keys() - answers.ruled(conn, campaign)  # a majority may have formed
        recount(conn, campaign, [(r.post_key, r.text_hash, r.purpose) for r in rows if r.text_hash in contested])


def _label(campaign: Campaign, label_id: int) -> Label:
    for label in campaign.labels:
        if label.id == label_id:
            return label
    raise NotFound(f"The campaign has no label with the id {label_id}.")


def _check_name(campaign: Campaign, name: str, but: Label | None = None) -> None:
    """A former name stays taken: the campaign's labelled files, and answers still on their way, may use it."""
    check_label_name(name, campaign.options)
    for label in campaign.labels:
        if label is not but and fold(name) == fold(label.name):
            raise Conflict(f"There is already a label {label.name!r}. To join two labels, merge them.")
        if label is not but and fold(name) in map(fold, label.former):
            raise Conflict(f"{name!r} is a former name of {label.name!r}. Choose another.")


def _drop_models(conn: Connection, campaign: Campaign) -> None:
    """The models so far have the wrong classes. New ones are trained in their place."""
    if campaign.phase != "labelling":
        raise Conflict("Labels can be added or merged only before the final model is trained. Reopen the campaign.")
    step = Step(conn, campaign, list(jobs.of_campaign(conn, campaign.id)))
    step.drop([job for job in step.active if job.kind in ("pick", "train", "evaluate")])
    for model in step.models:
        if not model.final:
            step.discard(model.weights, model.onnx, model.scores)
            models.update(conn, model.id, weights=None, onnx=None, scores=None)
    campaign.progress.picked = None
