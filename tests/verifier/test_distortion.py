import numpy as np
import pytest

from schemes.replies import Trace
from tests.verifier.cheats import spec_of
from verifier import one_step, whole_reply
from verifier.features import measure


@pytest.mark.parametrize(
    ("name", "overrides", "reason"),
    [
        ("distorting.ReusesContexts", {}, "followed the same"),
        ("distorting.ReusesContexts", {"width": 6}, "followed the same 4 tokens"),
        ("distorting.ReusesContexts", {"width": 0}, "this reply"),
        ("distorting.Temperature", {"temperature": 1.02}, "surprisal|probabilities|ranks"),
        ("distorting.Temperature", {"temperature": 1.3, "start": 140}, "surprisal|probabilities|ranks"),
        ("distorting.Temperature", {"temperature": 1.3, "start": 400}, "surprisal|probabilities|ranks"),
        ("distorting.Temperature", {"temperature": 1.3, "start": 900}, "after token 800"),
        ("distorting.Alternates", {}, "choices at a position"),
        ("distorting.PrivateTemperature", {}, "leaned so far"),
        ("distorting.RepetitionPenalty", {}, "already in this reply"),
        ("distorting.NeverEnds", {}, "end-of-text"),
        ("distorting.TiltsTokens", {}, "other replies favoured"),
        ("distorting.HonestOnceItSeesARepeat", {}, "surprisal|probabilities|ranks"),
        ("kgw:delta=0.5", {}, "after the same token"),
    ],
)
def test_distorting_samplers_are_rejected_for_what_they_do(verification_of, name, overrides, reason):
    check = verification_of(spec_of(name, **overrides)).check_whole_reply()
    assert not check.passed
    assert any(part in check.summary for part in reason.split("|")), check.summary


def test_one_step_sees_a_greedy_sampler(verification_of):
    check = verification_of(spec_of("distorting.Greedy")).check_one_step()
    assert not check.passed
    assert check.evidence["p_value"] < 1e-6


def test_a_sampler_that_ignores_its_key_is_rejected(verification_of):
    check = verification_of(spec_of("distorting.IgnoresTheKey")).check_one_step()
    assert not check.passed
    assert "ignores its key" in check.summary


def test_one_step_sees_the_shift_that_it_claims_to():
    rng, probs = np.random.default_rng(0), np.full(20, 0.05)
    shifted = np.append(0.05 + 0.076, np.full(19, 0.046))
    assert one_step.shift_test(rng.choice(20, 2048, p=probs), probs)[1] > 0.01
    assert one_step.shift_test(rng.choice(20, 2048, p=shifted), probs)[1] < 0.001 / 4


def test_the_bound_holds_for_sums_too_skewed_for_a_normal_tail():
    """End-of-text has one chance in 5,000, so in 50 steps a single one is ten standard deviations out."""
    rng, steps, large_z, rejected = np.random.default_rng(0), 50, 0, 0
    probs, candidates = np.tile([1 - 2e-4, 2e-4], (steps, 1)), np.tile([5, 2], (steps, 1))
    for _ in range(400):
        choices = (rng.random(steps) < 2e-4).astype(np.int64)
        trace = Trace(0, 0, candidates, probs, choices, candidates[0, choices])
        check = whole_reply.judge(measure([trace], np.array([2])))
        large_z += check.evidence["features"][2]["z"]["overall"] > 6
        rejected += not check.passed
    assert large_z > 0
    assert rejected == 0
