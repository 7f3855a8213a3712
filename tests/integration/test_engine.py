"""Training, export and scoring, with real weights."""

import itertools
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from safetensors.numpy import load_file, save_file

from sterling.core.errors import Invalid
from sterling.core.metrics import decide
from sterling.core.options import Options
from sterling.core.recipe import RECIPES, Recipe
from sterling_inference.runtime import Model, agreement
from sterling_trainer import encoders, loop
from sterling_trainer.adapt import adapt
from sterling_trainer.device import device
from sterling_trainer.export import export
from sterling_trainer.finetune import Examples, finetune
from sterling_trainer.running import embed, predict
from sterling_trainer.standalone import standalone

LABELS = ["insult", "praise"]
WORDS = [["idiot", "liar", "fool", "coward", "moron", "crook"], ["hero", "star", "genius", "gem", "champion", "friend"]]
FRAMES = ["you {}", "what a {} the minister is", "honestly, after that debate on the budget I call her a {}", "a {}!"]
TEXTS = [frame.format(word) for words in WORDS for word, frame in itertools.product(words, FRAMES)]
TARGETS = np.repeat(np.eye(2), len(TEXTS) // 2, axis=0)
UNSEEN = ["he is a stupid liar", "she is a wonderful hero", "", "zebra " * 600, "😀 naïve"]
QUICK = Recipe(min_steps=12)


def train(start, out, recipe=QUICK, **changes):
    options = {"labels": LABELS, "multi_label": False, "dev": None, "progress": lambda share: None} | changes
    return finetune(start, options.pop("examples", Examples(TEXTS, TARGETS)), out, recipe=recipe, **options)


def miniature(kind, tokenizer_folder, out, **sizes):
    """A randomly initialised encoder of another architecture."""
    torch.manual_seed(0)
    transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(kind, vocab_size=30522, initializer_range=0.2, **sizes)
    ).save_pretrained(out)
    shutil.copy(tokenizer_folder / "tokenizer.json", out)
    return out


def stock_probabilities(folder, texts):
    classify = transformers.pipeline(
        "text-classification", model=str(folder), top_k=None, truncation=True, batch_size=4
    )
    return [[next(r["score"] for r in row if r["label"] == label) for label in LABELS] for row in classify(texts)]


