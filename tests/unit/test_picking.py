"""The strategies, the quick learner and the picker, on made-up texts and embeddings."""

from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sterling.core import options, quick
from sterling.core.metrics import decide, lift_top
from sterling.core.schedule import Schedule, sample_size
from sterling.core.strategies import Candidates, named
from sterling_inference import picking

COMMON = ["the", "vote", "minister", "budget", "today", "school", "plan", "debate", "tax", "housing", "law", "party"]


def ranking(strategy, probs, counts=None, multi_label=False, embeddings=None):
    probs = np.array(probs, float)
    counts = np.array(counts or [0] * probs.shape[1])
    posts = Candidates(probs, counts, np.eye(len(probs)) if embeddings is None else embeddings, multi_label)
    return named(strategy)(posts, np.random.default_rng(0))


def features(texts, embeddings):
    embeddings = np.array(embeddings, np.float32)
    return quick.Features(embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True), quick.word_counts(texts))


def pool(extra=()):
    """Every tenth post is rude, which shows in its embedding's first dimension. `extra` ones are half way."""
    rng = np.random.default_rng(0)
    rare = np.arange(400) % 10 == 0
    embeddings = rng.normal(size=(400 + len(extra), 16))
    embeddings[:, 0] += np.r_[4 * rare, [2] * len(extra)]
    texts = [" ".join(rng.choice(COMMON, 5, replace=False)) + f" case{i} n{i * 7919}" for i in range(400)]
    return features([*texts, *extra], embeddings), np.column_stack([~rare, rare])


def evidence(sample, truth, labelled, **changes):
    taken = np.isin(np.arange(len(sample.embeddings)), labelled)
    known = quick.Features(sample.embeddings[labelled], sample.words[labelled])
    names = features(["other", "rude"], np.eye(16)[0] * [[-1], [1]])
    fields = {"deep": None, "multi_label": False} | changes
    return picking.Evidence(sample, taken, known, truth[labelled], names, **fields)


def pick(evidence, count, strategy="balanced"):
    return picking.pick(evidence, strategy, count, np.random.default_rng(0))


@given(st.sampled_from(sorted(options.STRATEGIES)), st.integers(0, 25), st.integers(2, 4), st.booleans())
def test_a_strategy_ranks_every_post_once(strategy, posts, classes, multi_label):
    probs = np.random.default_rng(posts).dirichlet(np.ones(classes), posts).round(1)
    assert sorted(ranking(strategy, probs, multi_label=multi_label)) == list(range(posts))


@pytest.mark.parametrize(
    ("strategy", "order"), [("least-confidence", [1, 2, 0]), ("margin", [2, 1, 0]), ("entropy", [1, 2, 0])]
)
def test_uncertainty_orders(strategy, order):
    assert list(ranking(strategy, [[0.9, 0.05, 0.05], [0.4, 0.3, 0.3], [0.5, 0.5, 0.0]])) == order


def test_multi_label_least_confidence_looks_at_every_label():
    assert list(ranking("least-confidence", [[0.99, 0.01], [0.5, 0.01], [0.7, 0.3]], multi_label=True)) == [2, 1, 0]


def test_rare_classes_get_more_turns():
    probs = [[0.5, 0.0]] * 50 + [[0.0, 0.5]] * 50
    assert sum(post >= 50 for post in islice(ranking("balanced", probs, [150, 0], True), 20)) == 16


def test_diverse_does_not_repeat_itself():
    embeddings = np.eye(2)[[0] * 9 + [1]]
    assert list(islice(ranking("diverse", [[0.5, 0.5]] * 10, embeddings=embeddings), 2)) == [0, 9]


def test_a_multi_label_post_may_have_no_label_unless_its_top_is_lifted():
    probs = np.array([[0.2, 0.3], [0.6, 0.9]])
    assert decide(probs, True).tolist() == [[False, False], [True, True]]
    lift_top(probs)
    assert probs.tolist() == [[0.2, 0.5], [0.6, 0.9]]


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_quick_learner_learns(multi_label):
    sample, truth = pool()
    known = evidence(sample, truth, np.arange(150))
    probs = quick.probabilities(known.labelled, known.truth, known.label_texts, sample, multi_label)
    assert (decide(probs, multi_label) == truth)[150:].mean() > 0.95


def test_label_texts_find_a_rare_class_before_any_answer():
    sample, truth = pool()
    rows, learner = pick(evidence(sample, truth, np.arange(0)), 10)
    assert learner == "label texts"
    assert truth[rows, 1].sum() >= 4


def test_answers_make_the_picker_find_the_rare_class():
    sample, truth = pool()
    rows, learner = pick(evidence(sample, truth, np.arange(30)), 30)
    assert learner == "quick"
    assert min(rows) >= 30
    assert truth[rows, 1].sum() >= 9


def test_junk_comes_last_however_unsure_the_model_is():
    sample, truth = pool(["", "@user", "?!", "xqzjv wkpfh bnmtr"])
    deep = np.array([[0.9, 0.1]] * 400 + [[0.5, 0.5]] * 4)
    rows, learner = pick(evidence(sample, truth, np.arange(30), deep=deep, deep_only=True), 500, "least-confidence")
    assert learner == "deep"
    assert max(rows[:300]) < 400 <= rows[-1]


def test_a_copy_paste_campaign_is_paid_for_once():
    copies = [f"Resign now minister, the housing plan and the school budget are a disgrace {n}" for n in range(300)]
    sample, truth = pool(copies)
    assert sum(row >= 400 for row in pick(evidence(sample, truth, np.arange(30)), 700)[0]) == 1
    later = evidence(sample, truth, np.arange(30))
    later.taken[400] = True
    assert max(pick(later, 700)[0]) < 400


def test_an_exhausted_sample_gives_nothing():
    sample, truth = pool()
    assert pick(evidence(sample, truth, np.arange(400)), 5)[0] == []


def test_no_deep_model_is_trained_too_late_to_pick():
    schedule = Schedule(options.Options(), 1000)
    assert schedule.training_points()
    assert all(point + schedule.lag(point) < 1000 for point in schedule.training_points())
    assert sample_size(0) < sample_size(500) <= sample_size(10**4) == sample_size(10**7)
