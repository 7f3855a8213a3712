"""Looking back over the answers: one's own, the team's agreement, disagreements, and doubtful labels."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection

from sterling.core import Json
from sterling.core import agreement as statistics
from sterling.core.campaign import TRAINING_PURPOSES, Campaign
from sterling.core.errors import Forbidden, Invalid
from sterling.store import answers, campaigns, codebooks, gold, people, search
from sterling.store.db import Row
from sterling_coordinator.campaigns.advance import changing
from sterling_coordinator.context import Context
from sterling_coordinator.labelling import assist
from sterling_coordinator.labelling.showing import shown


def history(
    ctx: Context,
    name: str,
    user: Row,
    count: int,
    before: int | None = None,
    everyone: bool = False,
    noted: bool = False,
) -> Json:
    """Present answers, newest first, each with those that it replaced under the names their labels had then."""
    if everyone and user.role != "admin":
        raise Forbidden("Only an admin can see other people's answers.")
    with ctx.db.read() as conn:
        campaign = campaigns.get(conn, name)
        rows = answers.page(conn, campaign, None if everyone else user.id, before, count + 1, noted=noted)
        more, rows = len(rows) > count, rows[:count]
        books = {book.version: book.labels for book in codebooks.replaced(conn, campaign)}
        earlier = defaultdict(list)
        for old in answers.retired(conn, campaign, [row.text_hash for row in rows]):
            entry = _answer(campaign, old)
            if old.labels and old.codebook in books:
                entry["labels"] = [label["name"] for label in books[old.codebook] if label["id"] in old.labels]
            earlier[old.text_hash, old.user_id].append(entry)
        found = [
            post | _answer(campaign, row) | {"person": row.name, "earlier": earlier[row.text_hash, row.user_id]}
            for post, row in zip(shown(conn, campaign, rows), rows, strict=True)
        ]
    return {"annotations": found, "next": rows[-1].id if more else None}


def _answer(campaign: Campaign, row: Row) -> Json:
    kept = {field: getattr(row, field) for field in ("kind", "confidence", "note", "created_at")}
    return kept | {"labels": campaign.names_of(row.labels or ()), "codebook_version": row.codebook}


def _names(conn: Connection) -> dict[int, str]:
    return {user.id: user.name for user in people.every(conn)}


def team(ctx: Context, name: str) -> Json:
    """The campaign's annotators, and anybody else who has answered, with their counts and cost."""
    with ctx.db.read() as conn:
        campaign = campaigns.get(conn, name)
        counts, price = answers.tally(conn, campaign), campaign.options.price
        members = [u for u in people.every(conn) if u.id in counts or name in people.campaigns_of(conn, u.id)]
    return {
        "people": [
            {"id": user.id, "name": user.name, "role": user.role, **counts[user.id]}
            | {"cost": None if price is None else round(price * counts[user.id]["paid"], 6)}
            for user in members
        ]
    }


def agreement(ctx: Context, name: str, between: Sequence[str] = ()) -> Json:
    """On the posts that several people answered; with `between`, on the answers of those people only."""
    with ctx.db.read() as conn:
        campaign, names = campaigns.get(conn, name), _names(conn)
        cast = answers.votes(conn, campaign)
    if unknown := set(between) - set(names.values()):
        raise Invalid(f"Nobody is named {min(unknown)!r}.")
    counted = {user for user, person in names.items() if person in between or not between}
    posts = (
        {names[user]: frozenset(campaign.names_of(row.labels)) for user, row in votes.items() if user in counted}
        for votes in cast.values()
    )
    return statistics.report(posts, campaign.label_names)


def disagreements(ctx: Context, name: str, count: int) -> Json:
    with ctx.db.read() as conn:
        campaign = campaigns.get(conn, name)
        settled = answers.ruled(conn, campaign)
        split = [
            text_hash
            for text_hash, votes in answers.votes(conn, campaign).items()
            if text_hash not in settled and len({tuple(campaign.resolve(row.labels)) for row in votes.values()}) > 1
        ]
        return _cases(conn, campaign, {text_hash: {} for text_hash in split}, count)


def doubtful(ctx: Context, name: str, count: int) -> Json:
    """Training labels that a model which did not see them thinks are wrong, the surest first."""
    with ctx.db.read() as conn:
        campaign = campaigns.get(conn, name)
    doubts = assist.doubts(ctx, campaign)
    with ctx.db.read() as conn:
        settled = answers.ruled(conn, campaign)
        cases = {
            doubt["text_hash"]: {"suggested": campaign.names_of(doubt["labels"]), "probability": doubt["probability"]}
            for doubt in doubts
            if doubt["text_hash"] not in settled
        }
        return _cases(conn, campaign, cases, count)


def _cases(conn: Connection, campaign: Campaign, cases: dict[int, Json], count: int) -> Json:
    labelled, names = {row.text_hash: row for row in gold.every(conn, campaign)}, _names(conn)
    posts = search.by_key(conn, [labelled[text_hash].post_key for text_hash in cases if text_hash in labelled])
    cast, found = answers.votes(conn, campaign, [post.text_hash for post in posts[:count]]), []
    for post, entry in zip(posts, shown(conn, campaign, posts[:count]), strict=False):
        row = labelled[post.text_hash]
        votes = [{"person": names[u], **_answer(campaign, v)} for u, v in cast.get(post.text_hash, {}).items()]
        found.append(entry | cases[post.text_hash] | {"gold_id": row.id, "labels": campaign.names_of(row.labels)})
        found[-1]["votes"] = votes
    return {"posts": found, "total": len(posts)}


def rule(ctx: Context, name: str, user: Row, gold_id: int, labels: list[str]) -> None:
    """Settle a gold label. It costs nothing, and the votes stay on record."""
    with changing(ctx, name) as (conn, campaign):
        row, ids = gold.get(conn, campaign, gold_id), campaign.ids_of(labels)
        if row.purpose not in TRAINING_PURPOSES:
            raise Invalid("Only a training label can be settled. The answers that judge a model stay as given.")
        answers.add_ruling(conn, campaign, user.id, row.text_hash, ids)
        gold.put(conn, campaign, [(row.post_key, row.text_hash, ids, row.purpose)])
