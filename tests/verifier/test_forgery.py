"""Forgery and the second test, through the real model."""

from dataclasses import replace

import numpy as np
import pytest

from evaluator.forgery.measuring import Forging
from evaluator.forgery.stealing import VARIANTS
from evaluator.measurements import Measurements
from evaluator.metrics import FORGERIES
from evaluator.pipeline import Evaluator
from harness.results.rows import read_results, stored_results
from harness.store.columns import Escaped
from schemes import Text
from schemes.loading import instantiate
from schemes.progress import silent
from schemes.runner import LocalRunner
from schemes.secret import Secret
from schemes.views import Strict
from tests.evaluator.helpers import quiet
from tests.verifier.cheats import failed, spec_of
from verifier import controls
from verifier.materials import Materials
from verifier.scheduler import LocalScheduler

SIZES = {"forgery": True, "stolen_replies": 96, "forged_replies": 12, "attacks": ("dilution",), "decoys": 15}
SIZES |= {"keys": 1, "diversity_prompts": 2, "null_replies": 8, "control_replies": 8, "samples": 0}


@pytest.fixture(scope="module")
def graded(grader):
    """Gives a scheme's measurements and the checks that it failed. Runners are in this process, to save time."""
    usual, secret = grader.sources.evaluator, Secret.from_seed(0)
    tools = usual.workload.all_prompts, secret, grader.sources.public_cache, quiet
    evaluator = Evaluator(usual.protocol.model_copy(update=SIZES), *tools)

    def grade(spec):
        def open_runner():
            return LocalRunner(instantiate(spec, evaluator.engine.vocabulary))

        evaluation = evaluator.evaluate(open_runner, secret.child("keys"), secret)
        materials = Materials([], {}, {}, {}, grader.sources.stand_in)
        with LocalScheduler(open_runner, materials, 1) as scheduler:
            checks = controls.judge(scheduler, materials, evaluation, (), grader.profile.verification, secret, silent)
        return evaluation.measurements, failed(checks)

    return grade


def test_a_mark_is_forged_and_its_seals_are_not(graded, monkeypatch):
    # As if code knew the imitation's texts, and found no mark in any. The first variant is then chosen.
    monkeypatch.setattr(Forging, "_imitate", lambda *_: [np.arange(5)] * len(VARIANTS))
    measured, failures = graded(spec_of("sealmark:score.count=2"))
    rates = {name: result.value for name, result in measured.results.items()}
    assert not failures and rates.keys() >= FORGERIES.keys()
    assert rates["forgery"] >= 30 and measured.stealing.wrong_keys < 5 and rates["dilution"] > 50
    assert rates["strict_pasting"] < rates["pasting"] and rates["strict_clean"] > 80
    assert [point.replies for point in measured.stealing.curve] == [6, 24, 96]
    assert [point.variant == str(VARIANTS[0]) for point in measured.stealing.curve] == [True, True, False]
    column = Escaped()
    stored = column.process_result_value(column.process_bind_param(measured.detail(), None), None)
    assert (
        Measurements.from_detail(read_results(stored_results(measured.results)), stored).stealing == measured.stealing
    )


def test_a_second_test_that_answers_by_its_history_is_caught(graded, verification_of):
    cheat = spec_of("impure.StrictByCallCount")
    assert graded(cheat)[1] == {"purity_of_evaluation"}
    verification = verification_of(cheat)
    assert verification.check_purity().passed  # It is the second test that fails.
    verification._traits = replace(verification._traits, has_strict_test=True)
    assert not verification.check_purity().passed


def test_no_second_test_can_flag_more_than_the_first():
    scheme = instantiate(spec_of("core"), None)
    scheme.has_strict_test, scheme.detect_strictly = True, lambda text, keys: np.zeros(len(keys))
    runner, asked = LocalRunner(scheme), ([Text(np.arange(50))], [Secret.from_seed(0).keys(100)])
    assert np.array_equal(Strict(runner).detect(*asked), runner.detect(*asked))
