"""`sterling campaign ...`"""

import sys
from typing import Any

import click

from sterling import Client
from sterling.core import Json
from sterling.core.wording import counted
from sterling_cli.campaign_options import campaign_options, request_body
from sterling_cli.common import prints, table
from sterling_cli.options import Several


def show_status(status: Json) -> None:
    budget = status["budget"]
    click.echo(f"{status['name']}: {status['state']}, round {status['round']}")
    click.echo(status["message"])
    spend = f"{budget['spent']} of {budget['total']} spent, {budget['reserved']} handed out"
    click.echo(f"Budget: {spend}, {budget['audit']} kept for the audit")
    if any(status["counts"].values()):
        click.echo("Labels: " + ", ".join(f"{name} {count}" for name, count in status["counts"].items()))
        if status["state"] == "labelling":
            click.echo(status["helping"])
    if status["encoder"]:
        click.echo(f"Encoder: {status['encoder']} on {status['device']}")
    if status["jobs"]:
        click.echo("Working: " + ", ".join(f"{job['kind']} {job['progress']:.0%}" for job in status["jobs"]))
    for note in filter(None, (status["warning"], *status.get("notes", ()), (status.get("power") or {}).get("summary"))):
        click.echo(note)


def show_list(statuses: list[Json]) -> None:
    rows = [[s["name"], s["pool"], s["state"], s["budget"]["spent"], s["budget"]["total"]] for s in statuses]
    table(["campaign", "pool", "state", "spent", "budget"], rows)


def show_rounds(rounds: list[Json]) -> None:
    rows = [[r["number"], r["strategy"], r["learner"], r["labels"], len(r["posts"]), r["spent"]] for r in rounds]
    table(["round", "strategy", "learner", "labels before", "posts", "spent"], rows)


@click.group()
def campaign() -> None:
    """Create, follow and steer labelling campaigns."""


@campaign.command(epilog="Example: sterling campaign create abuse --pool mps --labels offensive,other --budget 1500")
@click.argument("name")
@click.option("--pool", required=True, help="The posts to label.")
@click.option("--labels", type=Several(), default="", help="The possible answers. Default: those in --codebook.")
@click.option("--budget", type=int, required=True, help="Answers that may be spent, overlap and audit included.")
@campaign_options
@prints(show_status)
def create(name: str, pool: str, labels: list[str], budget: int, **options: Any) -> Json:
    """Start a campaign."""
    return Client().create_campaign(name, pool, budget=budget, **request_body(labels, options))


@campaign.command("list", epilog="Example: sterling campaign list")
@prints(show_list)
def every() -> list[Json]:
    """List the campaigns."""
    return Client().campaigns()


@campaign.command(epilog="Example: sterling campaign status abuse")
@click.argument("name")
@prints(show_status)
def status(name: str) -> Json:
    """Show where a campaign stands, and whether more labels still help."""
    return Client().status(name)


@campaign.command(epilog="Example: sterling campaign rounds abuse")
@click.argument("name")
@prints(show_rounds)
def rounds(name: str) -> list[Json]:
    """List a campaign's rounds."""
    return Client().rounds(name)


@campaign.command(epilog="Example: sterling campaign finish abuse")
@click.argument("name")
@click.option("--wait/--no-wait", default=True, help="Wait until the final model has scored the pool.")
@prints(show_status)
def finish(name: str, wait: bool) -> Json:
    """End the labelling early and train the final model. During the audit, end that."""
    client = Client()
    if sys.stdin.isatty() and (out := client.status(name)["budget"]["reserved"]):
        question = f"Answers to the {counted(out, 'post')} now with annotators or in files may come too late. Finish?"
        click.confirm(question, abort=True, err=True)
    finishing = client.finish(name)
    return client.wait_for_model(name) if wait else finishing


@campaign.command(epilog="Example: sterling campaign pause abuse")
@click.argument("name")
@prints(show_status)
def pause(name: str) -> Json:
    """Stop handing out posts."""
    return Client().pause(name)


@campaign.command(epilog="Example: sterling campaign resume abuse")
@click.argument("name")
@prints(show_status)
def resume(name: str) -> Json:
    """Go on after a pause, or try again after a failure."""
    return Client().resume(name)


@campaign.command(epilog="Example: sterling campaign budget abuse 2000")
@click.argument("name")
@click.argument("total", type=int)
@prints(show_status)
def budget(name: str, total: int) -> Json:
    """Change the budget to a new total."""
    return Client().set_budget(name, total)


@campaign.command(epilog="Example: sterling campaign reopen abuse --budget 2500")
@click.argument("name")
@click.option("--budget", type=int, help="The new total. Default: what is left of the old one.")
@prints(show_status)
def reopen(name: str, budget: int | None) -> Json:
    """Label on after the end. The new model will need a new audit."""
    if sys.stdin.isatty():
        question = "The audit's answers become training labels, and the new model will need a new audit. Reopen?"
        click.confirm(question, abort=True, err=True)
    return Client().reopen(name, budget)


@campaign.command(epilog="Example: sterling campaign delete abuse --confirm abuse")
@click.argument("name")
@click.option("--confirm", metavar="NAME", help="The name again. Needed if the campaign holds gold labels.")
@prints(lambda result: click.echo(f"Deleted {result['deleted']}."))
def delete(name: str, confirm: str | None) -> Json:
    """Delete a campaign with its answers and models."""
    Client().delete_campaign(name, confirm)
    return {"deleted": name}
