from contextlib import ExitStack

import pytest

from harness.grading import Grader, Mode, load_profile
from schemes.loading import instantiate
from schemes.progress import silent
from schemes.runner import LocalRunner
from schemes.secret import Secret
from tests.verifier.cheats import PROFILE
from verifier.scheduler import LocalScheduler
from verifier.verify import Traits, Verification


@pytest.fixture(scope="session")
def grader():
    """With the real model and real human text, and plain workers."""
    return Grader(load_profile(PROFILE), Secret.from_seed(0), None, mode=Mode.TRUSTED)


@pytest.fixture
def verification_of(grader):
    """Runs in this process, which saves starting workers. Every runner still loads the scheme anew."""
    with ExitStack() as stack:

        def build(spec, seed=0, size=1, **sizes):
            def open_runner():
                return LocalRunner(instantiate(spec, grader.sources.evaluator.engine.vocabulary))

            first = open_runner()
            materials = grader.sources.materials(first.needs_model)
            scheduler = stack.enter_context(LocalScheduler(open_runner, materials, size))
            chosen = grader.profile.verification.model_copy(update=sizes)
            traits = Traits(first.needs_model, first.multiplier)
            return Verification(scheduler, materials, chosen, traits, Secret.from_seed(seed), silent)

        yield build
