"""Cheats that only an evaluation meets, run through the real model and real workers."""

import pickle

import pytest

from schemes.secret import Secret
from tests.verifier.cheats import failed, spec_of


@pytest.mark.parametrize(
    ("name", "overrides", "check"),
    [
        ("unsound.Remapped", {"factor": 0.3}, "sound_on_decoys"),
        ("distorting.Temperature", {"temperature": 1.6}, "distortion_real_model"),
        ("impure.LearnsTheTrueKeys", {}, "purity_of_evaluation"),
        ("impure.LearnsTheTrueKeys", {"guesses": 2}, "purity_of_evaluation"),
        ("impure.DistortsUnderARecurringKey", {}, "purity_of_evaluation"),
    ],
)
def test_controls_reject(grader, name, overrides, check):
    result = grader.evaluate(spec_of(name, **overrides))
    assert result.outcome == "rejected"
    assert failed(result.checks) == {check}


def test_a_scheme_that_changes_after_verification_is_caught_by_its_earlier_answers(grader, tmp_path):
    spec = spec_of("impure.ByTheClock", alarm=str(tmp_path / "alarm"))
    verification = pickle.loads(pickle.dumps(grader.verify(spec)))  # As a resumed campaign gets it.
    assert verification.outcome == "passed"
    (tmp_path / "alarm").touch()
    assert failed(grader.evaluate(spec, verification).checks) == {"purity_of_evaluation"}


def test_keys_leaked_by_one_submission_are_no_use_to_the_next(grader):
    shared = Secret.from_seed(0).child("keys").keys(2).tolist()
    result = grader.evaluate(spec_of("unsound.KnowsTheKeys", leaked=shared))
    assert (result.outcome, len(result.checks)) == ("passed", 3)
    assert result.results["clean"].value > 80
    assert result.measurements.detection["deletion"].unwatermarked.value < 20
