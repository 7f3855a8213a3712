"""`sterling demo`"""

import json
import tempfile
from pathlib import Path
from typing import Any

import click

from sterling.core.wording import with_bounds
from sterling.example import BUDGET, LABELS, POSTS, ROSTER
from sterling.settings import prepare_folder
from sterling_cli.common import prints, table


def _show(result: dict[str, Any]) -> None:
    click.echo(f"\nOffensive posts, corrected by the audit (95% interval): {with_bounds(result['offensive'], 'share')}")
    click.echo(f"\n{result['file']} has {result['gold']} gold and {result['silver']} silver rows. It begins:")
    rows = [[r["id"], r["origin"], *r["labels"], f"{r['confidence']:.2f}", r["text"][:70]] for r in result["first"]]
    table(["id", "origin", "label", "confidence", "text"], rows)
    click.echo(f"\n{result['agreement']:.0%} of the silver labels agree with the example's own, model-made, labels.")


@click.command(epilog="Example: sterling demo ./demo")
@click.argument("folder", type=Path, default="demo")
@prints(_show)
def demo(folder: Path) -> dict[str, Any]:
    """Label the example pool from start to end, and write the export to FOLDER."""
    from sterling_cli.embedded import Stack

    def say(step: str) -> None:
        click.echo(step, err=True)

    truth = {post["id"]: post["labels"] for post in _lines(POSTS)}
    prepare_folder(folder)
    say("Starting Sterling.")
    with tempfile.TemporaryDirectory() as data, Stack(Path(data), env={"STERLING_LOG": "warning"}) as stack:
        client = stack.client()
        say(f"Importing {len(truth)} invented posts about fictional politicians.")
        client.import_files(POSTS, "example", roster=ROSTER)
        say(f"Answering {BUDGET} assignments from the file's labels, as people would. The first run downloads a model.")
        client.create_campaign("abuse", "example", LABELS, BUDGET)
        client.answer_all("abuse", lambda item: truth[item["post_id"]], batch=10)
        client.export("abuse", folder / "silver.csv")
        client.export("abuse", folder / "silver.jsonl")
        report = client.report("abuse")
    rows = _lines(folder / "silver.jsonl")
    silver = [row for row in rows if row["origin"] == "silver"]
    return {
        "file": str(folder / "silver.csv"),
        "gold": len(rows) - len(silver),
        "silver": len(silver),
        "agreement": sum(row["labels"] == truth[row["id"]] for row in silver) / len(silver),
        "offensive": next(row for row in report["rows"] if row["label"] == "offensive"),
        "first": rows[:12],
    }


def _lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]
