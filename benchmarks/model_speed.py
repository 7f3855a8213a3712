"""Scoring, embedding, fine-tuning and adaptation, each beside its best stock set-up in the same run.

    pip install '.[bench]'
    python benchmarks/model_speed.py DATA [--only scoring,long,finetuning,adaptation] [--sets goemotions,germeval2018]

Sterling and its peers get the same encoder and posts, on the device that STERLING_DEVICE chooses. The peers get half
precision, batches of posts of like length, and the batch size that suits them best. Loading a model is not timed for
the peers, nor for anybody in scoring.
"""

import argparse
import json
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers as hf

from sterling.core import metrics
from sterling.core.cleaning import clean
from sterling.core.recipe import Recipe
from sterling.settings import cpu_count
from sterling.store.models import save_arrays
from sterling_inference.loading import CHECK_POSTS
from sterling_inference.runtime import Model, agreement
from sterling_trainer import encoders, export
from sterling_trainer.adapt import adapt
from sterling_trainer.device import device, mixed_precision, prepare
from sterling_trainer.finetune import Examples, finetune
from sterling_trainer.running import predict

LABELLED, HELD_OUT, BATCH = 1000, 1500, 32
GPU = device() == "cuda"
HALF = {"cuda": torch.float16, "cpu": torch.bfloat16}[device()]


@dataclass
class Task:
    name: str
    raw: list[str]
    texts: list[str]
    truth: np.ndarray
    labels: list[str]
    multi_label: bool
    encoder: Path
    folder: Path

    def score(self, probs):
        return 100 * metrics.macro_f1(self.truth[-HELD_OUT:], metrics.decide(probs, self.multi_label))


def seconds(work):
    began = time.perf_counter()
    work()
    if GPU:
        torch.cuda.synchronize()
    return time.perf_counter() - began


def matmul_ceiling():
    """Operations a second, in half precision if the hardware has it."""
    square = torch.randn((8192 if GPU else 2048,) * 2, device=device())
    with mixed_precision():
        square = square @ square
    return 2 * len(square) ** 3 / min(seconds(lambda: square @ square) for _ in range(8))


def operations(task, texts):
    """Those of the layers' matrix products, for one forward pass over the texts."""
    config, tokenizer = encoders.read_config(task.encoder), hf.AutoTokenizer.from_pretrained(task.encoder)
    weights = (
        config["num_hidden_layers"]
        * config["hidden_size"]
        * (4 * config["hidden_size"] + 2 * config["intermediate_size"])
    )
    return 2 * weights * sum(map(len, tokenizer(texts, truncation=True, max_length=Recipe.max_length)["input_ids"]))


def show(task, work, ours, peers, unit, note):
    best = (max if unit == "posts/s" else min)(peers.values())
    others = ", ".join(f"{name} {figure:,.0f}" for name, figure in peers.items())
    ratio = ours / best if unit == "posts/s" else best / ours
    print(f"{task.name:13} {work:15} {ratio:4.1f}x  Sterling {ours:,.0f} {unit}; {others}; {note}", flush=True)


def batches(texts, size):
    ordered = sorted(texts, key=len)
    return [ordered[start : start + size] for start in range(0, len(texts), size)]


