"""Measures how often the verifier rejects an honest scheme, each time with new keys and draws.

python scripts/false_rejections.py RUNS [SCHEME] [PROFILE]
"""

import sys
from collections import Counter

from harness.grading import Grader, Mode, load_profile
from schemes.loading import instantiate
from schemes.progress import silent
from schemes.proportions import clopper_pearson
from schemes.runner import LocalRunner
from schemes.secret import Secret
from schemes.spec import read_spec
from verifier.scheduler import LocalScheduler
from verifier.verify import Traits, Verification


def main(runs: str, scheme: str = "core:context.width=4", profile: str = "quick") -> None:
    grader, rejections, rejected = (
        Grader(load_profile(profile), Secret.fresh(), None, mode=Mode.STANDALONE),
        Counter[str](),
        0,
    )
    loaded = instantiate(read_spec(scheme), grader.sources.evaluator.engine.vocabulary)
    materials, traits = grader.sources.materials(loaded.needs_model), Traits(loaded.needs_model, loaded.multiplier)
    with LocalScheduler(lambda: LocalRunner(loaded), materials, 1) as scheduler:
        for run in range(1, int(runs) + 1):
            report = Verification(
                scheduler, materials, grader.profile.verification, traits, Secret.fresh(), silent
            ).report()
            rejections.update(check.name for check in report.checks if not check.passed)
            rejected += not report.valid
            low, high = clopper_pearson(rejected, run)
            print(f"{rejected} of {run} rejected, 95% interval {low:.2%} to {high:.2%} {dict(rejections)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