@pytest.fixture(scope="module")
def classifier(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    train(tiny_model, folder)
    return folder


@pytest.fixture(scope="module")
def exported(classifier, tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx")
    export(classifier, TEXTS, folder)
    return folder


def test_it_learns_and_the_seed_decides_the_model(tiny_model, classifier, tmp_path):
    assert predict(classifier, UNSEEN[:2]).argmax(1).tolist() == [0, 1]
    for seed in (0, 1):
        train(tiny_model, tmp_path, replace(QUICK, seed=seed))
        assert np.array_equal(predict(tmp_path, TEXTS), predict(classifier, TEXTS)) == (seed == 0)


def test_a_classifier_keeps_its_head(classifier, tmp_path):
    train(classifier, tmp_path, Recipe(epochs=1, min_steps=0, learning_rate=1e-9, head_learning_rate=None))
    assert predict(tmp_path, TEXTS) == pytest.approx(predict(classifier, TEXTS), abs=1e-3)


def test_dev_posts_choose_the_checkpoint(classifier, tmp_path):
    """Training on flipped labels can only get worse, so an early checkpoint must win."""
    recipe = Recipe(epochs=15, min_steps=0, learning_rate=3e-4, warmup=0.5)
    report = train(classifier, tmp_path, recipe, examples=Examples(TEXTS, 1 - TARGETS), dev=Examples(TEXTS, TARGETS))
    assert report["kept_step"] < report["steps"]
    assert (predict(tmp_path, TEXTS).argmax(1) == TARGETS.argmax(1)).mean() > 0.9


def test_examples_without_weight_teach_nothing(tiny_model, tmp_path):
    both = Examples(TEXTS * 3, np.vstack([TARGETS, 1 - TARGETS, 1 - TARGETS]), np.repeat([1, 0, 0], len(TEXTS)))
    train(tiny_model, tmp_path, examples=both)
    assert (predict(tmp_path, TEXTS).argmax(1) == TARGETS.argmax(1)).mean() > 0.9


def test_a_class_that_picking_made_look_common_gets_its_weight_back(tiny_model, classifier, tmp_path):
    train(tiny_model, tmp_path, pool=TEXTS[-24:] * 4 + TEXTS[:4])
    before, after = (predict(folder, UNSEEN)[:, 0] for folder in (classifier, tmp_path))
    assert (after > before).all()


def test_progress_can_cancel(tiny_model, tmp_path):
    def cancel(share):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        train(tiny_model, tmp_path / "out", progress=cancel)
    assert not (tmp_path / "out").exists()


def test_a_batch_that_does_not_fit_is_taken_in_parts():
    def fitted(room):
        weight = torch.nn.Parameter(torch.zeros(1))

        def loss(posts):
            if len(posts) > room:
                raise torch.OutOfMemoryError
            return (weight - torch.tensor(posts)).square().mean()

        list(loop.train([([weight], 0.5)], loss, itertools.repeat(np.arange(7)), steps=9, warmup=0, decay=0))
        return weight.item()

    assert fitted(room=2) == pytest.approx(fitted(room=7), abs=1e-4)


def test_embeddings_are_those_of_transformers(tiny_model, tmp_path):
    export(tiny_model, TEXTS, tmp_path)
    inputs = transformers.AutoTokenizer.from_pretrained(tiny_model)(TEXTS, padding=True, return_tensors="pt")
    states = transformers.AutoModel.from_pretrained(tiny_model)(**inputs)[0] * inputs["attention_mask"][..., None]
    expected = torch.nn.functional.normalize(states.sum(1)).detach().numpy()
    assert Model(tmp_path).run(TEXTS) == pytest.approx(expected, abs=1e-3)
    assert embed(tiny_model, TEXTS) == pytest.approx(expected, abs=1e-2)


@pytest.mark.parametrize(
    ("kind", "multi_label", "sizes"),
    [
        ("bert", True, None),
        (
            "roberta",
            False,
            {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64},
        ),
        ("distilbert", False, {"dim": 32, "n_layers": 1, "n_heads": 2, "hidden_dim": 64}),
    ],
)
def test_torch_onnx_and_transformers_agree(kind, multi_label, sizes, tiny_model, tmp_path):
    start = miniature(kind, tiny_model, tmp_path / "start", **sizes) if sizes else tiny_model
    adapt(start, TEXTS, tmp_path / "adapted", Recipe(mlm_cpu_steps=2), lambda share: None)
    train(
        tmp_path / "adapted",
        tmp_path / "model",
        replace(RECIPES["paper-active"], learning_rate=1e-3),
        multi_label=multi_label,
    )
    export(tmp_path / "model", TEXTS, tmp_path / "onnx")
    standalone(tmp_path / "model", tmp_path / "stock")
    expected = predict(tmp_path / "model", UNSEEN)
    assert np.ptp(expected, axis=0).min() > 1e-3
    assert Model(tmp_path / "onnx", TEXTS * 2 if sizes and kind != "roberta" else None).run(UNSEEN) == pytest.approx(
        expected, abs=1e-4
    )
    assert np.array(stock_probabilities(tmp_path / "stock", UNSEEN)) == pytest.approx(expected, abs=1e-4)


def test_a_downloaded_model_serves_as_an_encoder(classifier, tmp_path):
    standalone(classifier, tmp_path / "downloaded")
    train(encoders.fetch(str(tmp_path / "downloaded")), tmp_path / "model")
    assert predict(tmp_path / "model", UNSEEN[:2]).argmax(1).tolist() == [0, 1]


def test_a_model_with_only_a_vocabulary_file_works(tiny_model, classifier, tmp_path):
    shutil.copytree(tiny_model, tmp_path / "old", ignore=shutil.ignore_patterns("tokenizer.json"))
    train(encoders.fetch(str(tmp_path / "old")), tmp_path / "model")
    assert np.array_equal(predict(tmp_path / "model", UNSEEN), predict(classifier, UNSEEN))


def test_adaptation_lowers_the_validation_loss(tiny_model, tmp_path):
    recipe = Recipe(mlm_cpu_steps=12, mlm_learning_rate=1e-3)
    report = adapt(tiny_model, TEXTS * 10, tmp_path, recipe, lambda share: None)
    assert report["steps"] == 12
    assert report["loss_after"] < report["loss_before"]


def test_the_faster_form_gives_the_full_models_labels(exported):
    mixed = [
        f"{first} {second}"
        for first, second in zip(TEXTS * 5, np.random.default_rng(0).permutation(TEXTS * 5), strict=True)
    ]
    full, fast = Model(exported), Model(exported, mixed[::2])
    assert (full.form, fast.form) == ("fp32", "int8")
    assert np.array_equal(decide(full.run(mixed), False), decide(fast.run(mixed), False))


def test_a_faster_form_that_disagrees_is_not_used(exported, tiny_model, tmp_path):
    import onnx

    shutil.copytree(exported, tmp_path, dirs_exist_ok=True)
    graph = onnx.load(tmp_path / "int8.onnx", load_external_data=False)
    next(node for node in graph.graph.node if node.op_type == "Gemm").attribute.append(
        onnx.helper.make_attribute("alpha", -1.0)
    )
    (tmp_path / "int8.onnx").write_bytes(graph.SerializeToString())
    assert Model(tmp_path, TEXTS * 2).form == "fp32"


def test_a_rare_label_is_checked_on_its_own():
    full = np.array([[0.9, 0.1]] * 995 + [[0.1, 0.9]] * 5)
    other = np.vstack([full[:-1], [[0.9, 0.1]]])
    assert agreement(full, other, multi_label=False) == pytest.approx(0.8)


def test_a_posts_score_does_not_depend_on_its_company(exported):
    model = Model(exported)
    with ThreadPoolExecutor(4) as threads:
        alone = np.vstack(list(threads.map(model.run, [[text] for text in UNSEEN])))
    assert model.run(UNSEEN) == pytest.approx(alone, abs=1e-5)
    assert model.run([]).shape == (0, 2)


def test_scoring_needs_no_torch():
    code = "import sys, sterling_inference.runtime; sys.exit('torch' in sys.modules or 'transformers' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_gpu_that_was_asked_for_is_never_replaced_by_the_cpu(exported, monkeypatch):
    monkeypatch.setenv("STERLING_DEVICE", "cuda")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    for use in (device, lambda: Model(exported)):
        with pytest.raises(Invalid, match="no usable GPU"):
            use()


def test_unusable_models_are_refused(tiny_model, tmp_path):
    with pytest.raises(Invalid, match="[Uu]nknown model"):
        encoders.fetch("not a/valid/name")
    shutil.copytree(tiny_model, tmp_path, dirs_exist_ok=True)
    save_file(
        {"other": load_file(tiny_model / "model.safetensors")["embeddings.LayerNorm.bias"]},
        tmp_path / "model.safetensors",
    )
    with pytest.raises(Invalid, match="do not fit"):
        train(tmp_path, tmp_path / "out")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "new", "auto_map": {"AutoModel": "code.Model"}}))
    with pytest.raises(Invalid, match="own Python code"):
        encoders.fetch(str(tmp_path))
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(Invalid, match="safetensors"):
        encoders.fetch(str(tmp_path))


def test_the_default_encoder_follows_the_language():
    english = ["The minister has not answered a single question about the new housing law.\x00"] * 9
    dutch = ["De minister heeft geen enkele vraag over de nieuwe woningwet beantwoord."] * 3
    assert "multilingual" not in encoders.default_encoder([*english, "ok", ""])
    assert all("multilingual" in encoders.default_encoder(texts) for texts in (dutch, english + dutch, []))


def test_adaptation_is_on_by_default_only_where_it_measured_better(monkeypatch):
    monkeypatch.setenv("STERLING_DEVICE", "cpu")
    assert encoders.adapts_by_default(Options(), 10_000)
    assert not encoders.adapts_by_default(Options(), 9999)
    assert not any(encoders.adapts_by_default(o, 10_000) for o in (Options(multi_label=True), Options(model="own")))
