"""Writes one reply as an agent's `evaluate` would. `doctor --gpu` runs it in a sandbox, with a protocol as JSON."""

import sys

from evaluator.engines.base import Job
from evaluator.engines.pool import EnginePool
from evaluator.protocol import Protocol
from harness.grading.profile import load_profile
from harness.grading.publish import fitted_to_the_sandbox
from schemes.progress import silent
from schemes.sampling import Sampling

if __name__ == "__main__":
    asked = Protocol.model_validate_json(sys.argv[1])
    profile = fitted_to_the_sandbox(load_profile("quick", {}).model_copy(update={"evaluation": asked}))
    pool = EnginePool(profile.evaluation, profile.gpus, silent)
    pool.check()
    (reply,) = pool.generator.complete([Job(pool.generator.encode(["Hello"])[0], 0, 0, 8, 8)], Sampling(), "")
    pool.generator.read([reply], "")
    lacking = "" if profile.evaluation.engine == asked.engine else " `automark image build --gpu` adds vLLM."
    print(f"It wrote {len(reply)} tokens with {profile.evaluation.engine}, and sees {len(profile.gpus)} GPUs.{lacking}")
