import json

import pytest

from tests.verifier.cheats import RACE, spec_of


@pytest.mark.parametrize("name", ["core:context.width=4", str(RACE), "textseal-high", "concordmark-low:multiplier=5"])
def test_honest_schemes_pass_every_check(verification_of, name):
    report = verification_of(spec_of(name), replies=256, given_key_keys=300, over_key_keys=2000).report()
    assert report.valid, [check.summary for check in report.checks if not check.passed]
    assert all(check.could_miss for check in report.checks if check.name != "speed")
    assert report.recommended_multiplier >= 1
    json.dumps(report.to_json(), allow_nan=False)


def test_results_do_not_depend_on_how_many_workers_share_the_shards(verification_of):
    sizes = {"replies": 64, "given_key_texts": 300, "cut_texts": 100, "over_key_keys": 500}
    one, three = (verification_of(spec_of("core"), size=size, **sizes).report() for size in (1, 3))
    assert one.checks[1:] == three.checks[1:]
