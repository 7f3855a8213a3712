"""Running every setting with every seed, in a folder that lets an interrupted experiment go on."""

import csv
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path

from sterling import Client, charts
from sterling.client.progress import progress_bar
from sterling.core import Json
from sterling.core.campaign import fold
from sterling.core.errors import Invalid
from sterling.core.reading import Reading
from sterling.settings import prepare_folder
from sterling_cli.campaign_options import request_body
from sterling_cli.embedded import Stack
from sterling_cli.simulation import runs, summary
from sterling_ingest.items import Item, Post
from sterling_ingest.reading import Reader, read_posts

SVM = "TF-IDF SVM"


def _digest(*inputs: object) -> str:
    def content(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    described = json.dumps([version("sterling-labels"), inputs], sort_keys=True, default=content)
    return hashlib.sha256(described.encode()).hexdigest()[:16]


def _body(settings: Json, names: list[str], posts: Sequence[Post], budget: int, at: list[int], multi: bool) -> Json:
    body: Json = {"audit": 0, "multi_label": multi, "seed": 0, "budget": budget} | request_body(names, settings)
    if body.get("protocol") == "upper-bound":
        body["budget"], at = len(posts), []
    room = runs.training_budget(body)
    if beyond := [point for point in at if point > room]:
        raise Invalid(f"--at {beyond[0]} is beyond the {room} labels that the budget leaves for training.")
    return body | {"measure_at": sorted({*at, *body.get("measure_at", ())})}


def simulate(
    train: Path, settings: dict[str, Json], names: list[str], budget: int, at: list[int], seeds: int, out: Path | None
) -> Json:
    """`settings` has the campaign options of each variant, the first of which the others are compared with."""
    first = next(iter(settings.values()))
    reading = Reading.of(first, any_dates=True)
    posts, test_rows = (read_posts(file, reading, multi_label=first["multi_label"]) for file in (train, first["test"]))
    test = [post for post in test_rows if post.labels is not None]
    if budget and (bare := next((post for post in posts if post.labels is None), None)):
        raise Invalid(f"Post {bare.id} in {train} has no label, and a simulation takes its answers from the labels.")
    spellings = {fold(name): name for post in reversed([*posts, *test]) for name in post.labels or ()}
    names = names or sorted(spellings.values())
    multi_label = any(len(post.labels or ()) > 1 for post in (*posts, *test))
    bodies = {name: _body(options, names, posts, budget, at, multi_label) for name, options in settings.items()}

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sterling"
    folder = out or cache / f"simulation-{_digest(train, bodies, seeds)}"
    prepare_folder(folder / "runs")
    scratch = folder / f"scratch-{_digest(train, repr(reading))}"
    done: dict[str, list[Json]] = {name: [] for name in bodies}
    with ExitStack() as cleanup, progress_bar() as draw:
        client = None
        for offset, (setting, body) in ((offset, item) for offset in range(seeds) for item in bodies.items()):
            body = body | {"seed": body["seed"] + offset}
            name, title = _digest(train, body, setting == SVM), f"{setting}, seed {body['seed']}"
            if not (saved := folder / "runs" / f"{name}.json").exists():
                if setting == SVM:
                    from sterling_cli.simulation import baseline

                    result = baseline.run(posts, test, names, body)
                else:
                    client = client or _start(cleanup, scratch, train, bodies)
                    result = runs.run(client, name, body, posts, partial(draw, title))
                saved.with_suffix(".partial").write_text(json.dumps(result))
                saved.with_suffix(".partial").replace(saved)
            done[setting].append(json.loads(saved.read_text()))

    at_random = (name for name, body in bodies.items() if "random" in (body.get("strategy"), body.get("protocol")))
    result = summary.summarise(done, names, next(iter(bodies.values()))["multi_label"], next(at_random, None))
    seen = {"the training file": posts} | {f"--{role} {file}": Reader(file, reading) for role, file in _taught(bodies)}
    result["notes"] = _notes(seen, test, len(test_rows))
    result["notes"] += summary.gaps(result, {name: body["measure_at"] for name, body in bodies.items()})
    shutil.rmtree(scratch if out else folder, ignore_errors=True)
    if out:
        _write(result, out)
    return result


def _taught(bodies: dict[str, Json]) -> list[tuple[str, Path]]:
    """The other files that models learn from, or are chosen by."""
    files = [(role, body[role]) for body in bodies.values() for role in ("gold", "dev") if role in body]
    return files + [("source", source["file"]) for body in bodies.values() for source in body["sources"]]


def _notes(seen: Mapping[str, Iterable[Item]], scored: Sequence[Post], rows: int) -> list[str]:
    counts = {"have no label, and are not scored": rows - len(scored)}
    for where, items in seen.items():
        known = {post.text_hash for post in items if isinstance(post, Post)}
        counts[f"are in {where} too, which can flatter the scores"] = sum(post.text_hash in known for post in scored)
    return [f"{count:,} of the {rows:,} test posts {what}." for what, count in counts.items() if count]


def _start(cleanup: ExitStack, scratch: Path, train: Path, bodies: dict[str, Json]) -> Client:
    prepare_folder(scratch)
    named = (body.get(role) for body in bodies.values() for role in ("model", "student"))
    folders = [name for name in named if name and Path(name).is_dir()]
    env = {"STERLING_MODELS": os.pathsep.join(folders)} if folders else {}
    log = cleanup.enter_context((scratch / "services.log").open("ab"))
    client = cleanup.enter_context(Stack(scratch, env=env, log=log)).client()
    client.import_files([train], runs.POOL, **{"date_order": "dmy"} | next(iter(bodies.values()))["reading"])
    return client


def _write(result: Json, out: Path) -> None:
    (out / "results.json").write_text(json.dumps(result, indent=1))
    with (out / "table.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(summary.rows(result))
    series = {s["name"]: [(p["labels"], p["macro_f1"], p["std"]) for p in s["curve"]] for s in result["settings"]}
    (out / "curve.svg").write_text(charts.learning_curve(series), encoding="utf-8")
