"""Sterling's learning curves beside random picks, through `sterling simulate`, with default settings.

    python benchmarks/learning_curves.py DATA OUT [EXPERIMENT ...] [--seeds 3]

DATA holds goemotions/, germeval2018/ and tweeteval_offensive/, each with train.jsonl and test.jsonl. Each experiment
writes its table, chart and runs to OUT/EXPERIMENT, and goes on from there when it is run again.
"""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path

AT_RANDOM = "--strategy random --self-training off"  # to be compared with the scores before self-training
AGAINST_RANDOM = ["--vs", AT_RANDOM]
EXPERIMENTS = {
    "goemotions": ("goemotions", ["--budget", "2000", "--at", "250,500,1000", "--vs", "--strategy random"]),
    "germeval": ("germeval2018", ["--budget", "1000", "--at", "250,500", *AGAINST_RANDOM]),
    "tweeteval": ("tweeteval_offensive", ["--budget", "1000", "--at", "250,500", *AGAINST_RANDOM]),
    "germeval-rare": ("germeval2018", ["--budget", "250"]),
    "germeval-random-rare": ("germeval2018", ["--budget", "1000", "--at", "250", *AT_RANDOM.split()]),
    "tweeteval-all": ("tweeteval_offensive", ["--budget", "1", "--protocol", "upper-bound", "--adapt", "off"]),
}


def thinned(file: Path, out: Path) -> Path:
    """A copy with all other posts, and so few offensive ones that they are 5%. Always the same ones."""
    lines = file.read_bytes().splitlines(keepends=True)
    offensive = [row for row, line in enumerate(lines) if json.loads(line)["labels"] == ["OFFENSE"]]
    kept = round((len(lines) - len(offensive)) / 19)
    dropped = set(random.Random(0).sample(offensive, len(offensive) - kept))
    out.mkdir(parents=True, exist_ok=True)
    (out / file.name).write_bytes(b"".join(line for row, line in enumerate(lines) if row not in dropped))
    return out / file.name


def show_teachers(out: Path) -> None:
    """The test score of each model before its self-training."""
    for setting in json.loads((out / "results.json").read_text())["settings"]:
        for point in (point for point in setting["curve"] if point["before_self_training"] is not None):
            score = 100 * point["before_self_training"]
            print(f"{setting['name']}, {point['labels']} labels, before self-training: {score:.1f}")


def main(experiments: dict[str, tuple[str, list[str]]], description: str) -> None:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("experiments", nargs="*", default=list(experiments), help=", ".join(experiments))
    parser.add_argument("--seeds", default="3")
    args = parser.parse_args()
    for name in args.experiments:
        folder, options = experiments[name]
        options = [option.replace("DATA/", f"{args.data}/") for option in options]
        train, test = (args.data / folder / f"{split}.jsonl" for split in ("train", "test"))
        if name.endswith("-rare"):
            train, test = thinned(train, args.out / name), thinned(test, args.out / name)
        print(f"\n{name}", flush=True)
        command = [Path(sys.executable).with_name("sterling"), "simulate", train, "--test", test, "--audit", "0"]
        subprocess.run([*command, *options, "--seeds", args.seeds, "--out", args.out / name], check=True)
        show_teachers(args.out / name)


if __name__ == "__main__":
    main(EXPERIMENTS, __doc__)
