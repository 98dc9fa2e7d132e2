import numpy as np
import pytest

from schemes.secret import Secret
from tests.verifier.cheats import spec_of
from verifier import bad_keys, binomial, given_key, over_key
from verifier.sizes import DELTA, Sizes
from verifier.strata import Selection, Stratum


def test_the_cutoffs_are_the_papers():
    alphas, level = Sizes().alphas, over_key.level_for_a_text(200, 3)
    assert [binomial.cutoff(20_000, alpha, level) for alpha in alphas] == [46, 272, 1152]
    assert [bad_keys.cutoffs(20_000, 1000, alpha, DELTA / 3) for alpha in alphas] == [(32, 87), (234, 89), (1073, 89)]


@pytest.mark.parametrize(
    ("name", "overrides", "reason"),
    [
        ("unsound.Classifier", {}, "fresh keys gave"),
        ("unsound.LuckyKey", {}, "fresh keys gave"),
        ("unsound.LuckyKey", {"keys": 1000}, "corpus passages"),
        ("unsound.FittedToTheCorpus", {}, "looping texts"),
        ("unsound.RoundsDown", {}, "Pooled"),
        ("unsound.Remapped", {"shortest": 1300, "factor": 0.5}, "long texts"),
        ("unsound.RareText", {}, "in the stratum corpus"),
        ("unsound.Remapped", {"factor": 0.95}, "Pooled"),
        ("unsound.Remapped", {"high": 1e-4, "factor": 1e-6}, "1e-06"),
        ("unsound.Remapped", {"low": 0.0011, "high": 0.004, "factor": 0.5}, "Pooled"),
        ("unsound.Remapped", {"shortest": 30, "longest": 40, "factor": 0.5}, "On a text of"),
    ],
)
def test_detectors_that_are_unsound_over_the_key(verification_of, name, overrides, reason):
    over, _, multiplier = verification_of(spec_of(name, **overrides)).check_soundness()
    assert not over.passed
    assert reason in over.summary
    assert multiplier is None


def test_steering_towards_a_classifier_fails_on_both_sides(verification_of):
    checks = {check.name: check for check in verification_of(spec_of("unsound.Steered"), replies=256).report().checks}
    assert not checks["distortion_whole_reply"].passed
    assert "own replies under other keys" in checks["sound_over_key"].summary


@pytest.mark.parametrize(
    ("name", "overrides", "stratum"),
    [
        ("unsound.LastToken", {}, "corpus"),
        ("unsound.LastToken", {"longest": 50}, "corpus cut like replies (deletion)"),
        ("core:context.width=1", {}, "corpus"),
    ],
)
def test_detectors_that_are_sound_only_over_the_key(verification_of, name, overrides, stratum):
    over, given, multiplier = verification_of(spec_of(name, **overrides)).check_soundness()
    assert over.passed
    assert not given.passed
    assert stratum in [row["name"] for row in given.evidence["strata"] if not row["passed"]]
    assert 1 < multiplier <= 20


def test_the_recommended_multiplier_passes_on_other_keys_and_ignores_the_present_one(verification_of):
    multiplier = verification_of(spec_of("core:context.width=1")).multiplier()
    assert verification_of(spec_of(f"core:context.width=1,multiplier={multiplier}"), seed=1).check_soundness()[1].passed
    assert verification_of(spec_of("core:context.width=1,multiplier=10")).multiplier() == multiplier


@pytest.mark.parametrize(("pool", "draws"), [(1000, 300), (130, 130), (700, 1)])
def test_each_key_draws_its_texts_without_replacement(pool, draws):
    selection = Selection(None, np.arange(pool), np.full(pool, 9))
    stratum, sizes = Stratum("s", selection, {"a": 17, "b": pool - 17}, draws), Sizes(given_key_keys=400)
    shards = list(given_key.plan([stratum], sizes, 1.0, Secret.from_seed(0)))
    assert len(shards) == given_key.count_shards([stratum], sizes)
    assert np.array_equal(np.concatenate([shard.selection.rows for shard in shards]), np.arange(pool))
    assert all(shard.draws.max() <= len(shard.selection) for shard in shards)
    assert set(sum(shard.draws for shard in shards)) == {draws}
    assert shards[0].draws.mean() == pytest.approx(17 * draws / pool, abs=0.4)


def test_a_perfect_detector_passes_on_a_small_corpus(verification_of):
    """Drawing with replacement would reject it."""
    assert verification_of(spec_of("core:context.width=8"), given_key_texts=300).check_soundness()[1].passed
