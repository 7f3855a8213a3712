"""Starting from a source, and learning from silver labels."""

import json

import pytest

from sterling.core.errors import Invalid

MAPPING = {"0": "other", "1": "offensive", "2": "offensive"}
ENDINGS = ["", "Really.", "Today.", "Again.", "Well."]  # self-training needs a thousand texts


@pytest.fixture(scope="module")
def files(example, tmp_path_factory):
    """The pool, and a source that grades offence from 0 to 2."""
    folder = tmp_path_factory.mktemp("transfer")
    posts = [json.loads(line) for line in (example / "posts.jsonl").read_text().splitlines()]
    graded = [{"text": p["text"], "label": (p["labels"] == ["offensive"]) * (1 + i % 2)} for i, p in enumerate(posts)]
    pool = [{"text": f"{post['text']} {ending}", "labels": post["labels"]} for ending in ENDINGS for post in posts[90:]]
    for name, rows in {"source": graded[:90], "pool": pool, "gold": posts[:100], "test": posts[-40:]}.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder


@pytest.fixture
def zero_shot(stack, files, name, tiny_model):
    client = stack.client()
    client.import_files(files / "pool.jsonl", "transfer")

    def run(mapping=MAPPING, **options):
        source = {"file": files / "source.jsonl", "mapping": mapping}
        options |= {"sources": [source], "test": files / "test.jsonl", "model": str(tiny_model)}
        client.create_campaign(name, "transfer", ["offensive", "other"], 0, **options)
        assert client.wait_for_model(name)["state"] == "done"
        return client.models(name)[-1]

    return run


def test_a_source_and_no_budget_give_silver_labels(zero_shot, stack, name):
    model = zero_shot()
    assert [stage["stage"] for stage in model["training"]["stages"]] == ["source", "silver"]
    assert model["test"]["macro_f1"] > 0.6
    assert stack.client().frame(name)["origin"].tolist() == ["silver"] * 226 * len(ENDINGS)


def test_by_default_the_final_model_learns_from_gold_and_then_silver(stack, files, name, tiny_model):
    client, given = stack.client(), {role: files / f"{role}.jsonl" for role in ("gold", "test")}
    client.import_files(files / "pool.jsonl", "transfer")
    client.create_campaign(name, "transfer", ["offensive", "other"], 0, model=str(tiny_model), **given)
    client.wait_for_model(name)
    gold, silver = (model := client.models(name)[-1])["training"]["stages"]
    assert (gold["examples"], silver["stage"]) == (100, "silver") and silver["examples"] > 1200
    assert model["test"]["macro_f1"] > gold["test"]["macro_f1"] - 0.1
    client.html_report(name, files / "report.html")
    assert "anchored self-training" in (files / "report.html").read_text()


def test_by_default_a_rare_class_is_not_left_to_silver_labels(stack, files, name, tiny_model):
    posts = map(json.loads, (files / "gold.jsonl").read_text().splitlines())
    calm = [{"text": f"{post['text']} {n}"} for post in posts if post["labels"] == ["other"] for n in range(20)]
    (files / "calm.jsonl").write_text("\n".join(map(json.dumps, calm)))
    assert len(calm) > 1000
    (client := stack.client()).import_files(files / "calm.jsonl", name)
    client.create_campaign(name, name, ["offensive", "other"], 0, model=str(tiny_model), gold=files / "gold.jsonl")
    client.wait_for_model(name)
    assert [stage["stage"] for stage in client.models(name)[-1]["training"]["stages"]] == ["gold"]


@pytest.mark.parametrize(
    ("method", "sizes"),
    [
        ("dynamic", [90, 20, 20]),
        ("cumulative", [90, 110, 130]),
        ("student", [90, 20, 40]),
        ("dynamic-student", [90, 20, 20]),
        ("gold-silver", [90, 20, 40]),
    ],
)
def test_the_published_methods_record_each_iteration(zero_shot, method, sizes):
    model = zero_shot(self_training=method, recipe="paper-active", silver_block=20, silver_iterations=2)
    stages = model["training"]["stages"]
    assert [stage["examples"] for stage in stages] == sizes
    assert [sum(entry["posts"] for entry in stage["test"]["classes"].values()) for stage in stages] == [40] * 3


def test_a_source_label_that_is_not_mapped_is_named(zero_shot):
    with pytest.raises(Invalid, match="Unknown label '2'.*Map the source's labels"):
        zero_shot(mapping={"0": "other", "1": "offensive"})
