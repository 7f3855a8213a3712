"""From the runs of each setting to curves, significance tests and labels saved."""

from collections import defaultdict
from statistics import fmean, median, stdev
from typing import Any

from sterling.core import Json, comparison, metrics


def _marks(point: Json, names: list[str]) -> tuple[metrics.Bools, metrics.Bools]:
    classes = range(len(names))
    return metrics.indicators(point["truth"], classes), metrics.indicators(point["predicted"], classes)


def _by_size(runs: list[Json]) -> dict[int, list[Json]]:
    points = defaultdict(list)
    for point in (point for run in runs for point in run["points"]):
        points[point["labels"]].append(point)
    return dict(sorted(points.items()))


def _curve(runs: list[Json], names: list[str]) -> list[Json]:
    curve = []
    for size, points in _by_size(runs).items():
        scored = [metrics.summary(*_marks(point, names), names) for point in points]
        scores = [entry["macro_f1"] for entry in scored]
        classes = {
            name: {
                kind: fmean(entry["classes"][name][kind] for entry in scored) for kind in ("precision", "recall", "f1")
            }
            | {"found": fmean(point["found"][name] for point in points)}
            for name in names
        }
        spread = stdev(scores) if len(scores) > 1 else 0.0
        figures = {"macro_f1": fmean(scores), "std": spread, "seeds": scores, "classes": classes}
        curve.append({"labels": size, **figures, "before_self_training": _teachers_score(points)})
    return curve


def _teachers_score(points: list[Json]) -> float | None:
    """Self-training begins by scoring its teacher, and no earlier stage is scored."""
    stages = (point.get("training", {}).get("stages", ()) for point in points)
    scores = [next((stage["test"]["macro_f1"] for stage in run if "test" in stage), None) for run in stages]
    return None if None in scores else fmean(score or 0 for score in scores)


def _mcnemar(first: list[Json], second: list[Json], names: list[str], multi_label: bool) -> list[Json]:
    """Seeds are tested one by one, since they share the test posts. `p` is the median over them."""
    tests, others = [], _by_size(second)
    for size, points in _by_size(first).items():
        right = [
            [truth == predicted for truth, predicted in (_marks(point, names) for point in pair)]
            for pair in zip(points, others.get(size, ()), strict=False)
            if len(pair[0]["truth"]) == len(pair[1]["truth"])
        ]
        if right and multi_label:
            each = {n: median(comparison.mcnemar(a[:, i], b[:, i]) for a, b in right) for i, n in enumerate(names)}
            tests.append({"labels": size, "classes": each})
        elif right:
            seeds = [comparison.mcnemar(a.all(axis=1), b.all(axis=1)) for a, b in right]
            tests.append({"labels": size, "p": median(seeds), "seeds": seeds})
    return tests


def summarise(runs: dict[str, list[Json]], names: list[str], multi_label: bool, random: str | None) -> Json:
    """The first setting is the one that the others are compared with. `random` names the one that picks at random."""
    first, *others = runs
    curves = {setting: _curve(its_runs, names) for setting, its_runs in runs.items()}
    if random:
        baseline = [(point["labels"], point["macro_f1"]) for point in curves[random]]
        for point in (point for setting, curve in curves.items() if setting != random for point in curve):
            needed = comparison.labels_to_reach(point["macro_f1"], baseline)
            point["labels_saved"] = None if needed is None else needed - point["labels"]
    return {
        "curve": curves[first],
        "settings": [
            {
                "name": setting,
                "curve": curves[setting],
                "mcnemar": _mcnemar(runs[first], runs[setting], names, multi_label) if setting in others else [],
                "runs": [
                    {"seconds": run.get("seconds"), "training": run["points"][-1].get("training")}
                    for run in runs[setting]
                ],
            }
            for setting in runs
        ],
    }


def gaps(summary: Json, wanted: dict[str, list[int]]) -> list[str]:
    """A note for each setting with label counts that not all of its seeds have a model for."""
    notes = []
    for setting in summary["settings"]:
        seeds = dict.fromkeys(wanted[setting["name"]], 0) | {p["labels"]: len(p["seeds"]) for p in setting["curve"]}
        if short := [str(size) for size in sorted(seeds) if seeds[size] < len(setting["runs"])]:
            notes.append(
                f"{setting['name']}: not every seed has a model at {', '.join(short)} labels, since it stopped "
                "elsewhere or had examples of one label only. Do not read such rows as one curve."
            )
    return notes


def rows(summary: Json) -> list[list[Any]]:
    """The table that is printed and saved, with its header first."""
    table: list[list[Any]] = [
        ["setting", "labels", "macro-F1", "std", "labels saved", "McNemar against the first", "seeds"]
    ]
    for setting in summary["settings"]:
        tests = {test["labels"]: _in_words(test) for test in setting["mcnemar"]}
        for point in setting["curve"]:
            seeds = len(point["seeds"])
            figures = [f"{100 * point['macro_f1']:.1f}", f"{100 * point['std']:.1f}" if seeds > 1 else ""]
            saved = "" if point.get("labels_saved") is None else point["labels_saved"]
            table.append([setting["name"], point["labels"], *figures, saved, tests.get(point["labels"], ""), seeds])
    return table


def _in_words(test: Json) -> str:
    if "p" in test:
        return f"p = {test['p']:.3g}"
    return f"p < 0.05 in {sum(p < 0.05 for p in test['classes'].values())} of {len(test['classes'])} classes"
