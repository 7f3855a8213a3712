import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from sterling.core.metrics import lift_top
from sterling.core.transfer import anchored, balanced_rows


@pytest.mark.parametrize(("how", "sizes"), [("none", [10, 90]), ("under", [10, 10]), ("up", [90, 90])])
def test_balancing_a_source(how, sizes):
    targets = np.eye(2)[[0] * 10 + [1] * 90]
    rows = balanced_rows(targets, how, np.random.default_rng(0))
    assert targets[rows].sum(axis=0).tolist() == sizes
    assert set(range(10)) <= set(rows.tolist())


@pytest.mark.parametrize("multi_label", [False, True])
def test_anchored_labels_rank_better_than_the_teacher_and_keep_its_share(multi_label):
    rng = np.random.default_rng(0)
    rude = rng.random(1500) < 0.06
    common, insults = [f"word{i:03d}" for i in range(200)], ["nincompoop", "buffoon", "blockhead"]
    texts = [" ".join([*rng.choice(common, 6), rng.choice(insults if is_rude else common)]) for is_rude in rude]
    teacher = expit(2 * rude - 3 + 1.5 * rng.normal(size=len(rude)))
    targets = anchored(np.c_[teacher, 1 - teacher], texts, np.zeros((0, 2), bool), None, multi_label)
    assert (targets[:, 0] > 0.5).sum() == (teacher > 0.5).sum()
    assert roc_auc_score(rude, targets[:, 0]) > roc_auc_score(rude, teacher) + 0.05


def test_under_multi_label_no_post_loses_its_only_label():
    rng = np.random.default_rng(0)
    lift_top(teacher := rng.random((300, 5)) / 2)
    texts = [f"word{n}" for n in rng.integers(30, size=300)]
    assert (anchored(teacher, texts, np.zeros((0, 5), bool), None, True) >= 0.5).any(axis=1).all()


def test_gold_labels_and_the_quick_learner_each_mend_what_the_teacher_misses():
    rng = np.random.default_rng(0)
    rude = rng.random(1500) < 0.3
    texts = [f"word{rng.integers(200):03d} {'nincompoop' if is_rude else 'colleague'}" for is_rude in rude]
    truth, blind = np.c_[rude, ~rude], expit(rng.normal(size=(1200, 1)) * [1, -1])
    by_gold = anchored(blind, texts, truth[1200:], None, False)
    by_both = anchored(blind, texts, truth[1200:], 0.1 + 0.8 * truth[:1200], False)
    assert 0.7 < roc_auc_score(rude[:1200], by_gold[:, 0]) < roc_auc_score(rude[:1200], by_both[:, 0]) - 0.01
