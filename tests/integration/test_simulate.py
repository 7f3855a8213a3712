"""`sterling simulate`, run as a user runs it."""

import csv
import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

STERLING = Path(sys.executable).with_name("sterling")


@pytest.fixture(scope="module")
def command(example, tiny_model, tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("split"), (example / "posts.jsonl").read_text().splitlines(keepends=True)
    (folder / "train.jsonl").write_text("".join(lines[:-80]))
    (folder / "test.jsonl").write_text("".join(lines[-81:]))
    return [STERLING, "simulate", folder / "train.jsonl", "--test", folder / "test.jsonl", "--model", tiny_model]


def runs_in(folder):
    return {path.name: json.loads(path.read_text()) for path in (folder / "runs").glob("*.json")}


def test_a_comparison_goes_on_after_an_interruption_and_repeats_its_picks(command, tmp_path):
    plan = [*command, "--budget", "60", "--at", "30", "--json"]
    compared = [*plan, "--vs", "--strategy random", "--svm", "--out", tmp_path / "first"]
    interrupted = subprocess.Popen(compared)
    while not runs_in(tmp_path / "first"):
        assert interrupted.poll() is None
        time.sleep(0.1)
    interrupted.send_signal(signal.SIGTERM)
    assert interrupted.wait() == 130
    [(name, early)] = runs_in(tmp_path / "first").items()

    result = json.loads(subprocess.check_output(compared))
    assert runs_in(tmp_path / "first")[name] == early
    assert [point["labels"] for point in result["curve"]] == [30, 60]
    assert result["curve"][-1]["macro_f1"] > 0.6
    assert result["notes"][0].startswith("1 of the 81 test posts are in the training file too")
    assert sum(entry["found"] for entry in result["curve"][0]["classes"].values()) == 30
    assert [setting["name"] for setting in result["settings"]] == ["Sterling", "strategy random", "TF-IDF SVM"]
    assert all(0 < test["p"] <= 1 for setting in result["settings"][1:] for test in setting["mcnemar"])
    assert len((tmp_path / "first" / "table.csv").read_text().splitlines()) == 7
    assert ElementTree.parse(tmp_path / "first" / "curve.svg").getroot().tag.endswith("svg")

    again = json.loads(subprocess.check_output([*plan, "--out", tmp_path / "second"]))
    assert runs_in(tmp_path / "second")[name]["picks"] == early["picks"]
    assert again["curve"][-1]["macro_f1"] == result["curve"][-1]["macro_f1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--budget", "-1"], "-1 is not in the range"),
        (["--budget", "50", "--at", "80"], "--at 80 is beyond the 50 labels"),
        (["--budget", "50", "--vs", "--stratgy random"], "No such option"),
        (["--budget", "50", "--vs", "--label-column other"], "cannot change --label-column"),
        (["--budget", "0", "--svm"], "needs a budget above 0"),
    ],
)
def test_a_mistake_gets_one_line(command, options, message):
    result = subprocess.run([*command, *options], capture_output=True, text=True)
    assert result.returncode != 0
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_a_row_for_each_label_loses_none(example, tiny_model, tmp_path):
    posts = [json.loads(line) for line in (example / "posts.jsonl").read_text().splitlines()][:60]
    with (file := tmp_path / "rows.csv").open("w", newline="") as out:
        rows = [[post["id"], post["text"], label] for post in posts for label in (*post["labels"], "seen")]
        csv.writer(out).writerows([["id", "text", "label"], *rows])
    command = [STERLING, "simulate", file, "--test", file, "--model", tiny_model, "--budget", "20", "--svm", "--json"]
    command += ["--dev", file, "--at", "1", "--recipe", "paper-active"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert f"post {posts[0]['id']} comes again with another label" in refused.stderr

    result = json.loads(subprocess.check_output([*command, "--multi-label"]))
    assert f"60 of the 60 test posts are in --dev {file} too" in result["notes"][1]
    assert result["notes"][2].startswith("Sterling: not every seed has a model at 1 labels")
    ours, svm = result["settings"]
    assert ours["curve"][0]["classes"]["seen"]["found"] == svm["curve"][-1]["classes"]["seen"]["found"] == 20
    assert svm["mcnemar"][0]["classes"].keys() == {"offensive", "other", "seen"}
