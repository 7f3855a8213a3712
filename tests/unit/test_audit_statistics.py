"""The audit's statistics: known values, properties, and a quick seeded form of the coverage benchmark."""

import runpy
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from sterling import charts
from sterling.core import guarantee, power, sampling
from sterling.core.calibration import fit_calibration
from sterling.core.estimates import Audit, Shares
from sterling.core.intervals import Groups, Sample, proportion

bench = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "audit_coverage.py")))


def scores(auc, hidden=0.0):
    """An overconfident model with this AUC, which takes a `hidden` part of the positives for plain negatives."""
    rng = np.random.default_rng(1)
    truth, apart = rng.random(40_000) < 0.5, np.sqrt(2) * special.ndtri(auc)
    signal = rng.normal(size=len(truth)) + apart * ((truth & (rng.random(len(truth)) >= hidden)) - 0.5)
    return special.expit(2 * apart * signal), truth


def estimate(hit, weight=None, stratum=None, missing=None):
    count = len(hit)
    sample = Sample(np.ones(count) if weight is None else weight, np.zeros(count, int) if stratum is None else stratum)
    missing = np.zeros(count, bool) if missing is None else missing
    return proportion(sample, Groups.one(np.arange(count)), hit & ~missing, ~hit & ~missing, missing, missing).at()


@pytest.mark.parametrize("hits", [0, 1, 30, 200])
def test_a_plain_sample_gets_the_clopper_pearson_interval(hits):
    found, exact = estimate(np.arange(200) < hits), stats.binomtest(hits, 200).proportion_ci()
    assert (found["low"], found["high"]) == pytest.approx((exact.low, exact.high), abs=3e-4)


def test_a_stratified_sample_agrees_with_r(monkeypatch):
    """Expected: svyciprop(~y, svydesign(~1, strata = ~h, weights = ~w, data = d), method = "beta"), survey 4.1."""
    stratum = np.repeat([0, 1, 2], [50, 30, 20])
    hit = np.r_[np.arange(50) < 2, np.arange(30) < 6, np.arange(20) < 15]
    guarded = estimate(hit, np.array([160.0, 50, 25])[stratum], stratum)
    monkeypatch.setattr("sterling.core.intervals.UNSEEN", 0)
    plain = estimate(hit, np.array([160.0, 50, 25])[stratum], stratum)
    assert list(plain.values()) == pytest.approx([0.09950000, 0.05506255, 0.16211720], abs=1e-7)
    assert plain["high"] < guarded["high"] < plain["high"] + 0.002


def test_missing_answers_stretch_each_bound_to_its_worst_case():
    hit, missing = np.arange(100) < 20, np.arange(100) >= 90
    found = estimate(hit, missing=missing)
    assert found == pytest.approx(
        {"value": 20 / 90, "low": estimate(hit)["low"], "high": estimate(hit | missing)["high"]}
    )


@given(
    copies=st.lists(st.sampled_from([1, 1, 1, 2, 5, 3000]), min_size=1, max_size=300),
    budget=st.integers(1, 320),
    labels=st.integers(2, 6),
    groups=st.integers(0, 9),
    paid_part=st.sampled_from([0, 0.5]),
)
def test_any_budget_is_spent_exactly_or_the_pool_is_exhausted(copies, budget, labels, groups, paid_part):
    rng = np.random.default_rng(budget)
    text, paid = np.repeat(np.arange(len(copies)), copies), rng.random(len(copies)) < paid_part
    risk = sampling.assess(rng.dirichlet(np.full(labels, 0.3), len(copies))[text], lambda probs: probs, False)
    group = rng.integers(-1, groups, len(text)) if groups else None
    plan = sampling.design(text, risk, np.ones(len(text), bool), paid, budget, group)
    drawn, wanted = sampling.spend(plan, text, paid, budget, rng)
    assert len(wanted) == len(set(text[wanted])) == min(budget, (~paid).sum())
    assert not paid[text[wanted]].any()
    assert set(text[drawn][~paid[text[drawn]]]) <= set(text[wanted])
    rate = sampling.rates(plan.stratum, drawn)
    assert (1 / rate[plan.stratum[drawn]]).sum() == pytest.approx((plan.stratum >= 0).sum())
    assert len(drawn) < 20_000


@pytest.mark.parametrize("scenario", bench.SCENARIOS)
@pytest.mark.parametrize(("share", "size"), [(0.01, 400), (0.05, 100), (0.3, 100)])
def test_intervals_cover_the_truth(share, size, scenario):
    rng = np.random.default_rng(0)
    pool = bench.make_pool(*scores(0.92), share, rng, posts=5000, viral=scenario == "viral")
    found = bench.interval_cell(pool, size, scenario, 300, rng)
    assert min(found["overall"], found["worst group"], found["difference"], found["precision, recall, F1"]) >= 0.93


