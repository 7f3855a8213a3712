"""The `sterling` command. Its modules import heavy libraries inside their commands, so that it starts quickly."""

import sys

import click

from sterling.core.errors import SterlingError
from sterling_cli import (
    campaigns,
    collectors,
    demo,
    handouts,
    labels,
    models,
    operate,
    people,
    pools,
    results,
    serve,
    teams,
)
from sterling_cli.simulation.command import simulate

COMMANDS: list[click.Command] = [
    *(serve.serve, demo.demo, operate.backup, operate.restore, operate.doctor),
    *(pools.import_, pools.inspect, pools.pool, pools.erase, collectors.collect),
    *(campaigns.campaign, people.people, teams.team, labels.labels, handouts.rounds),
    *(results.export, results.report, results.audit, models.model, models.predict, simulate),
]


@click.group(commands=COMMANDS)
@click.version_option(package_name="sterling-labels")
def cli() -> None:
    """Label a large pool of posts from a small budget of answers.

    Commands that talk to a server find it through STERLING_URL and STERLING_TOKEN.
    """


def main() -> None:
    try:
        sys.exit(cli.main(prog_name="sterling", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        click.echo(f"Error: {error.format_message()}", err=True)
        sys.exit(error.exit_code)
    except SterlingError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"Error: This command needs {error.name}. Install Sterling with its `all` extra.")
    except click.Abort:
        sys.exit(130)
