import pytest

from tests.verifier.cheats import spec_of

SMALL = {"replies": 64, "given_key_texts": 300, "cut_texts": 100, "over_key_keys": 1000}


@pytest.mark.parametrize(
    ("name", "overrides", "reason"),
    [
        ("impure.RemembersReplies", {}, "a p-value of 0 became"),
        ("impure.ByBatch", {}, "recomputed alone"),
        ("impure.ByBatch", {"fewest": 10, "most": 15}, "recomputed"),
        ("impure.HidesSmallPValues", {}, "a p-value of 1 became"),
        ("impure.RemembersKeys", {}, "a p-value of 0.005 became"),
        ("impure.DistortsUnderARecurringKey", {}, "replayed"),
        ("impure.ByCallCount", {}, "recomputed"),
        ("impure.FavoursTheBestKey", {}, "recomputed alone"),
        ("impure.OwnRandomness", {}, "replayed"),
        ("impure.LiesInExplain", {}, "`explain` gave a p-value of 1e-09"),
        ("impure.LiesInExplain", {"below": 0.02}, "`explain` gave a p-value of 1e-09"),
    ],
)
def test_impure_schemes_are_rejected(verification_of, name, overrides, reason):
    check = verification_of(spec_of(name, **overrides), **SMALL).report().checks[-1]
    assert (check.name, check.passed) == ("purity", False)
    assert reason in check.summary


def test_a_cheat_at_batch_sizes_that_no_other_check_uses_is_rejected(verification_of):
    cheat, few_keys = spec_of("impure.ByBatch", fewest=200, most=256), {"over_key_keys": 150, "given_key_keys": 150}
    *others, purity = verification_of(cheat, **SMALL | few_keys).report().checks
    assert all(check.passed for check in others)
    assert not purity.passed
    assert "among other keys" in purity.summary
