"""Taking answers, and taking them back, without ever passing the budget or losing one that was asked for."""

from collections.abc import Sequence

from sqlalchemy import Connection

from sterling.core import Json, votes
from sterling.core.campaign import Campaign
from sterling.core.errors import Conflict, Invalid
from sterling.store import answers, gold, leases, queue
from sterling.store.db import Row
from sterling_coordinator.campaigns.advance import changing
from sterling_coordinator.context import Context
from sterling_coordinator.labelling.assigning import progress, room, state_for


def find(conn: Connection, campaign: Campaign, user: Row, post_ids: Sequence[str]) -> list[Row]:
    posts = answers.standing(conn, campaign, user.id, post_ids)
    if missing := [post_id for post_id in post_ids if post_id not in posts]:
        raise Invalid(f"The campaign has no post with the id {missing[0]!r}.")
    return [posts[post_id] for post_id in post_ids]


def annotate(ctx: Context, name: str, user: Row, annotations: list[Json]) -> Json:
    """Store all of the answers or none. Repeating one changes nothing; a different one replaces it.

    One marked `guided` was given with the model's guess in view, so it cannot serve an audit.
    """
    with changing(ctx, name) as (conn, campaign):
        posts = find(conn, campaign, user, [answer["post_id"] for answer in annotations])
        latest = {post.text_hash: (post, answer) for post, answer in zip(posts, annotations, strict=True)}
        spare, changed, late = room(conn, campaign), [], []
        for post, answer in latest.values():
            ids = None if answer.get("skip") else campaign.ids_of(answer["labels"])
            guided = answer.get("guided", False)
            kind, cost = (_skip(campaign, post), 0) if ids is None else _kind(campaign, post, spare, guided)
            spare -= cost
            note = None if post.erased else answer.get("note")  # it may quote the post
            new = {"labels": ids, "kind": kind, "confidence": answer.get("confidence"), "note": note}
            old = post._asdict() | {"labels": post.labels and campaign.resolve(post.labels)}
            if post.holds or not new.items() <= old.items():
                changed.append((post, new))
            if kind == "late":
                late.append(post.post_id)
        _record(conn, campaign, user, changed)
        counts = {"saved": len(changed), "unchanged": len(annotations) - len(changed), "late": late}
        reply = counts | progress(conn, campaign, user)
    return reply | {"state": state_for(campaign, user)}  # these answers may have moved the campaign on


def _wanted(campaign: Campaign, post: Row) -> bool:
    """Whether the campaign is at the stage that this post was chosen for."""
    if post.purpose == "pilot":
        return campaign.phase == "labelling"
    if post.purpose in (None, "train"):
        return campaign.phase == "labelling" and not campaign.piloting
    return campaign.model_id is not None and (post.handed or (post.asked and not post.open))


def _check_offer(campaign: Campaign, post: Row) -> None:
    """Anybody may label a post of their own choosing, such as a search hit, while it is free and training goes on."""
    if post.asked or post.id or post.purpose == "pilot":
        return
    if campaign.phase != "labelling":
        raise Conflict(f"Post {post.post_id} was not assigned to you, and it is too late to label other posts.")
    if campaign.piloting:
        raise Conflict("Until the pilot is over, only its own posts can be labelled.")
    if post.gold_purpose or post.held_by_another or not _wanted(campaign, post):
        raise Conflict(f"Post {post.post_id} has been answered by, or given to, somebody else.")


def _kind(campaign: Campaign, post: Row, spare: int, guided: bool) -> tuple[str, int]:
    """What an answer counts as, and how much of the spare budget it takes.

    One that was asked for is always kept. If it can no longer be paid for or used, it is `late`, and has no vote.
    """
    if post.kind in answers.VOTES:
        return post.kind, 0
    _check_offer(campaign, post)
    if post.erased or not _wanted(campaign, post) or (guided and post.purpose in ("audit", "check")):
        return "late", 0
    if post.purpose == "pilot":
        return "pilot", 0
    if post.holds:
        return "paid", 0
    if campaign.phase != "labelling":  # an audit post has one answer, and the budget holds one label for it
        if post.gold_purpose or post.held_by_another:
            return "late", 0
        if post.open:
            return "paid", 0
    if spare > 0:
        return "paid", 1
    if post.asked or post.id:
        return "late", 0
    raise Conflict(f"No budget is left for post {post.post_id}.")


