"""`sterling team ...`"""

import click

from sterling import Client
from sterling.core import Json
from sterling.core.wording import ABSENT, percent
from sterling_cli.common import prints, table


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
    return Client().team(name)


@team.command(epilog="Example: sterling team agreement abuse")
@click.argument("name")
@click.option("--between", nargs=2, metavar="PERSON PERSON", help="Only these two people's answers.")
@prints(_show_agreement)
def agreement(name: str, between: tuple[str, str] | None) -> Json:
    """Show Krippendorff's alpha and Cohen's kappa, with 95% intervals."""
    return Client().agreement(name, between or ())


@team.command(epilog="Example: sterling team review abuse --doubtful")
@click.argument("name")
@click.option("--doubtful", is_flag=True, help="List the labels that the model thinks are wrong instead.")
@click.option("--count", type=int, default=25, show_default=True)
@prints(_show_cases)
def review(name: str, doubtful: bool, count: int) -> Json:
    """List the disagreements that nobody has settled."""
    client = Client()
    return (client.doubtful if doubtful else client.disagreements)(name, count)


@team.command(epilog="Example: sterling team settle abuse 12 offensive")
@click.argument("name")
@click.argument("gold_id", type=click.IntRange(0, 2**31 - 1))
@click.argument("labels", nargs=-1, required=True)
@prints(lambda reply: click.echo(f"Gold label {reply['gold_id']} is settled."))
def settle(name: str, gold_id: int, labels: tuple[str, ...]) -> Json:
    """Decide a gold label, whatever the votes."""
    Client().settle(name, gold_id, labels)
    return {"gold_id": gold_id, "labels": labels}


@team.command("end-pilot", epilog="Example: sterling team end-pilot abuse")
@click.argument("name")
@prints(lambda reply: click.echo(reply["message"]))
def end_pilot(name: str) -> Json:
    """End the pilot, and start spending the budget."""
    client = Client()
    client.end_pilot(name)
    return client.status(name)
