import numpy as np
import pytest

from sterling.core.comparison import labels_to_reach, mcnemar
from sterling.core.options import Options
from sterling.core.stopping import Point, reason_to_stop, stability, verdict

RISING = [Point(250, 0.60, None), Point(500, 0.66, 0.7)]
FLAT = [*RISING, Point(1000, 0.662, 0.95)]


@pytest.mark.parametrize(
    ("options", "points", "reason"),
    [
        (Options(), FLAT, None),
        (Options(stop=("plateau",)), RISING, None),
        (Options(stop=("plateau",)), FLAT, "stopped rising"),
        (Options(stop=("settled",)), RISING, None),
        (Options(stop=("settled",)), FLAT, "settled"),
        (Options(target=0.7), FLAT, None),
        (Options(target=0.65), RISING, "target of 0.65"),
    ],
)
def test_a_campaign_stops_only_for_a_reason_it_was_given(options, points, reason):
    found = reason_to_stop(options, points)
    assert found is None if reason is None else reason in found


def test_one_small_round_without_gain_is_no_plateau():
    points = [Point(4000, 0.40, None), Point(8000, 0.45, None), Point(9000, 0.449, None)]
    assert reason_to_stop(Options(stop=("plateau",)), points) is None


def test_the_verdict_uses_the_dev_score_and_else_the_agreement():
    assert "still helping: the dev score moved by +6.0" in verdict(RISING)
    assert "have stopped helping" in verdict(FLAT)
    assert "unlikely to help" in verdict([Point(250, None, None), Point(500, None, 0.93)])
    assert "too early" in verdict(RISING[:1])


def test_models_that_disagree_on_a_rare_class_have_not_settled():
    before, after = np.zeros(1000, bool), np.zeros(1000, bool)
    before[:10], after[10:20] = True, True
    assert stability(np.c_[before, ~before], np.c_[after, ~after]) == pytest.approx(-0.0101, abs=1e-4)
    assert stability(np.c_[before, ~before], np.c_[before, ~before]) == 1


def test_models_that_give_one_label_to_everything_have_not_settled():
    same = np.c_[np.ones(50, bool), np.zeros(50, bool)]
    assert stability(same, same) == 0


def test_mcnemar_is_the_exact_test_on_the_posts_where_two_models_differ():
    first = np.array([True] * 9 + [False] + [True] * 30)
    second = np.array([False] * 9 + [True] + [True] * 30)
    assert mcnemar(first, second) == pytest.approx(22 / 1024)
    assert mcnemar(first, first) == 1


def test_labels_to_reach_reads_between_points_and_never_beyond():
    curve = [(100, 0.5), (200, 0.6), (400, 0.7)]
    assert [labels_to_reach(score, curve) for score in (0.4, 0.5, 0.65, 0.8)] == [None, 100, 300, None]
