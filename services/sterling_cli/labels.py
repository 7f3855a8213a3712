"""`sterling labels ...`"""

from typing import Any

import click

from sterling import Client
from sterling.core import Json
from sterling_cli.common import given, prints, table
from sterling_cli.options import Several


def _show_codebook(codebook: Json) -> None:
    rows = [[label["name"], ", ".join(label["keywords"]), label["description"]] for label in codebook["labels"]]
    table(["label", "keywords", "description"], rows)
    if codebook["changes"]:
        click.echo()
        table(["version", "by", "change"], [[c["version"], c["person"], c["change"]] for c in codebook["changes"]])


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
    return Client().codebook(campaign)


@labels.command(epilog='Example: sterling labels add abuse threat --description "Threatens violence."')
@click.argument("campaign")
@click.argument("label")
@_DESCRIPTION
@_KEYWORDS
@prints(_show_codebook)
def add(campaign: str, label: str, **details: Any) -> Json:
    """Add a label."""
    return Client().add_label(campaign, label, **given(details))


@labels.command(epilog="Example: sterling labels edit abuse other --name civil")
@click.argument("campaign")
@click.argument("label")
@click.option("--name", help="A new name.")
@_DESCRIPTION
@_KEYWORDS
@prints(_show_codebook)
def edit(campaign: str, label: str, **changes: Any) -> Json:
    """Rename a label, or change its description or keywords."""
    return Client().edit_label(campaign, label, **given(changes))


@labels.command(epilog="Example: sterling labels merge abuse threat --into offensive")
@click.argument("campaign")
@click.argument("label")
@click.option("--into", required=True, help="The label that stays.")
@prints(_show_codebook)
def merge(campaign: str, label: str, into: str) -> Json:
    """Merge a label into another. Its answers count as the other's."""
    return Client().merge_labels(campaign, label, into)
