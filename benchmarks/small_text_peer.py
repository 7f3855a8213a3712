"""small-text on the same task as Sterling, with the same encoder and budget.

    pip install '.[bench]'
    python benchmarks/small_text_peer.py DATA/tweeteval_offensive [--seed 0] [--learning-rate 2e-5]
    python benchmarks/small_text_peer.py DATA/goemotions --round --epochs 1 --max-length 48

It gets a class-balanced first sample, `TransformerBasedClassification` with balanced class weights and batches of 32,
and `PredictionEntropy`. It retrains from scratch for every query, so to finish on a CPU it queries at the reported
sizes only, from a subsample of the pool, in bfloat16. `--round` times one selection instead, beside Sterling's.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import small_text as st
import torch
from harness import timed
from small_text.integrations.transformers.classifiers.classification import TransformerModelArguments
from small_text.integrations.transformers.classifiers.factories import TransformerBasedClassificationFactory
from small_text.integrations.transformers.datasets import TransformersDataset
from transformers import AutoTokenizer

from sterling.core import quick
from sterling.core.cleaning import clean
from sterling.core.metrics import indicators, macro_f1
from sterling_inference import picking
from sterling_inference.runtime import Model
from sterling_trainer.device import prepare
from sterling_trainer.encoders import default_encoder, fetch
from sterling_trainer.export import export


def read(file: Path) -> tuple[list[str], list[str]]:
    posts = [json.loads(line) for line in file.read_bytes().splitlines()]
    return [clean(post["text"], "default") for post in posts], [post["labels"][0] for post in posts]


def time_round(learner, encoder: Path, texts: list[str], answers: list[str], names: list[str]) -> None:
    """Sterling's round includes refitting its quick learner on 1,000 labels. small-text's leaves out its retraining."""
    with tempfile.TemporaryDirectory() as folder:
        export(encoder, texts[:64], Path(folder))
        model = Model(Path(folder), texts[:200])
        sample, once = timed(lambda: quick.Features(model.run(texts), quick.word_counts(texts)))
        named = quick.Features(model.run(names), quick.word_counts(names))
    labelled, truth = (
        quick.Features(sample.embeddings[:1000], sample.words[:1000]),
        indicators([*zip(answers[:1000])], names),
    )
    evidence = picking.Evidence(sample, np.arange(len(texts)) < 1000, labelled, truth, named, None, False)
    ours = timed(picking.pick, evidence, "balanced", 50, np.random.default_rng(0))[1]
    learner.initialize(np.arange(200))  # how well it is trained does not change its time
    few = timed(learner.query, 50)[1]
    known = np.arange(200, len(texts)), learner.indices_labeled, learner.y
    whole = timed(st.PredictionEntropy().query, learner.classifier, learner.dataset, *known, n=50)[1]
    print(f"One round on {len(texts):,} posts: Sterling {ours:.2f} s, after embedding them once in {once:.0f} s")
    print(f"small-text {whole:.0f} s ({whole / ours:.0f}x); on 4,096 only {few:.0f} s ({few / ours:.0f}x)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--at", default="100,250,500,1000")
    parser.add_argument("--learning-rate", type=float, default=2e-5)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--max-length", type=int, default=64)
    parser.add_argument("--round", action="store_true")
    args = parser.parse_args()
    np.random.seed(args.seed)
    prepare(args.seed)
    torch.set_float32_matmul_precision("medium")  # small-text turns its own mixed precision off on a CPU

    (texts, answers), (test_texts, test_answers) = (read(args.folder / f"{s}.jsonl") for s in ("train", "test"))
    names, encoder = sorted(set(answers)), str(fetch(default_encoder(texts)))
    tokenizer = AutoTokenizer.from_pretrained(encoder)

    def dataset(texts: list[str], answers: list[str]) -> TransformersDataset:
        y = np.array([names.index(answer) for answer in answers])
        return TransformersDataset.from_arrays(texts, y, tokenizer, np.arange(len(names)), max_length=args.max_length)

    pool, test = dataset(texts, answers), dataset(test_texts, test_answers)
    model = TransformerModelArguments(encoder, train_batch_size=32, predict_batch_size=32, show_progress_bar=False)
    settings = {"class_weight": "balanced", "lr": args.learning_rate, "num_epochs": args.epochs, "device": "cpu"}
    learner = st.PoolBasedActiveLearner(
        TransformerBasedClassificationFactory(model, len(names), settings),
        st.SubsamplingQueryStrategy(st.PredictionEntropy(), subsample_size=4096),
        pool,
    )
    if args.round:
        time_round(learner, Path(encoder), texts, answers, names)
        return
    labels, classes = 0, np.eye(len(names), dtype=bool)
    for size in map(int, args.at.split(",")):
        began = time.monotonic()
        if labels:
            learner.update(pool.y[learner.query(size - labels)])
        else:
            learner.initialize(st.random_initialization_balanced(pool.y, size))
        labels, seconds = size, round(time.monotonic() - began)
        score = macro_f1(classes[test.y], classes[learner.classifier.predict(test)])
        print(json.dumps({"labels": size, "macro_f1": round(score, 4), "round_seconds": seconds}), flush=True)


if __name__ == "__main__":
    main()
