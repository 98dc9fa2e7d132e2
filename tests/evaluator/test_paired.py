from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from evaluator.metrics import ATTACKS, DISTANCES, QUALITY, ROBUSTNESS, declare
from evaluator.paired import WIDEST_GAP, difference, paired_difference
from evaluator.quality import summarise_quality
from evaluator.rates import Detections
from evaluator.results import Result, summarise

DELETION = ATTACKS["deletion"]


def test_paired_intervals_are_students_and_cover_rare_disagreements():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 12))
    assert paired_difference(first, second)[1:] == pytest.approx(stats.ttest_rel(first, second).confidence_interval())
    wider = stats.ttest_rel(first, second).confidence_interval(0.995)
    assert paired_difference(first, second, comparisons=10)[1:] == pytest.approx(wider)
    samples = 100.0 * (rng.random((2000, 24)) < 0.06)
    for imagined, covers in [(WIDEST_GAP, True), (0, False)]:
        intervals = np.array([paired_difference(sample, 0 * sample, imagined) for sample in samples])
        assert (np.mean((intervals[:, 1] <= 6) & (intervals[:, 2] >= 6)) > 0.94) == covers


def test_results_differ_as_their_values_by_prompt_do():
    rng = np.random.default_rng(0)
    first, second = (Detections(rng.random((3, 40)) / scale, 0.01).result(DELETION) for scale in (70, 30))
    expected = paired_difference(first.by_prompt[0], second.by_prompt[0], WIDEST_GAP, comparisons=6)
    assert difference(first, second, comparisons=6) == pytest.approx(expected)


def test_results_with_nothing_to_pair_differ_where_their_intervals_are_apart():
    paired = Detections(np.zeros((1, 5)), 0.01).result(DELETION)
    assert difference(Result(DELETION, 50, 45, 60), Result(DELETION, 30, 29, 44)) == (20, 1, 31)
    assert difference(paired, replace(paired, by_prompt=())).low == pytest.approx(paired.low - 100)


@pytest.mark.parametrize("seed", range(5))
def test_the_values_by_prompt_average_to_each_result_and_summary(seed):
    rng, metrics, results = np.random.default_rng(seed), declare({"deletion": "", "typos": ""}, {"length": ""}), []
    for name in ("clean", "deletion", "typos"):
        p_values = np.where(rng.random((3, 9)) < 0.1, np.nan, rng.random((3, 9)) / 50)
        results.append(Detections(p_values, 0.01).result(metrics[name]))
    for name, prompts in zip([*DISTANCES, "length"], (9, 4, 4, 9), strict=True):
        runs = rng.lognormal(size=(5, prompts))
        results.append(summarise_quality(metrics[name], runs[:3], runs[3:])[0])
    robustness, quality = (summarise(summary, results) for summary in (ROBUSTNESS, QUALITY))
    for result in (*results, robustness, quality):
        assert sum(values.mean() for values in result.by_prompt) == pytest.approx(result.value)
    values = [result.value for result in results]
    assert (robustness.value, quality.value) == pytest.approx((np.mean(values[1:3]), np.mean(values[3:6])))


def test_another_multiplier_replaces_the_schemes_own():
    found = Detections(np.array([[0.004, 0.04, 0.4, 1.0, np.nan]]), 0.01)
    assert [found.times(factor).result(DELETION).value for factor in (1, 0.2, 4, 2e-5)] == [20, 40, 0, 60]
    assert found.times(2).result(DELETION).high == found.result(DELETION).high


@pytest.mark.parametrize("prompts", [6, 7])
def test_evidence_is_the_least_median_and_earns_nothing_beyond_six(prompts):
    p_values = np.random.default_rng(0).random((3, prompts))
    assert Detections(p_values, 0.01).evidence == pytest.approx(np.median(-np.log10(p_values), axis=1).min())
    assert Detections(0 * p_values, 0.01).evidence == 6
