"""Scoring, embedding, fine-tuning and adaptation, each beside its best stock set-up in the same run.

    pip install accelerate
    python benchmarks/model_speed.py DATA [--only scoring,finetuning,adaptation] [--sets goemotions,germeval2018]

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
        took = seconds(lambda: save_arrays(file, found=model.run([clean(post, "default") for post in raw])))  # noqa: B023
        note = f"{model.form}, {operations(task, texts) / took / ceiling:.0%} of the ceiling"
        if model.labels:
            same = agreement(Model(task.folder / work).run(texts), np.load(file)["found"], task.multi_label)
            note += f", worst label's agreement {same:.1%}"
        peers = peer_rates(task, stock(task.encoder), kind, texts)
        show(task, f"{work}, long" if long else work, len(raw) / took, peers, "posts/s", note)


def run_trainer(task, model, rows, collator, watch, **settings):
    """`watch(trainer, seconds)` is called after each step, off the clock, and ends the training by returning true."""

    class Clock(hf.TrainerCallback):
        spent = 0.0

        def on_step_begin(self, *args, **kwargs):
            self.began = time.perf_counter()

        def on_step_end(self, args, state, control, **kwargs):
            self.spent += time.perf_counter() - self.began
            control.should_training_stop |= bool(watch(trainer, self.spent))

    settings |= {"per_device_train_batch_size": BATCH, "bf16": True, "use_cpu": not GPU, "warmup_steps": 0.1}
    quiet = {"save_strategy": "no", "logging_strategy": "no", "disable_tqdm": True}
    arguments = hf.TrainingArguments(str(task.folder), train_sampling_strategy="group_by_length", **settings, **quiet)
    trainer = hf.Trainer(model, arguments, collator, rows, callbacks=[clock := Clock()])
    trainer.remove_callback(hf.PrinterCallback)
    trainer.train()
    return clock.spent


def finetuning(task, record, ceiling):
    """`Trainer` gets Sterling's learning rate and class weights, and stops once it is within a point of its score."""
    ours, tokenizer = (
        task.score(predict(task.folder / "model", task.texts[-HELD_OUT:], exact=False)),
        hf.AutoTokenizer.from_pretrained(task.encoder),
    )
    model = hf.AutoModelForSequenceClassification.from_pretrained(task.encoder, num_labels=len(task.labels))
    truth = torch.tensor(task.truth[:LABELLED], dtype=torch.float32)
    shares, scores = (truth.sum(0).to(device()) + 1) / (LABELLED + 2), [0.0]
    loss = (
        torch.nn.BCEWithLogitsLoss(pos_weight=(1 / shares - 1) ** 0.5)
        if task.multi_label
        else torch.nn.CrossEntropyLoss(shares**-0.5)
    )
    plain_forward = model.forward

    def forward(input_ids, attention_mask, labels=None):
        logits = plain_forward(input_ids=input_ids, attention_mask=attention_mask).logits.float()
        return {"logits": logits} if labels is None else {"loss": loss(logits, labels), "logits": logits}

    def watch(trainer, _):
        if trainer.state.global_step % (2 * -(-LABELLED // BATCH) if task.multi_label else -(-LABELLED // BATCH)):
            return False
        order, model.training = np.argsort(list(map(len, task.texts[-HELD_OUT:])), kind="stable"), False
        with torch.no_grad(), mixed_precision():
            inputs = (
                tokenizer(b, padding=True, truncation=True, return_tensors="pt")
                for b in batches(task.texts[-HELD_OUT:], BATCH)
            )
            logits = torch.cat(
                [model.eval()(b["input_ids"].to(device()), b["attention_mask"].to(device()))["logits"] for b in inputs]
            ).cpu()
        probs = (logits.sigmoid() if task.multi_label else logits.softmax(1)).numpy()[order.argsort()]
        metrics.lift_top(probs)
        scores.append(task.score(probs))
        return scores[-1] >= ours - 1

    model.forward = forward
    rows = [
        {**tokenizer(text, truncation=True), "labels": marks.tolist()}
        for text, marks in zip(task.texts, truth, strict=False)
    ]
    epochs = 10 if task.multi_label else 3
    took = run_trainer(
        task,
        model,
        rows,
        hf.DataCollatorWithPadding(tokenizer),
        watch,
        num_train_epochs=epochs,
        learning_rate=record["learning_rate"],
    )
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
    run_trainer(task, stock, rows, collator, lambda _, seconds: spent.append(seconds), num_train_epochs=1)
    peer = (len(spent) - 1) * BATCH / (spent[-1] - spent[0])  # its first batch is the longest
    share = 3 * operations(task, texts) / len(texts) * ours / ceiling
    show(task, "adaptation", ours, {"Trainer": peer}, "posts/s", f"{share:.0%} of the ceiling")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="scoring,finetuning,adaptation")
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
                scoring(task, ceiling, long=True)
            if "finetuning" in args.only:
                finetuning(task, record, ceiling)
            if "adaptation" in args.only:
                adaptation(task, ceiling)


if __name__ == "__main__":
    main()
