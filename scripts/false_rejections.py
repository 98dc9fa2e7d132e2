"""Measures how often the verifier rejects an honest scheme, each time with new keys and draws.

python scripts/false_rejections.py RUNS [SCHEME] [PROFILE]
"""

import sys
from collections import Counter

from harness.grading import Grader, load_profile
from sandbox.backend import silent
from schemes.loading import instantiate
from schemes.runner import LocalRunner
from schemes.secret import Secret
from schemes.spec import read_spec
from verifier import binomial
from verifier.crew import LocalCrew
from verifier.verify import Traits, Verification


def main(runs: str, scheme: str = "core:context.width=4", profile: str = "quick") -> None:
    grader, rejections, rejected = (
        Grader(load_profile(profile), Secret.fresh(), None, standalone=True),
        Counter[str](),
        0,
    )
    loaded = instantiate(read_spec(scheme), grader.sources.evaluator.engine.vocabulary)
    materials, traits = grader.sources.materials(loaded.needs_model), Traits(loaded.needs_model, loaded.multiplier)
    with LocalCrew(lambda: LocalRunner(loaded), materials, 1) as crew:
        for run in range(1, int(runs) + 1):
            report = Verification(crew, materials, grader.profile.verification, traits, Secret.fresh(), silent).report()
            rejections.update(check.name for check in report.checks if not check.passed)
            rejected += not report.valid
            low, high = binomial.interval(rejected, run)
            print(f"{rejected} of {run} rejected, 95% interval {low:.2%} to {high:.2%} {dict(rejections)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
