"""Do the audit's intervals and the precision guarantee hold? Simulated audits of real predictions.

    python benchmarks/audit_coverage.py DATA [--audits 1000] [--only intervals|precision|politicians]

DATA holds tweeteval_offensive/ and goemotions/, each with train.jsonl and test.jsonl. The predictions are a TF-IDF
logistic model's, out of fold, and are resampled into pools with each share. The audits run the product's own functions.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sterling.core import guarantee, sampling
from sterling.core.calibration import fit_calibration
from sterling.core.estimates import Audit, Shares, Wave
from sterling.core.intervals import Groups
from sterling.core.politicians import Politicians

MODELS = [("tweeteval_offensive", "offensive"), *(("goemotions", label) for label in ("admiration", "gratitude"))]
SHARES, SIZES, SCENARIOS = (0.01, 0.05, 0.3), (100, 400), ("plain", "viral", "top-up", "compare")
AUDITS_PER_DESIGN = 20
TARGET = 0.9


@dataclass
class Pool:
    probs: np.ndarray
    truth: np.ndarray  # per post, and `answers` per text
    answers: np.ndarray
    text: np.ndarray
    group: np.ndarray
    groups: Groups  # three that overlap, and all posts as a fourth


def make_pool(score, truth, share, rng, posts=20_000, viral=False) -> Pool:
    """Group 1 gets more than its part of the positives, and of the model's misses most of all."""
    texts = posts * 6 // 10 if viral else posts
    positives = round(texts * share)
    rows = [rng.choice(np.flatnonzero(truth), positives), rng.choice(np.flatnonzero(~truth), texts - positives)]
    rows = rng.permutation(np.concatenate(rows))
    popularity = 1 / np.arange(1, texts + 1)
    text = np.concatenate([np.arange(texts), rng.choice(texts, posts - texts, p=popularity / popularity.sum())])
    score = score[rows] * (1 - 1e-6 * rng.random(texts))  # resampled posts should not tie
    answers, probs = np.column_stack([truth[rows], ~truth[rows]]), np.column_stack([score, 1 - score])[text]
    positive = answers[text, 0]
    group = np.searchsorted([0.6, 0.9], rng.random(posts))
    group[positive & (rng.random(posts) < np.where(probs[:, 0] < 0.5, 0.3, 0.1))] = 1
    both, every = np.flatnonzero((group == 1) & (rng.random(posts) < 0.2)), np.arange(posts)
    member = np.concatenate([group, np.zeros(len(both), int), np.full(posts, 3)])
    return Pool(probs, answers[text], answers, text, group, Groups.merged(np.r_[every, both, every], member, 4))


