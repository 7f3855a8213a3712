"""`sterling round ...`"""

from pathlib import Path

import click

from sterling import Client
from sterling.core import Json
from sterling_cli.common import FILE, prints


@click.group("round")
def rounds() -> None:
    """Label a round in a spreadsheet or in Label Studio."""


@rounds.command(epilog="Example: sterling round out abuse round.xlsx --count 100")
@click.argument("campaign")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--count", type=int, default=100, show_default=True, help="The most posts to take.")
@click.option("--days", type=float, default=7, show_default=True, help="How long they stay reserved.")
@prints(lambda result: click.echo(f"Wrote {result['file']}. {' '.join(result['notes'])}"))
def out(campaign: str, file: Path, count: int, days: float) -> Json:
    """Write the next posts to a spreadsheet (.xlsx, .csv) or to Label Studio tasks (.json)."""
    return Client().hand_out(campaign, file, count, days)


def _show_receipt(receipt: Json) -> None:
    click.echo("{saved} answers saved, {unchanged} known already, {unlabelled} rows without a label.".format(**receipt))
    if receipt["erased"]:
        click.echo(f"{receipt['erased']} rows are of posts that have been erased since, and are not used.")
    if receipt["late"]:
        click.echo(f"{len(receipt['late'])} came too late to be used. They are kept in the `annotations` export.")


@rounds.command("in", epilog="Example: sterling round in abuse round.xlsx")
@click.argument("campaign")
@click.argument("file", type=FILE)
@click.option("--replace", is_flag=True, help="Let the file change answers that came back earlier.")
@prints(_show_receipt)
def take_back(campaign: str, file: Path, replace: bool) -> Json:
    """Store the answers in a filled-in spreadsheet or a Label Studio export."""
    return Client().take_back(campaign, file, replace=replace)


@rounds.command(epilog="Example: sterling round recall abuse")
@click.argument("campaign")
@prints(lambda result: click.echo(f"{result['recalled']} posts can be handed out again."))
def recall(campaign: str) -> Json:
    """Free the posts that are out in files, as when one is lost."""
    return Client().recall(campaign)


@rounds.command(epilog="Example: sterling round config abuse")
@click.argument("campaign")
@prints(lambda result: click.echo(result["label_config"]))
def config(campaign: str) -> Json:
    """Print a Label Studio labelling configuration with the campaign's labels."""
    return {"label_config": Client().label_studio_config(campaign)}
