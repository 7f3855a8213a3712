"""Agreement coefficients, the rule for votes, and how a post is shown."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from sterling.core import agreement
from sterling.core.roster import Dated, Politician
from sterling.core.votes import settle
from sterling_coordinator.labelling.showing import direction, mentions


def answers(rng, posts, shares, accuracy, people=2):
    """Each person gives the true label, or else one drawn by the shares. Both coefficients are then accuracy²."""
    truth, guess = rng.choice(len(shares), (posts, 1), p=shares), rng.choice(len(shares), (posts, people), p=shares)
    return [tuple(row) for row in np.where(rng.random(guess.shape) < accuracy, truth, guess).tolist()]


def test_kappa_is_scikit_learns():
    units = answers(np.random.default_rng(0), 80, [0.6, 0.3, 0.1], 0.7)
    assert agreement.measure(units)["kappa"]["value"] == pytest.approx(cohen_kappa_score(*zip(*units, strict=True)))


def test_alpha_follows_its_definition_when_posts_have_different_numbers_of_answers():
    rng = np.random.default_rng(1)
    units = [unit[: rng.integers(1, 5)] for unit in answers(rng, 40, [0.5, 0.3, 0.2], 0.8, people=4)]
    paired = [unit for unit in units if len(unit) > 1]
    values = [value for unit in paired for value in unit]
    observed = sum((a != b) / (len(unit) - 1) for unit in paired for a in unit for b in unit) / len(values)
    expected = sum(a != b for a in values for b in values) / (len(values) * (len(values) - 1))
    found = agreement.measure(units)
    assert (found["posts"], found["alpha"]["value"]) == (len(paired), pytest.approx(1 - observed / expected))


@pytest.mark.parametrize(("posts", "shares"), [(20, [0.5, 0.5]), (100, [0.9, 0.1]), (50, [0.4, 0.3, 0.2, 0.1])])
def test_the_intervals_cover_the_truth(posts, shares):
    rng = np.random.default_rng(2)
    found = [agreement.measure(answers(rng, posts, shares, 0.85)) for _ in range(200)]
    for name in ("alpha", "kappa"):
        assert np.mean([each[name]["low"] <= 0.85**2 <= each[name]["high"] for each in found]) >= 0.92


def test_a_few_posts_in_agreement_prove_little_and_one_category_nothing():
    alpha = agreement.measure([("a", "a"), ("b", "b")] * 4)["alpha"]
    assert alpha["value"] == 1 and alpha["low"] < 0.6
    assert agreement.measure([("a", "a")] * 9) == {"posts": 9, "agreed": 1, "alpha": None, "kappa": None}


def test_the_report_has_each_label_and_each_pair():
    x, both = frozenset("x"), frozenset("xy")
    found = agreement.report([{"A": x, "B": both}, {"C": both, "A": both}, {"B": x}], ["x", "y"])
    assert [(row["label"], row["agreed"]) for row in found["labels"]] == [("x", 1), ("y", 0.5)]
    assert [(row["people"], row["agreed"]) for row in found["pairs"]] == [(["A", "B"], 0), (["A", "C"], 1)]


@pytest.mark.parametrize(
    ("votes", "multi_label", "gold"),
    [
        ([[2], [1]], False, [2]),
        ([[2], [1], [1]], False, [1]),
        ([[3], [2], [1], [1], [2]], False, [2]),
        ([[1, 2], [2, 3]], True, [1, 2]),
        ([[1, 2], [2, 3], [3]], True, [2, 3]),
        ([[1], [2], [3]], True, [1]),
        ([[1], [], []], True, []),
    ],
)
def test_the_majority_wins_and_a_tie_goes_to_the_first(votes, multi_label, gold):
    assert settle(votes, multi_label) == gold


def test_mentions_are_found_as_they_are_written():
    zoe = Politician("Zoë van Wiebel", ["Zoë van Wiebel"], "van Wiebel", [Dated("zoe_vw")])
    text = "😀 İ @Zoe_VW, #ZoeVanWiebel, ZOË VAN WIEBEL and van Wiebel, but not @zoe_vw2 or van Wiebels"
    found = [text[span["start"] : span["end"]] for span in mentions(text, [zoe])]
    assert found == ["@Zoe_VW", "#ZoeVanWiebel", "ZOË VAN WIEBEL", "van Wiebel"]


def test_direction_goes_by_the_words_and_not_by_the_handle():
    assert (direction("RT @a_long_latin_handle: هذا كلام فارغ"), direction("שלום is a greeting")) == ("rtl", "ltr")