@pytest.mark.parametrize("shown", [0.05, 0.5])
def test_intervals_cover_the_truth_when_a_top_up_of_a_viral_pool_is_finished_early(shown):
    rng = np.random.default_rng(0)
    pool = bench.make_pool(*scores(0.92), 0.3, rng, posts=1000, viral=True)
    risk, covered = bench.risk_of(pool, rng), []
    for _ in range(400):
        paid = np.zeros(len(pool.answers), bool)
        first = bench.buy(pool, sampling.design(pool.text, risk, ~paid[pool.text], paid, 60), paid, 60, rng)
        asked, plan = paid.copy(), sampling.design(pool.text, risk, first.stratum >= 0, paid, 300)
        more = bench.buy(pool, plan, asked, 300, rng)
        repeated, unseen = paid[pool.text[more.drawn]], asked & ~paid & (rng.random(len(paid)) >= shown)
        waves = [first, more.as_shown(unseen[pool.text], repeated)]
        audit = Audit.of(waves, pool.probs >= 0.5, np.where((asked & ~unseen)[pool.text], pool.text, -1), pool.answers)
        found = Shares(audit, pool.groups).share(0)
        covered.append(found.low[3] <= pool.truth[:, 0].mean() <= found.high[3])
    assert np.mean(covered) >= 0.93


def test_intervals_cover_the_positives_that_a_sharp_model_hides():
    rng = np.random.default_rng(0)
    pool = bench.make_pool(*scores(0.99999, hidden=0.1), 0.05, rng)
    found = bench.interval_cell(pool, 400, "plain", 300, rng)
    assert min(found["overall"], found["precision, recall, F1"]) >= 0.93


@pytest.mark.parametrize(("auc", "limit"), [(0.8, 0.95), (0.92, 0.75)])
def test_intervals_are_narrower_than_a_plain_samples(auc, limit):
    rng = np.random.default_rng(0)
    assert bench.interval_cell(bench.make_pool(*scores(auc), 0.05, rng), 400, "plain", 200, rng)["width"] <= limit


def test_guaranteed_precision_holds_and_keeps_most_of_what_could_be_kept():
    rng = np.random.default_rng(0)
    found = bench.precision_cell(bench.make_pool(*scores(0.92), 0.3, rng, posts=40_000), 400, 100, rng)
    assert found["broken"] <= 0.05
    assert found["yield"] >= 0.5


def test_a_precision_just_out_of_reach_is_almost_never_promised():
    rng, score, passes = np.random.default_rng(0), np.linspace(0.5, 1, 20_000), 0
    rate = np.where(score > 0.9, 4.0, 1.0)  # the best posts are drawn most, as in an audit
    right = rng.random(len(score)) < np.where(score > 0.9, 0.895, 0.85)
    for seed in range(300):
        drawn, known = rng.choice(len(score), 600, p=rate / rate.sum()), np.zeros(len(score), bool)
        known[drawn] = True
        posts = guarantee.Candidates(score, known, known & right)
        passes += guarantee.threshold(posts, drawn, rate, 0.9, 0.05, seed) is not None
    assert passes <= 15


def test_differences_between_politicians_are_not_found_where_there_are_none():
    found = bench.politicians_cell(*scores(0.92), 60, np.random.default_rng(0), posts=8000)
    assert found["among posts"] > 0.3
    assert found["between politicians"] <= 0.1


def test_the_stated_detectable_difference_is_found_about_four_times_in_five():
    rng, (score, truth), rows = np.random.default_rng(0), scores(0.88), np.arange(20_000)
    gap, group = power.detectable(0.05, 400, 1000, [10_000, 10_000]), rows % 2
    positive = rng.random(len(rows)) < 0.05 + gap * group
    guess = np.where(positive, rng.choice(score[truth], len(rows)), rng.choice(score[~truth], len(rows)))
    answers = np.column_stack([positive, ~positive])
    pool = bench.Pool(np.column_stack([guess, 1 - guess]), answers, answers, rows, group, Groups.merged(rows, group, 2))
    estimates = [bench.Shares(audit, pool.groups) for audit, _ in bench.audits(pool, 400, "compare", 200, rng)]
    assert 0.7 <= np.mean([one.difference(0, 1, 0, one.share(0)).low[0] > 0 for one in estimates]) <= 0.92


def test_calibration_undoes_overconfidence_and_without_labels_does_nothing():
    rng = np.random.default_rng(0)
    logit = rng.normal(-1, 2, 3000)
    truth, claimed = rng.random(3000) < special.expit(logit), special.expit(3 * logit + 2)
    probs, marks = np.column_stack([claimed, 1 - claimed]), np.column_stack([truth, ~truth])
    assert np.abs(fit_calibration(probs, marks, False)(probs)[:, 0] - special.expit(logit)).mean() < 0.02
    assert fit_calibration(probs[:0], marks[:0], False)(probs) == pytest.approx(probs, abs=1e-5)


def test_charts_are_well_formed_whatever_they_are_given():
    drawn = [
        charts.learning_curve({"<a & b>\x00": [(250, 0.6, 0.02), (1000, 0.7, 0.0)], "one point": [(0, 0.5, 0)]}),
        charts.learning_curve({}),
        charts.interval_chart([charts.Bar("</svg>", 0.1, 0.05, 0.2, 0.12), charts.Bar("thin", remark="none")], "&"),
        charts.interval_chart([], "empty"),
    ]
    texts = [text for svg in drawn for text in ElementTree.fromstring(svg).itertext()]
    assert {"<a & b> ", "</svg>", "1,000", "20%"} <= set(texts)