def peer_rates(task, stock, kind, texts):
    """The `transformers` pipeline in half precision, and ONNX Runtime on a plain export."""
    tokenizer, cut = (
        hf.AutoTokenizer.from_pretrained(task.encoder),
        {"truncation": True, "max_length": Recipe.max_length},
    )
    names, axes = ("input_ids", "attention_mask"), {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    example = tokenizer(texts[:2], padding=True, return_tensors="pt")
    file = task.folder / "plain.onnx"
    torch.onnx.export(stock.eval(), tuple(map(example.get, names)), file, dynamic_shapes=(axes, axes), verbose=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cpu_count()
    session = onnxruntime.InferenceSession(file, options, providers=[f"{device().upper()}ExecutionProvider"])
    pipeline = hf.pipeline(kind, stock.to(HALF), tokenizer=tokenizer, device=device())
    settings = cut if kind == "text-classification" else {"tokenize_kwargs": cut, "return_tensors": True}

    def plain(texts, size):
        for batch in batches(texts, size):
            inputs = tokenizer(batch, padding=True, return_tensors="np", **cut)
            session.run(None, {name: inputs[name] for name in names})

    def piped(texts, size):
        pipeline(sorted(texts, key=len), batch_size=size, **settings)

    def rate(run):
        sizes, trial = (128, 512) if GPU else (8, 32), texts[: len(texts) // 8]
        run(trial, sizes[0])  # warms it up
        best = min(sizes, key=lambda size: seconds(partial(run, trial, size)))
        return len(texts) / seconds(partial(run, texts, best))

    return {"pipeline": rate(piped), "plain ONNX": rate(plain)}


def scoring(task, ceiling, long):
    """From raw posts to a stored array. Long posts are eight joined, which fills most of the 256 tokens."""
    count = (50_000 if GPU else 2000 if encoders.read_config(task.encoder)["num_hidden_layers"] <= 6 else 1000) // (
        8 if long else 1
    )
    posts = task.raw[LABELLED:]
    posts = [" ".join(posts[i : i + 8]) for i in range(0, len(posts), 8)] if long else posts
    check, raw = [clean(post, "default") for post in posts[:CHECK_POSTS]], posts[CHECK_POSTS:][:count]
    texts = [clean(post, "default") for post in raw]
    classifier = partial(hf.AutoModelForSequenceClassification.from_pretrained, num_labels=len(task.labels))
    rows = [("scoring", task.folder / "model", classifier, "text-classification")]
    rows += [] if long else [("embedding", task.encoder, hf.AutoModel.from_pretrained, "feature-extraction")]
    for work, weights, stock, kind in rows:
        export.export(weights, check, task.folder / work)
        model, file = Model(task.folder / work, check), task.folder / "results"
        model.run(texts[: len(texts) // 8])  # warms it up, as the peers are
        took = seconds(lambda: save_arrays(file, found=model.run([clean(post, "default") for post in raw])))  # noqa: B023
        note = f"{model.form}, {operations(task, texts) / took / ceiling:.0%} of the ceiling"
        if model.labels:
            both = Model(task.folder / work).run(texts), np.load(file)["found"]
            same = np.equal(*(metrics.decide(probs, task.multi_label) for probs in both)).all(axis=1).mean()
            note += f", {same:.2%} as the full model, {agreement(*both, task.multi_label):.1%} in the worst label"
        peers = peer_rates(task, stock(task.encoder), kind, texts)
        show(task, f"{work}, long" if long else work, len(raw) / took, peers, "posts/s", note)


def run_trainer(task, model, epochs, watch, **parts):
    """`watch(step, seconds)` is called after each step, off the clock, and ends the training by returning true."""

    class Clock(hf.TrainerCallback):
        spent = 0.0

        def on_step_begin(self, *args, **kwargs):
            self.began = time.perf_counter()

        def on_step_end(self, args, state, control, **kwargs):
            self.spent += time.perf_counter() - self.began
            control.should_training_stop |= bool(watch(state.global_step, self.spent))

    settings = {"per_device_train_batch_size": BATCH, "bf16": True, "use_cpu": not GPU, "warmup_steps": 0.1}
    quiet = {"num_train_epochs": epochs, "save_strategy": "no", "logging_strategy": "no", "disable_tqdm": True}
    arguments = hf.TrainingArguments(str(task.folder), train_sampling_strategy="group_by_length", **settings, **quiet)
    trainer = hf.Trainer(model, arguments, callbacks=[clock := Clock()], **parts)
    trainer.remove_callback(hf.PrinterCallback)
    trainer.train()
    return clock.spent


@torch.no_grad()
def stock_score(task, model, tokenizer):
    held_out, parts = task.texts[-HELD_OUT:], []
    for batch in batches(held_out, BATCH):
        with mixed_precision():
            parts.append(model.eval()(**tokenizer(batch, padding=True, return_tensors="pt").to(device())).logits)
    logits = torch.cat(parts).float().cpu()[np.argsort(list(map(len, held_out)), kind="stable").argsort()]
    metrics.lift_top(probs := (logits.sigmoid() if task.multi_label else logits.softmax(1)).numpy())
    return task.score(probs)


def finetuning(task, record, ceiling):
    """`Trainer` gets Sterling's rates, class weights and prior, and stops once it is within a point of its score."""
    ours, scores = task.score(predict(task.folder / "model", task.texts[-HELD_OUT:], exact=False)), []
    tokenizer, truth = hf.AutoTokenizer.from_pretrained(task.encoder), task.truth[:LABELLED].astype(np.float32)
    model = hf.AutoModelForSequenceClassification.from_pretrained(task.encoder, num_labels=len(task.labels))
    shares = torch.from_numpy((truth.sum(0) + 1) / (LABELLED + 2)).to(device())
    odds = shares / (1 - shares) if task.multi_label else shares
    loss = (
        torch.nn.BCEWithLogitsLoss(pos_weight=odds**-0.5) if task.multi_label else torch.nn.CrossEntropyLoss(odds**-0.5)
    )
    model.to(device()).classifier.bias.data.copy_(odds.log() / 2)
    head = [*model.classifier.parameters()]
    groups = [{"params": [*model.base_model.parameters()]}, {"params": head, "lr": Recipe.head_learning_rate}]
    parts = {
        "optimizers": (torch.optim.AdamW(groups, record["learning_rate"], fused=True), None),
        "compute_loss_func": lambda outputs, labels, **_: loss(outputs.logits.float(), labels),
        "train_dataset": [{**tokenizer(t), "labels": y} for t, y in zip(task.texts, truth.tolist(), strict=False)],
        "data_collator": hf.DataCollatorWithPadding(tokenizer),
    }

    def watch(step, _):
        if not step % (-(-LABELLED // BATCH) * (1 + task.multi_label)):
            scores.append(stock_score(task, model, tokenizer))
        return max(scores, default=0) >= ours - 1

    took = run_trainer(task, model, 10 if task.multi_label else 3, watch, **parts)
    passes = record["steps"] / -(-LABELLED // BATCH)
    layers = encoders.read_config(task.encoder)["num_hidden_layers"]
    trained = 1 - record["frozen_layers"] / layers
    share = operations(task, task.texts[:LABELLED]) * (3 * passes * trained + 1 - trained) / record["seconds"] / ceiling
    note = f"macro-F1 {ours:.1f} against {max(scores):.1f}, {share:.0%} of the ceiling"
    show(task, "fine-tuning", record["seconds"], {"Trainer": took}, "s", note)


def adaptation(task, ceiling, steps=200 if GPU else 24):
    """Both train every weight. The time is that of the steps, without the first four."""
    marks, recipe = [], Recipe(mlm_cpu_steps=steps, mlm_epochs=1)
    texts = task.texts[: round(steps * BATCH * 20 / 19)]
    adapt(task.encoder, texts, task.folder / "adapted", recipe, lambda _: marks.append(time.perf_counter()))
    ours = (steps - 4) * BATCH / (marks[-1] - marks[3 - steps])
    tokenizer, spent = hf.AutoTokenizer.from_pretrained(task.encoder), []
    rows = [dict(tokenizer(text, truncation=True)) for text in texts[: 10 * BATCH if not GPU else None]]
    stock, collator = (
        hf.AutoModelForMaskedLM.from_pretrained(task.encoder),
        hf.DataCollatorForLanguageModeling(tokenizer),
    )
    run_trainer(task, stock, 1, lambda _, seconds: spent.append(seconds), train_dataset=rows, data_collator=collator)
    peer = (len(spent) - 1) * BATCH / (spent[-1] - spent[0])  # its first batch is the longest
    share = 3 * operations(task, texts) / len(texts) * ours / ceiling
    show(task, "adaptation", ours, {"Trainer": peer}, "posts/s", f"{share:.0%} of the ceiling")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="scoring,long,finetuning,adaptation")
    parser.add_argument("--sets", default="goemotions,germeval2018")
    parser.add_argument("--model", help="Default: Sterling's for each set.")
    args = parser.parse_args()
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    prepare()
    print(
        f"{device()}, {cpu_count()} threads: the matmul ceiling is {(ceiling := matmul_ceiling()) / 1e9:,.0f} GFLOP/s"
    )
    for name in args.sets.split(","):
        posts = [json.loads(line) for line in (args.data / name / "train.jsonl").read_bytes().splitlines()]
        raw, labels = [post["text"] for post in posts], sorted({label for post in posts for label in post["labels"]})
        texts, truth = (
            [clean(text, "default") for text in raw],
            metrics.indicators([p["labels"] for p in posts], labels),
        )
        encoder = encoders.fetch(args.model or encoders.default_encoder(texts))
        with tempfile.TemporaryDirectory() as folder:
            task = Task(name, raw, texts, truth, labels, bool(truth.sum(axis=1).max() > 1), encoder, Path(folder))
            about = {"labels": labels, "multi_label": task.multi_label, "dev": None, "progress": float}
            examples = Examples(texts[:LABELLED], truth[:LABELLED])
            record = finetune(encoder, examples, task.folder / "model", recipe=Recipe(), **about)
            if "scoring" in args.only:
                scoring(task, ceiling, long=False)
            if "long" in args.only:
                scoring(task, ceiling, long=True)
            if "finetuning" in args.only:
                finetuning(task, record, ceiling)
            if "adaptation" in args.only:
                adaptation(task, ceiling)


if __name__ == "__main__":
    main()