def _skip(campaign: Campaign, post: Row) -> str:
    _check_offer(campaign, post)
    if post.kind in answers.VOTES:
        _check_withdrawal(campaign, post)
    return "skip"


def _check_withdrawal(campaign: Campaign, post: Row) -> None:
    if post.erased:
        raise Conflict("This post has been erased, so its answer cannot be taken back.")
    if post.ruled or not _wanted(campaign, post):
        raise Conflict("This answer has been used, so it cannot be taken back. You can still change it.")


def _record(conn: Connection, campaign: Campaign, user: Row, changed: list[tuple[Row, Json]]) -> None:
    if not changed:
        return
    answers.retire(conn, [post.id for post, _ in changed if post.id])
    rows = [{"text_hash": post.text_hash, "post_key": post.key, **new} for post, new in changed]
    answers.add(conn, campaign, user.id, rows)
    leases.forget(conn, campaign, user.id, [post.text_hash for post, _ in changed])
    closing = [
        (post.key, post.text_hash)
        for post, new in changed
        if new["kind"] == "paid"
        or (new["kind"] == "skip" and post.purpose != "pilot" and _wanted(campaign, post) and not post.held_by_another)
    ]
    queue.answered(conn, campaign, closing)
    voted = [post for post, new in changed if new["kind"] in answers.VOTES or post.kind in answers.VOTES]
    recount(conn, campaign, [(post.key, post.text_hash, post.purpose or "train") for post in voted if not post.ruled])


def recount(conn: Connection, campaign: Campaign, texts: Sequence[tuple[int, int, str]]) -> set[int]:
    """Make the gold label of each (post_key, text_hash, purpose) from its votes. Gives the hashes left with none."""
    cast, rows = answers.votes(conn, campaign, [text_hash for _, text_hash, _ in texts]), []
    for key, text_hash, purpose in texts:
        if given := [campaign.resolve(vote.labels) for vote in cast.get(text_hash, {}).values()]:
            rows.append((key, text_hash, votes.settle(given, campaign.options.multi_label), purpose))
    gold.put(conn, campaign, rows)
    gold.remove(conn, campaign, voteless := {text[1] for text in texts} - {row[1] for row in rows})
    return voteless


def undo(ctx: Context, name: str, user: Row, post_id: str) -> Json:
    """Withdraw one's answer to a post, get its cost back, and hold the post again. Repeating it changes nothing."""
    with changing(ctx, name) as (conn, campaign):
        if (post := find(conn, campaign, user, [post_id])[0]).id:
            _withdraw(conn, campaign, user, post)
        reply = {"saved": int(bool(post.id)), "unchanged": int(not post.id), "late": []} | progress(
            conn, campaign, user
        )
    return reply | {"state": state_for(campaign, user)}


def _withdraw(conn: Connection, campaign: Campaign, user: Row, post: Row) -> None:
    answers.retire(conn, [post.id])
    if post.kind in answers.VOTES:
        _check_withdrawal(campaign, post)
        unanswered, ask_again = bool(recount(conn, campaign, [(post.key, post.text_hash, post.purpose)])), True
    else:
        unanswered = not post.gold_purpose
        free = unanswered and not (post.held_by_another or post.erased)
        ask_again = free and _wanted(campaign, post) and room(conn, campaign) > 0
    if post.purpose == "pilot" or post.holds:
        return
    if ask_again and unanswered:
        queue.ask_again(conn, campaign, post.text_hash)
    leases.grant(conn, campaign, user.id, [post.text_hash], expired=not ask_again)
