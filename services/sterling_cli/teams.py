"""`sterling people ...`, `sterling team ...` and `sterling labels ...`"""

from collections.abc import Callable
from typing import Any

import click

from sterling.core.wording import ABSENT, percent
from sterling_cli.campaign_options import Several
from sterling_cli.common import connect, prints, table

Json = dict[str, Any]
ROLE = click.Choice(("annotator", "admin"))


def _show_people(people: list[Json]) -> None:
    tokens = [", ".join(f"{token['id']} ({token['kind']})" for token in person["tokens"]) for person in people]
    rows = [[p["name"], p["role"], ", ".join(p["campaigns"]), held] for p, held in zip(people, tokens, strict=True)]
    table(["name", "role", "campaigns", "tokens"], rows)


def _show(key: str) -> Callable[[Callable[..., Any]], Callable[..., None]]:
    return prints(lambda reply: click.echo(reply[key]))


@click.group()
def people() -> None:
    """Invite people, and give or revoke their access."""


@people.command("list", epilog="Example: sterling people list")
@prints(_show_people)
def list_people() -> list[Json]:
    """List the people, with their campaigns and the ids of their tokens."""
    with connect() as client:
        return client.people()


@people.command(epilog="Example: sterling people invite coder-1 --campaigns abuse")
@click.argument("person")
@click.option("--campaigns", type=Several(), default="", help="Those that an annotator may label.")
@click.option("--role", type=ROLE, default="annotator", show_default=True)
@_show("link")
def invite(person: str, campaigns: list[str], role: str) -> Json:
    """Add a person, and print the link that signs them in."""
    with connect() as client:
        return client.invite(person, campaigns, role)


@people.command(epilog="Example: sterling people change coder-1 --campaigns abuse,topics")
@click.argument("person")
@click.option("--campaigns", type=Several(), help="Replaces the campaigns that they may label.")
@click.option("--role", type=ROLE)
@prints(lambda person: _show_people([person]))
def change(person: str, **changes: Any) -> Json:
    """Change a person's role or campaigns."""
    with connect() as client:
        return client.change_person(person, **_given(changes))


@people.command(epilog="Example: sterling people link coder-1")
@click.argument("person")
@_show("link")
def link(person: str) -> Json:
    """Print a new sign-in link, which replaces the person's unused ones."""
    with connect() as client:
        return {"link": client.sign_in_link(person)}


@people.command(epilog="Example: sterling people token coder-1")
@click.argument("person")
@_show("token")
def token(person: str) -> Json:
    """Print a new API token."""
    with connect() as client:
        return {"token": client.new_token(person)}


@people.command(epilog="Example: sterling people revoke 7")
@click.argument("token_id", type=click.IntRange(0, 2**31 - 1))
@prints(lambda reply: click.echo(f"Token {reply['revoked']} is revoked."))
def revoke(token_id: int) -> Json:
    """Revoke a token, a link or a browser's session."""
    with connect() as client:
        client.revoke_token(token_id)
    return {"revoked": token_id}


@people.command(epilog="Example: sterling people remove coder-1")
@click.argument("person")
@prints(lambda reply: click.echo(f"{reply['removed']} is shut out. Their answers stay."))
def remove(person: str) -> Json:
    """Shut a person out. Their answers stay."""
    with connect() as client:
        client.remove_person(person)
    return {"removed": person}


def _show_team(members: list[Json]) -> None:
    counts = ["paid", "pilot", "skip", "late"]
    rows = [[m["name"], *map(m.get, counts), ABSENT if m["cost"] is None else f"{m['cost']:.2f}"] for m in members]
    table(["name", *counts, "cost"], rows)


def _show_agreement(found: Json) -> None:
    def bounded(figure: Json | None) -> str:
        return "{value:.2f} ({low:.2f} to {high:.2f})".format(**figure) if figure else ABSENT

    named = [("all labels", found["overall"]), *((row["label"], row) for row in found["labels"])]
    named += [(" and ".join(row["people"]), row) for row in found["pairs"]]
    rows = [[on, r["posts"], percent(r["agreed"]), bounded(r["alpha"]), bounded(r["kappa"])] for on, r in named]
    table(["on", "posts", "agreed", "alpha", "kappa"], rows)


def _show_cases(cases: Json) -> None:
    rows = []
    for case in cases["posts"]:
        said = [f"{vote['person']}: {'+'.join(vote['labels'])}" for vote in case["votes"]]
        said += [f"model: {'+'.join(case['suggested'])}"] if "suggested" in case else []
        rows.append([case["gold_id"], "+".join(case["labels"]), ", ".join(said), case["text"][:100]])
    table(["gold id", "gold", "answers", "text"], rows)
    click.echo(f"{len(rows)} of {cases['total']}. Decide one with `sterling team settle`.")