def risk_of(pool, rng, held_out=300):
    """Calibrated as in a campaign: on a few training labels, half of them from each predicted class."""
    said = pool.probs[:, 0] >= 0.5
    rows = np.concatenate([rng.choice(np.flatnonzero(side), held_out // 2) for side in (said, ~said)])
    return sampling.assess(pool.probs, fit_calibration(pool.probs[rows], pool.truth[rows], False), False)


def buy(pool, plan, paid, size, rng) -> Wave:
    drawn, wanted = sampling.spend(plan, pool.text, paid, size, rng)
    paid[pool.text[wanted]] = True
    return Wave(plan.stratum, drawn)


def audits(pool, size, scenario, count, rng, held_out=300):
    """Yields each audit with its first wave. The viral pools also have 200 training texts, whose copies are known."""
    known = np.zeros(len(pool.answers), bool)
    known[rng.choice(len(known), 200 if scenario == "viral" else 0)] = True
    for number in range(count):
        if number % AUDITS_PER_DESIGN == 0:
            risk, eligible = risk_of(pool, rng, held_out), ~known[pool.text]
            plan = sampling.design(
                pool.text, risk, eligible, known, size, pool.group if scenario == "compare" else None
            )
        paid = known.copy()
        waves = [buy(pool, plan, paid, size, rng)]
        if scenario == "top-up":
            more = sampling.design(pool.text, risk, eligible & (pool.group == 2), paid, size // 2)
            waves.append(buy(pool, more, paid, size // 2, rng))
        yield Audit.of(waves, pool.probs >= 0.5, np.where(paid[pool.text], pool.text, -1), pool.answers), waves[0]


def interval_cell(pool, size, scenario, count, rng, held_out=300) -> dict[str, float]:
    """How often each interval covers the truth, and the overall width against a plain sample's Wilson interval."""
    truth = pool.groups.total(pool.truth[:, 0]) / pool.groups.total(np.ones(len(pool.text)))
    covered, widths = [], []
    for audit, _ in audits(pool, size, scenario, count, rng, held_out):
        shares = Shares(audit, pool.groups)
        found = shares.share(0)
        gaps = [(shares.difference(0, 1, other, found), truth[1] - truth[other]) for other in (0, 2)]
        inside = [gap.low[0] <= true <= gap.high[0] for gap, true in gaps]
        said, real = pool.probs[audit.sampled, 0] >= 0.5, pool.truth[audit.sampled, 0]
        true = (said & real).sum() / np.array([said.sum(), real.sum(), (said.sum() + real.sum()) / 2])
        figures = shares.precision(0), shares.recall(0), shares.f1(0)
        inside += [one.low[3] <= value <= one.high[3] for one, value in zip(figures, true, strict=True)]
        covered.append([*((found.low <= truth) & (truth <= found.high)), *inside])
        widths.append(found.high[3] - found.low[3])
    rates, seen, z = np.mean(covered, axis=0), rng.binomial(size, truth[3], 50_000) / size, 1.959964
    wilson = 2 * z * np.sqrt(seen * (1 - seen) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
    width = np.mean(widths) / wilson.mean()
    worst = {"worst group": rates[:3].min(), "difference": rates[4:6].min(), "precision, recall, F1": rates[6:].min()}
    return {"overall": rates[3], **worst, "width": width}


def precision_cell(pool, size, count, rng) -> dict[str, float]:
    """A user exports at 0.9, and buys the check that is offered for the rare label.

    Broken: either label's silver rows fall short. Yield: the posts above the threshold, as a part of those above the
    best possible one, with a refusal counted as none.
    """
    order = np.argsort(-pool.probs[:, 0])
    ranked = [order[pool.probs[order, 0] >= 0.5], order[pool.probs[order, 0] < 0.5][::-1]]
    attained = np.cumsum(pool.truth[ranked[0], 0]) >= TARGET * np.arange(1, len(ranked[0]) + 1)
    best, runs = np.flatnonzero(attained).max(initial=-1) + 1, []

    def promised(label, wave, paid, risk):
        rows = ranked[label][wave.stratum[ranked[label]] >= 0]
        place = np.full(len(pool.text), -1)
        place[rows] = np.arange(len(rows))
        known, drawn = paid[pool.text[rows]], place[wave.drawn]
        posts = guarantee.Candidates(pool.probs[rows, label], known, known & pool.truth[rows, label])
        rate = sampling.rates(wave.stratum, wave.drawn)[wave.stratum[rows]]
        cut = guarantee.threshold(posts, drawn[drawn >= 0], rate, TARGET, risk / 2, int(rng.integers(1 << 30)))
        return rows[:0] if cut is None else rows[posts.score >= cut]

    for audit, wave in audits(pool, size, "plain", count, rng):
        paid = np.zeros(len(pool.answers), bool)
        paid[pool.text[audit.gold >= 0]] = True
        alone = [promised(label, wave, paid, guarantee.AUDIT_RISK) for label in (0, 1)]
        rows = ranked[0][~paid[pool.text[ranked[0]]]]
        fitted = fit_calibration(pool.probs[audit.drawn], pool.truth[audit.drawn], False, audit.sample.weight)
        chance = fitted(pool.probs[rows])[:, 0]
        plan = guarantee.plan_check(pool.probs[rows, 0], chance, TARGET, guarantee.CHECK_RISK / 2)
        eligible = np.zeros(len(pool.text), bool)
        eligible[rows[pool.probs[rows, 0] >= plan.floor]] = True
        check = buy(pool, sampling.uniform(pool.text, eligible, paid, plan.size), paid, plan.size, rng)
        evidence = (wave, guarantee.AUDIT_RISK), (check, guarantee.CHECK_RISK)
        kept = max((promised(0, source, paid, risk) for source, risk in evidence), key=len)
        silver = [(rows[~paid[pool.text[rows]]], label) for rows, label in ((alone[0], 0), (alone[1], 1), (kept, 0))]
        broken = any(len(rows) and pool.truth[rows, label].mean() < TARGET for rows, label in silver)
        runs.append([broken, not len(alone[0]), not len(kept), len(kept) / max(best, 1), plan.size])
    names = "broken", "audit refuses", "check refuses", "yield", "check size"
    return {"best": best} | dict(zip(names, np.mean(runs, axis=0), strict=True))


def politicians_cell(score, truth, count, rng, posts=20_000, people=100) -> dict[str, float]:
    """How often a gender difference is found where gender is assigned at random to politicians whose shares differ."""
    found = []
    for _ in range(count):
        popularity = 1 / np.arange(1, people + 1)
        who = rng.choice(people, posts, p=popularity / popularity.sum())
        positive, gender = rng.random(posts) < rng.beta(1.5, 6, people)[who], (rng.random(people) < 0.35)[who] * 1
        guess = np.where(positive, rng.choice(score[truth], posts), rng.choice(score[~truth], posts))
        answers, rows = np.column_stack([positive, ~positive]), np.arange(posts)
        pool = Pool(np.column_stack([guess, 1 - guess]), answers, answers, rows, gender, Groups.merged(rows, gender, 2))
        audit, _ = next(audits(pool, 1000, "compare", 1, rng))
        shares = Shares(audit, pool.groups)
        gaps = shares.difference(0, 0, 1, shares.share(0)), Politicians(audit, rows, gender, who, 2).difference(0, 0, 1)
        found.append([gap.low[0] > 0 or gap.high[0] < 0 for gap in gaps])
    return dict(zip(("among posts", "between politicians"), np.mean(found, axis=0), strict=True))


def predictions(folder: Path, label: str):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    rows = [json.loads(line) for split in ("train", "test") for line in (folder / f"{split}.jsonl").open("rb")]
    truth, texts = np.array([label in row["labels"] for row in rows]), [row["text"] for row in rows]
    words = {"token_pattern": r"\w+|[?!]"} if len(rows) > 20_000 else {"analyzer": "char_wb", "ngram_range": (3, 5)}
    features = TfidfVectorizer(sublinear_tf=True, min_df=2, **words).fit_transform(texts)
    model = LogisticRegression(C=2, class_weight="balanced", solver="liblinear", random_state=0)
    return cross_val_predict(model, features, truth, cv=4, method="predict_proba")[:, 1], truth


def show(cell: str, figures: dict[str, float]) -> None:
    print(f"{cell:42}", "  ".join(f"{name} {value:.{3 * (value < 3)}f}" for name, value in figures.items()), flush=True)


def main() -> None:
    from sklearn.metrics import roc_auc_score

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--audits", type=int, default=1000)
    parser.add_argument("--only", choices=["intervals", "precision", "politicians"])
    args = parser.parse_args()
    for name, label in MODELS:
        (score, truth), rng = predictions(args.data / name, label), np.random.default_rng(0)
        print(f"{name} / {label}: AUC {roc_auc_score(truth, score):.3f}")
        for share, size in ((share, size) for share in SHARES for size in SIZES):
            cell = f"  share {share:.0%}, audit {size}"
            for scenario in SCENARIOS if args.only in (None, "intervals") else ():
                pool = make_pool(score, truth, share, rng, viral=scenario == "viral")
                show(f"{cell}, {scenario}", interval_cell(pool, size, scenario, args.audits, rng))
                if scenario == "plain" and share == 0.05:
                    show(f"{cell}, uncalibrated", interval_cell(pool, size, scenario, args.audits, rng, held_out=0))
            if args.only in (None, "precision"):
                pool = make_pool(score, truth, share, rng, posts=100_000)
                show(f"{cell}, precision", precision_cell(pool, size, args.audits, rng))
        if args.only in (None, "politicians"):
            show("  false gender effects", politicians_cell(score, truth, args.audits // 2, rng))


if __name__ == "__main__":
    main()
