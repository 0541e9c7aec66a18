from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from benchmarks.interval_coverage import coverage, population
from cariesight.core.estimate import Estimate
from cariesight.evaluation.bootstrap import replicate
from cariesight.evaluation.matching import Protocol, match
from cariesight.evaluation.scores import score
from tests.evaluation.scenes import cell, marks, ranked


def weighted_mean(values):
    return lambda weights: weights @ values / weights.sum(axis=1)


def test_bca_equals_scipy_at_the_papers_size():
    truth, predictions = population(197, 1)
    metrics = ("ap", "f1", "fnr")

    def matched_afresh(images):
        table = match([truth[i] for i in images], [predictions[i] for i in images], Protocol())
        mean = score(table).mean
        return [mean[metric].value for metric in metrics]

    expected = stats.bootstrap(
        (np.arange(197),), matched_afresh, n_resamples=1000, rng=np.random.default_rng(7)
    ).confidence_interval
    mean = score(match(truth, predictions, Protocol()), resamples=1000, seed=7).mean
    assert [mean[metric].low for metric in metrics] == pytest.approx(expected.low, abs=1e-9)
    assert [mean[metric].high for metric in metrics] == pytest.approx(expected.high, abs=1e-9)


def test_the_grouped_jackknife_lands_near_the_full_one():
    skewed = np.random.default_rng(0).lognormal(0, 1.5, 800)
    full, percentile = (
        stats.bootstrap(
            (skewed,), np.mean, n_resamples=1000, method=method, rng=np.random.default_rng(3)
        ).confidence_interval
        for method in ("BCa", "percentile")
    )
    ours = replicate(weighted_mean(skewed), range(800), 1000, seed=3).estimate()
    assert abs(ours.high - full.high) < abs(percentile.high - full.high) / 4


def test_intervals_cover_the_truth_about_95_times_in_100():
    shares = coverage(population(1500, 2), 2, patients=60, studies=200, resamples=300)
    assert all(0.89 <= share <= 0.99 for share in shares.values()), shares


def test_copies_within_a_patient_do_not_narrow_the_interval():
    truth, predictions = population(30, 1)
    patients = [f"p{number:02}" for number in range(30)]
    once = score(match(truth, predictions, Protocol()), resamples=200).mean["f1"]
    table = match(truth * 4, predictions * 4, Protocol())
    assert score(table, units=patients * 4, resamples=200).mean["f1"] == once
    by_image = score(table, resamples=200).mean["f1"]
    assert by_image.high - by_image.low < 0.7 * (once.high - once.low)


def test_resamples_that_all_agree_give_the_exact_binomial_bound():
    perfect = [marks(cell(0))] * 52 + [marks()] * 48
    mean = score(match(perfect, perfect, Protocol()), resamples=50).mean
    found, raised = stats.binomtest(52, 52).proportion_ci(), stats.binomtest(0, 100).proportion_ci()
    for metric in ("ap", "f1", "sensitivity", "precision"):
        assert astuple(mean[metric]) == pytest.approx((1, *found))
    assert astuple(mean["fnr"]) == pytest.approx((0, 0, 1 - found.low))
    assert astuple(mean["fp_per_image"]) == pytest.approx((0, *raised))

    patients = [f"p{image // 4}" for image in range(100)]
    mean = score(match(perfect, perfect, Protocol()), units=patients, resamples=50).mean
    assert mean["ap"].low == pytest.approx(stats.binomtest(13, 13).proportion_ci().low)


def test_one_unit_gives_no_interval():
    one_image = match(*ranked("H"), Protocol())
    assert score(one_image, resamples=50).mean["ap"] == Estimate(1)