@click.group()
def team() -> None:
    """Follow a campaign's annotators, and settle their disagreements."""


@team.command("list", epilog="Example: sterling team list abuse")
@click.argument("name")
@prints(_show_team)
def list_team(name: str) -> list[Json]:
    """Count each person's answers."""
    with connect() as client:
        return client.team(name)


@team.command(epilog="Example: sterling team agreement abuse")
@click.argument("name")
@click.option("--between", nargs=2, metavar="PERSON PERSON", help="Only these two people's answers.")
@prints(_show_agreement)
def agreement(name: str, between: tuple[str, str] | None) -> Json:
    """Show Krippendorff's alpha and Cohen's kappa, with 95% intervals."""
    with connect() as client:
        return client.agreement(name, between or ())


@team.command(epilog="Example: sterling team review abuse --doubtful")
@click.argument("name")
@click.option("--doubtful", is_flag=True, help="List the labels that the model thinks are wrong instead.")
@click.option("--count", type=int, default=25, show_default=True)
@prints(_show_cases)
def review(name: str, doubtful: bool, count: int) -> Json:
    """List the disagreements that nobody has settled."""
    with connect() as client:
        return (client.doubtful if doubtful else client.disagreements)(name, count)


@team.command(epilog="Example: sterling team settle abuse 12 offensive")
@click.argument("name")
@click.argument("gold_id", type=click.IntRange(0, 2**31 - 1))
@click.argument("labels", nargs=-1, required=True)
@prints(lambda reply: click.echo(f"Gold label {reply['gold_id']} is settled."))
def settle(name: str, gold_id: int, labels: tuple[str, ...]) -> Json:
    """Decide a gold label, whatever the votes."""
    with connect() as client:
        client.settle(name, gold_id, labels)
    return {"gold_id": gold_id, "labels": labels}


@team.command("end-pilot", epilog="Example: sterling team end-pilot abuse")
@click.argument("name")
@_show("message")
def end_pilot(name: str) -> Json:
    """End the pilot, and start spending the budget."""
    with connect() as client:
        client.end_pilot(name)
        return client.status(name)


def _show_codebook(codebook: Json) -> None:
    rows = [[label["name"], ", ".join(label["keywords"]), label["description"]] for label in codebook["labels"]]
    table(["label", "keywords", "description"], rows)
    if codebook["changes"]:
        click.echo()
        table(["version", "by", "change"], [[c["version"], c["person"], c["change"]] for c in codebook["changes"]])


def _given(options: Json) -> Json:
    return {name: value for name, value in options.items() if value is not None}


_DESCRIPTION = click.option("--description", help="When the label applies.")
_KEYWORDS = click.option("--keywords", type=Several(), help="Words that point to it.")


@click.group()
def labels() -> None:
    """Show and change a campaign's codebook."""


@labels.command("list", epilog="Example: sterling labels list abuse")
@click.argument("campaign")
@prints(_show_codebook)
def list_labels(campaign: str) -> Json:
    """Show the labels, and how they have changed."""
    with connect() as client:
        return client.codebook(campaign)


@labels.command(epilog='Example: sterling labels add abuse threat --description "Threatens violence."')
@click.argument("campaign")
@click.argument("label")
@_DESCRIPTION
@_KEYWORDS
@prints(_show_codebook)
def add(campaign: str, label: str, **details: Any) -> Json:
    """Add a label."""
    with connect() as client:
        return client.add_label(campaign, label, **_given(details))


@labels.command(epilog="Example: sterling labels edit abuse other --name civil")
@click.argument("campaign")
@click.argument("label")
@click.option("--name", help="A new name.")
@_DESCRIPTION
@_KEYWORDS
@prints(_show_codebook)
def edit(campaign: str, label: str, **changes: Any) -> Json:
    """Rename a label, or change its description or keywords."""
    with connect() as client:
        return client.edit_label(campaign, label, **_given(changes))


@labels.command(epilog="Example: sterling labels merge abuse threat --into offensive")
@click.argument("campaign")
@click.argument("label")
@click.option("--into", required=True, help="The label that stays.")
@prints(_show_codebook)
def merge(campaign: str, label: str, into: str) -> Json:
    """Merge a label into another. Its answers count as the other's."""
    with connect() as client:
        return client.merge_labels(campaign, label, into)


COMMANDS = [people, team, labels]
