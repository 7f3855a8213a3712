"""`sterling model download` and `sterling predict`."""

import json
from itertools import islice
from pathlib import Path

import click

from sterling import Client
from sterling.client.progress import progress_bar
from sterling.core import Json
from sterling.core.errors import Invalid
from sterling.core.reading import Reading
from sterling_cli.common import prints, say
from sterling_cli.options import reading_options

BATCH = 1024


@click.group()
def model() -> None:
    """Take a campaign's model with you."""


@model.command(epilog="Example: sterling model download abuse ./model")
@click.argument("name")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@prints(lambda result: click.echo(f"Wrote the model to {result['folder']}. Its README.md says how to use it."))
def download(name: str, folder: Path) -> Json:
    """Save the frozen model: transformers weights, ONNX, cleaning rules and a model card."""
    return Client().download_model(name, folder)


@click.command(epilog="Example: sterling predict ./model posts.csv > labelled.jsonl")
@click.argument("folder", metavar="MODEL_FOLDER", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@reading_options
@click.option("--json", "as_json", is_flag=True, expose_value=False, help="The output is always JSON Lines.")
def predict(folder: Path, file: Path, **reading: str | None) -> None:
    """Label a file with a downloaded model, one JSON line per post. It needs no server."""
    from sterling.core.cleaning import clean
    from sterling.core.names import Names
    from sterling_inference.runtime import Model
    from sterling_inference.server import describe
    from sterling_ingest.items import Post, SetAside
    from sterling_ingest.reading import Reader

    for part in ("cleaning.json", "onnx/model.json", "onnx/tokenizer.json", "onnx/fp32.onnx"):
        if not (folder / part).is_file():
            raise Invalid(f"{folder} is not a model from `sterling model download`: it has no {part}.")
    cleaning = json.loads((folder / "cleaning.json").read_bytes())
    names = Names(cleaning.get("names", {}))
    items = iter(Reader(file, Reading.of(reading, any_dates=True)))
    classifier, done = None, 0
    with progress_bar() as draw:
        while batch := list(islice(items, BATCH)):
            for item in (item for item in batch if isinstance(item, SetAside)):
                say(f"Set aside: {item.file}, line {item.line}: {item.reason}", err=True)
            if not (posts := [item for item in batch if isinstance(item, Post)]):
                continue
            texts = [clean(post.text, cleaning["preset"], names) for post in posts]
            # Checking a faster form costs two passes over the sample, which only a long file wins back.
            classifier = classifier or Model(folder / "onnx", texts[:512] if len(batch) == BATCH else None)
            found = describe(classifier.run(texts), classifier.labels, classifier.multi_label)
            for post, prediction in zip(posts, found, strict=True):
                print(json.dumps({"id": post.id, "text": post.text, **prediction}, ensure_ascii=False))
            draw(f"{(done := done + len(posts)):,} posts", 0)
