"""`sterling export`, `report` and `audit`."""

from pathlib import Path

import click

from sterling import Client
from sterling.core import Json
from sterling.core.wording import in_points, percent, share_of, with_bounds
from sterling_cli.common import prints, say, table

NEW_FILE = click.Path(dir_okay=False, path_type=Path)
BY = click.option("--by", multiple=True, help="politician, party, month, or any column. Give two to cross them.")


def _say(*lines: str) -> None:
    for line in lines:
        say(line)


def _show_export(result: Json) -> None:
    promised = [row["summary"] for row in result["precision"]["labels"]] if result["precision"] else []
    _say(f"Wrote {result['file']} ({result['bytes']:,} bytes).", *promised, *result["notes"])


@click.command(epilog="Example: sterling export abuse silver.csv --min-precision 0.9")
@click.argument("name")
@click.argument("file", type=NEW_FILE)
@click.option("--format", help="jsonl, csv, parquet or xlsx. Default: by the file's ending.")
@click.option("--form", help="posts (default), ids, masked, mentions, annotations or benchmark.")
@click.option("--origin", help="gold, silver or both (default).")
@click.option("--min-confidence", type=float, help="Keep silver labels with at least this calibrated confidence.")
@click.option("--min-precision", type=float, help="Keep silver labels that are guaranteed this precision.")
@prints(_show_export)
def export(name: str, file: Path, **options: str | None) -> Json:
    """Write a campaign's gold and silver labels to a file."""
    return Client().export(name, file, **options)


def _show_report(result: Json) -> None:
    if "file" in result:
        _say(f"Wrote {result['file']}.")
        return
    for label in dict.fromkeys(row["label"] for row in result["rows"]) if result["by"] else [None]:
        rows = [row for row in result["rows"] if label in (row["label"], None)]
        _show_shares(
            rows, f"{label} by {' / '.join(result['by'])}" if label else "label", "group" if label else "label"
        )
        for gap in (gap for gap in result["differences"] if gap["label"] == label and result["audited"]):
            figure = f"{in_points(gap['posts'])} among posts" if gap["posts"] else "too little audit"
            people = f"; {in_points(gap['politicians'])} between politicians" if gap["politicians"] else ""
            _say(f"{gap['first']} minus {gap['second']}: {figure}{people}")
        _say("")
    _say(*result["notes"])


def _show_shares(rows: list[Json], title: str, key: str) -> None:
    def value(estimate: Json | None) -> str:
        return percent(estimate["value"] if estimate else None)

    table(
        [title, "posts", "share (95% interval)", "model", "audit", "recall", "false pos."],
        (
            [row[key], f"{row['posts']:,}", share_of(row), percent(row["model_share"]), row["audit_labels"]]
            + [value(row["recall"]), value(row["false_positive_rate"])]
            for row in rows
        ),
    )
    if people := [row for row in rows if row.get("politician_mean")]:
        _say("")
        table(
            [title, "politicians", "mean over politicians", "without the five most mentioned"],
            (
                [
                    row[key],
                    row["politicians"],
                    with_bounds(row["politician_mean"]),
                    with_bounds(row["without_top_five"]),
                ]
                for row in people
            ),
        )


@click.command(epilog="Example: sterling report abuse --by party --label offensive")
@click.argument("name")
@BY
@click.option("--between", nargs=2, metavar="GROUP GROUP", help="Also give the difference of these two groups.")
@click.option("--label", help="Show only this label.")
@click.option("--html", type=NEW_FILE, help="Write a self-contained page with charts and methods instead.")
@prints(_show_report)
def report(
    name: str, by: tuple[str, ...], between: tuple[str, str] | None, label: str | None, html: Path | None
) -> Json:
    """Estimate each label's share, corrected for the model's errors."""
    client = Client()
    if html:
        client.html_report(name, html, by, between or ())
        return {"file": str(html)}
    result = client.report(name, by, between or ())
    if label:
        labels = dict.fromkeys(row["label"] for row in result["rows"])
        for part in ("rows", "differences"):
            result[part] = [row for row in result[part] if row["label"].casefold() == label.casefold()]
        if not result["rows"]:
            raise click.UsageError(f"Unknown label {label!r}. The labels are: {', '.join(labels)}.")
    return result


@click.group()
def audit() -> None:
    """See how good the silver labels are, or buy more evidence."""


def _show_audit(result: Json) -> None:
    if result["audited"]:
        _say(f"{result['answered']:,} texts were labelled blind, for {result['posts']:,} posts.", "")
        figures = ("precision", "recall", "f1")
        table(
            ["label", *figures], ([row["label"], *(with_bounds(row[f]) for f in figures)] for row in result["labels"])
        )
        _say("")
        table(
            ["model's confidence", "exported as", "were right", "draws"],
            (
                [percent(r["model"]), percent(r["calibrated"]), with_bounds(r["right"]), r["draws"]]
                for r in result["calibration"]
            ),
        )
        _say("")
    if found := result["benchmark"]:
        share = percent(found["share_corrected"])
        _say(f"Benchmark: {found['corrected']} of {found['posts']} predictions were corrected ({share}).")
        table(
            ["model \\ people", *found["confusion"]],
            ([name, *row.values()] for name, row in found["confusion"].items()),
        )
        _say("")
    _say(*result["notes"])


@audit.command(epilog="Example: sterling audit show abuse")
@click.argument("name")
@prints(_show_audit)
def show(name: str) -> Json:
    """Show precision, recall, F1, calibration and the benchmark."""
    return Client().audit(name)


def _show_purchase(result: Json) -> None:
    budget = f"rose by {result['budget_added']:,} to" if result["budget_added"] else "stays at"
    _say(f"{result['queued']:,} posts are waiting for annotators. The budget {budget} {result['budget']:,}.")


@audit.command("top-up", epilog="Example: sterling audit top-up abuse --by party --group Greens --size 50")
@click.argument("name")
@click.option("--size", type=int, default=100, show_default=True, help="Labels to buy.")
@BY
@click.option("--group", help="The group of that column, as the report names it.")
@prints(_show_purchase)
def top_up(name: str, size: int, by: tuple[str, ...], group: str | None) -> Json:
    """Buy more audit labels, for all posts or for one group."""
    return Client().top_up(name, size, by, group)


@audit.command(epilog="Example: sterling audit check abuse --label offensive --min-precision 0.9")
@click.argument("name")
@click.option("--label", required=True, help="The label to check. Each can be checked once.")
@click.option("--min-precision", type=float, required=True, help="The precision that you want to export at.")
@click.option("--size", type=int, help="Labels to buy. Default: the size that the export offered.")
@prints(_show_purchase)
def check(name: str, label: str, min_precision: float, size: int | None) -> Json:
    """Buy a fresh sample that can guarantee one label's precision."""
    return Client().check_precision(name, label, min_precision, size)


@audit.command(epilog="Example: sterling audit benchmark abuse --size 1500")
@click.argument("name")
@click.option("--size", type=int, required=True, help="Predictions to correct.")
@prints(_show_purchase)
def benchmark(name: str, size: int) -> Json:
    """Have people correct a random sample of predictions, to make a test set."""
    return Client().benchmark(name, size)
