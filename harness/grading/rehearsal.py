"""A tiny grading on a profile's real model, engine and machines, to find faults before anything is paid for."""

import time
from contextlib import closing
from typing import Any

from harness.grading.grader import Grader
from harness.grading.profile import Profile
from harness.grading.spread import Machines
from sandbox import Backend
from schemes.errors import Fault
from schemes.secret import Secret
from schemes.spec import read_spec
from verifier.crew import Progress

SCHEME = "core:context.width=4"  # Known to be valid.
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
    "attacker": None,
}


def rehearse(profile: Profile, backend: Backend | None, progress: Progress) -> str:
    """Say how it went, or raise `Fault`. Each engine gets a batch of about full size, so a lack of memory shows."""
    started, engines = time.monotonic(), Machines(profile, None, progress).count_engines()
    controls = {"control_replies": max(engines * profile.evaluation.batch_size - 8, 4)}
    tiny: dict[str, Any] = {
        "verification": profile.verification.model_copy(update=_VERIFICATION),
        "evaluation": profile.evaluation.model_copy(update=_EVALUATION | controls),
        "paid_attacker": None,
        "checks": [],
    }
    secret, spec = Secret.from_seed("rehearsal"), read_spec(SCHEME)
    grader = Grader(profile.model_copy(update=tiny), secret, backend, progress=progress, standalone=True, public=True)
    with closing(grader):
        grader.check()
        for stage in (grader.verify, grader.evaluate):
            if (result := stage(spec)).outcome != "passed":
                raise Fault(f"{SCHEME} is valid, but here it was {result.outcome}. {result.message}")
    return (
        f"Verified and evaluated {SCHEME} in {time.monotonic() - started:,.0f} s, with {profile.evaluation.engine} "
        f"(engines: {engines}). Clean replies detected: {result.metrics['clean']['value']:.0f}%."
    )
