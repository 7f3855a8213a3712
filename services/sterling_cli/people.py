"""`sterling people ...`"""

from typing import Any

import click

from sterling import Client
from sterling.core import Json
from sterling_cli.common import given, prints, table
from sterling_cli.options import Several

ROLE = click.Choice(("annotator", "admin"))


def _show_people(people: list[Json]) -> None:
    tokens = [", ".join(f"{token['id']} ({token['kind']})" for token in person["tokens"]) for person in people]
    rows = [[p["name"], p["role"], ", ".join(p["campaigns"]), held] for p, held in zip(people, tokens, strict=True)]
    table(["name", "role", "campaigns", "tokens"], rows)


@click.group()
def people() -> None:
    """Invite people, and give or revoke their access."""


@people.command("list", epilog="Example: sterling people list")
@prints(_show_people)
def list_people() -> list[Json]:
    """List the people, with their campaigns and the ids of their tokens."""
    return Client().people()


@people.command(epilog="Example: sterling people invite coder-1 --campaigns abuse")
@click.argument("person")
@click.option("--campaigns", type=Several(), default="", help="Those that an annotator may label.")
@click.option("--role", type=ROLE, default="annotator", show_default=True)
@prints(lambda reply: click.echo(reply["link"]))
def invite(person: str, campaigns: list[str], role: str) -> Json:
    """Add a person, and print the link that signs them in."""
    return Client().invite(person, campaigns, role)


@people.command(epilog="Example: sterling people change coder-1 --campaigns abuse,topics")
@click.argument("person")
@click.option("--campaigns", type=Several(), help="Replaces the campaigns that they may label.")
@click.option("--role", type=ROLE)
@prints(lambda person: _show_people([person]))
def change(person: str, **changes: Any) -> Json:
    """Change a person's role or campaigns."""
    return Client().change_person(person, **given(changes))


@people.command(epilog="Example: sterling people link coder-1")
@click.argument("person")
@prints(lambda reply: click.echo(reply["link"]))
def link(person: str) -> Json:
    """Print a new sign-in link, which replaces the person's unused ones."""
    return {"link": Client().sign_in_link(person)}


@people.command(epilog="Example: sterling people token coder-1")
@click.argument("person")
@prints(lambda reply: click.echo(reply["token"]))
def token(person: str) -> Json:
    """Print a new API token."""
    return {"token": Client().new_token(person)}


@people.command(epilog="Example: sterling people revoke 7")
@click.argument("token_id", type=click.IntRange(0, 2**31 - 1))
@prints(lambda reply: click.echo(f"Token {reply['revoked']} is revoked."))
def revoke(token_id: int) -> Json:
    """Revoke a token, a link or a browser's session."""
    Client().revoke_token(token_id)
    return {"revoked": token_id}


@people.command(epilog="Example: sterling people remove coder-1")
@click.argument("person")
@prints(lambda reply: click.echo(f"{reply['removed']} is shut out. Their answers stay."))
def remove(person: str) -> Json:
    """Shut a person out. Their answers stay."""
    Client().remove_person(person)
    return {"removed": person}
