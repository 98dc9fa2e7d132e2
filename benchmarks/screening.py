"""The cost of telling two schemes apart by planting, beside really generating and attacking, in the same run.

python benchmarks/screening.py [PROMPTS]

The cost is CPU seconds × the variance of the paired difference, which does not depend on the number of replies. The
first run builds the bank, which is not timed.
"""

import resource
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from evaluator.metrics import ROBUSTNESS
from evaluator.screening.lab import Lab
from harness.cli.console import progress_bars
from harness.grading import Grader, Mode, load_profile
from schemes.secret import Secret
from schemes.spec import read_spec

SCHEMES = ("wordmark", "rotationfirst", "core")  # The first is compared with each of the others.
PLANTED, GENERATED = 1_000, 128
PROFILE = "extends: quick\nevaluation: {min_tokens: 80, max_tokens: 80}"


def timed(lab: Lab, measure) -> dict[str, tuple]:
    """For each scheme, its CPU seconds and its robustness by prompt."""
    found = {}
    for name in SCHEMES:
        began = time.process_time()
        outcomes = measure(read_spec(name))
        found[name] = time.process_time() - began, outcomes.results(lab.evaluator.metrics)[ROBUSTNESS.name].by_prompt[0]
    return found


def variance(found: dict[str, tuple], other: str) -> float:
    gaps = found[SCHEMES[0]][1] - found[other][1]
    return gaps.var(ddof=1) / len(gaps)


def command_seconds(*words: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "harness.cli", *map(str, words)], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(prompts: str = "builtin-prompts") -> None:
    with tempfile.TemporaryDirectory() as folder, progress_bars() as progress:
        (profile := Path(folder, "profile.yaml")).write_text(PROFILE)
        settings = load_profile(str(profile), {"prompts": prompts})
        # New keys, so that no generated reply comes from the cache.
        lab = Grader(settings, Secret(secrets.token_bytes(32)), None, progress=progress, mode=Mode.TRUSTED).lab
        lab.prepare(PLANTED)
        lab.repetition.prepare()
        for name in SCHEMES:  # Compiles the kernels, and loads the tables and the models.
            lab.plant([read_spec(name)], 32)
        lab.generate(read_spec("aar"), 32)
        planted = timed(lab, lambda spec: lab.plant([spec], PLANTED)[0])
        generated = timed(lab, lambda spec: lab.generate(spec, GENERATED))
        for name in SCHEMES:
            (ours, _), (real, _) = planted[name], generated[name]
            print(f"{name}: {PLANTED:,} planted in {ours:.1f} s, {GENERATED} real in {real:.0f} s")
        for other in SCHEMES[1:]:
            real, ours = ((own[SCHEMES[0]][0] + own[other][0]) * variance(own, other) for own in (generated, planted))
            options = "--profile", profile, "--prompts", prompts, "--replies", PLANTED
            seconds = min(command_seconds("compare", SCHEMES[0], other, *options) for _ in range(2))
            print(
                f"{SCHEMES[0]} against {other}: {real / ours:,.0f}× cheaper; through the command, "
                f"{real / (seconds * variance(planted, other)):,.0f}× ({seconds:.1f} s)"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
