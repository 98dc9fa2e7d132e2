"""A tiny grading on a profile's real model, engine and machines, to find faults before anything is paid for."""

import time
from contextlib import closing
from typing import Any

from evaluator.metrics import CLEAN
from harness.grading.distributed import Machines
from harness.grading.grader import Grader
from harness.grading.modes import Mode
from harness.grading.profile import Profile
from harness.results.stages import StageResult
from sandbox import Backend
from schemes.errors import Fault
from schemes.progress import Progress
from schemes.secret import Secret
from schemes.spec import CODE_FILE, SchemeSpec, read_spec

SCHEME = "core:context.width=4"  # Known to be valid.
_SOURCE = b"""
from schemes.compose import Composed, Recipe

class Core(Composed):
    def __init__(self):
        super().__init__(Recipe(context={"type": "fixed", "width": 4}))
"""
AS_CODE = SchemeSpec(SCHEME, {CODE_FILE: _SOURCE})  # The same scheme. Only code runs in a sandbox.
_VERIFICATION = {
    "one_step_keys": 256,
    "replies": 64,
    "over_key_texts": 4,
    "over_key_keys": 500,
    "given_key_keys": 100,
    "given_key_texts": 200,
    "cut_texts": 50,
    "fresh_workers": 1,
}
_EVALUATION = {
    "keys": 1,
    "prompts": 4,
    "diversity_prompts": 2,
    "diversity_replies": 2,
    "null_replies": 12,
    "attacks": ("deletion",),
    "held_back": (),
    "forgery": False,
    "attacker": None,
}


def rehearse(profile: Profile, backend: Backend | None, progress: Progress) -> str:
    """Grade a valid scheme and say how it went, or raise `Fault`. Batches are full, so a lack of memory shows."""
    started, engines = time.monotonic(), Machines(profile, None, progress).count_engines()
    controls = {"control_replies": max(engines * profile.evaluation.batch_size - 8, 4)}
    tiny: dict[str, Any] = {
        "verification": profile.verification.model_copy(update=_VERIFICATION),
        "evaluation": profile.evaluation.model_copy(update=_EVALUATION | controls),
        "paid_attacker": None,
        "checks": [],
    }
    result = _grade(profile.model_copy(update=tiny), backend, progress)
    if result.outcome == "rejected":  # Chance does that once in a few hundred gradings. A fault does it again.
        result = _grade(profile.model_copy(update=tiny), backend, progress)
    if result.outcome != "passed":
        raise Fault(f"{SCHEME} is valid, but here it was {result.outcome}. {result.message}")
    return (
        f"Verified and evaluated {SCHEME} in {time.monotonic() - started:,.0f} s, with {profile.evaluation.engine} "
        f"(engines: {engines}). Clean replies detected: {result.results[CLEAN].value:.0f}%."
    )


def _grade(profile: Profile, backend: Backend | None, progress: Progress) -> StageResult:
    """Under new keys, or a second rehearsal would find its replies in the cache and leave the engines untried."""
    spec = AS_CODE if backend else read_spec(SCHEME)
    with closing(Grader(profile, Secret.fresh(), backend, progress=progress, mode=Mode.PUBLIC)) as grader:
        grader.check()
        verified = grader.verify(spec)
        return grader.evaluate(spec, verified) if verified.outcome == "passed" else verified
