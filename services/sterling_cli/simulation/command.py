"""The command's options and output."""

import shlex
import signal
from pathlib import Path
from typing import Any

import click

from sterling.core import Json, reading
from sterling_cli.campaign_options import campaign_options
from sterling_cli.common import FILE, given, prints, table
from sterling_cli.options import Several

# What adaptation and active picking each add: with the first setting, which has both, these make the four cases.
ABLATION = ("--adapt off", "--adapt on --strategy random", "--adapt off --strategy random")
SHARED = ("test", "pilot", *reading.FIELDS)  # settings are compared on the same posts


@click.command(add_help_option=False)
@campaign_options
def _variant(**options: Any) -> None:
    """Only parses the value of `--vs`."""


def _show(result: Json) -> None:
    from sterling_cli.simulation.summary import rows

    header, *lines = rows(result)
    used = [i for i in range(len(header)) if any(line[i] != "" for line in lines)]
    table([header[i] for i in used], [[line[i] for i in used] for line in lines])
    last = result["curve"][-1]
    click.echo(f"\nClasses with {last['labels']} labels ({result['settings'][0]['name']}):")
    scores = [
        [name, *(f"{100 * entry[kind]:.1f}" for kind in ("precision", "recall", "f1")), f"{entry['found']:.0f}"]
        for name, entry in last["classes"].items()
    ]
    table(["class", "precision", "recall", "F1", "examples found"], scores)
    for note in result["notes"]:
        click.echo(note)


@click.command(
    epilog="Example: sterling simulate train.jsonl --test test.jsonl --budget 1000 --at 250,500,1000 --seeds 3 "
    "--vs '--strategy random' --out results"
)
@click.argument("train", type=FILE)
@click.option("--budget", type=click.IntRange(0), required=True, help="Labels that each campaign may spend.")
@click.option("--at", type=Several(click.IntRange(0)), default="", help="Label counts to report, beside the last.")
@click.option("--seeds", type=click.IntRange(1), default=1, show_default=True, help="Runs, counting from --seed.")
@click.option("--labels", type=Several(), default="", help="Default: those in the files.")
@click.option("--vs", multiple=True, metavar="'OPTIONS'", help="Compare with these options changed. Repeatable.")
@click.option("--ablation", is_flag=True, help="Compare with and without adaptation, and with random picks.")
@click.option("--svm", is_flag=True, help="Compare with a TF-IDF SVM on random labels.")
@click.option("--out", type=Path, metavar="FOLDER", help="Write table.csv, curve.svg and results.json here.")
@campaign_options
@prints(_show)
def simulate(
    train: Path,
    budget: int,
    at: list[int],
    seeds: int,
    labels: list[str],
    vs: tuple[str, ...],
    ablation: bool,
    svm: bool,
    out: Path | None,
    **options: Any,
) -> Json:
    """Measure how many labels Sterling needs, answering its campaigns from a labelled file.

    It takes every option of `campaign create`. Here --test is required, and --audit is 0 unless given.
    If it is interrupted, the same command goes on from where it stopped.
    """
    from sterling_cli.simulation import experiment

    if not options["test"]:
        raise click.UsageError("Missing option '--test'.")
    if options["pilot"]:
        raise click.UsageError("A pilot needs a team, and a simulation has one annotator.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if ablation:
        options["adapt"], vs = "on", (*ABLATION, *vs)
    settings = {"Sterling": options}
    for changes in vs:
        try:
            changed = _variant.make_context("--vs", shlex.split(changes)).params
        except ValueError as error:
            raise click.UsageError(f"Cannot read --vs {changes!r}: {error}.") from error
        if shared := next((name for name in given(changed) if name in SHARED), None):
            raise click.UsageError(f"--vs cannot change --{shared.replace('_', '-')}: all settings share it.")
        settings[changes.replace("--", "")] = options | given(changed)
    if svm:
        if not budget:
            raise click.UsageError("The SVM learns from the budget's labels, so it needs a budget above 0.")
        settings[experiment.SVM] = options
    return experiment.simulate(train, settings, labels, budget, at, seeds, out)
