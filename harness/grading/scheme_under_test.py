"""A scheme under test."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from harness.results.stages import StageResult
from sandbox import Backend, Workers, choose_backend
from schemes.arrays import Floats, Keys
from schemes.contract import Explanation, Text
from schemes.errors import SchemeFailure
from schemes.loading import instantiate
from schemes.runner import LocalRunner, Runner
from schemes.spec import SchemeSpec
from schemes.views import Wrapper
from verifier.verify import Traits

MOST_WORKERS = 32


class SchemeUnderTest:
    """Opens workers for one scheme, and holds each to what the first one said of itself.

    Otherwise a scheme could be verified with the model's signals, and evaluated without them.
    A copy in another process opens its workers there, in the same kind of sandbox and under the same limits.
    """

    def __init__(self, spec: SchemeSpec, workers: Workers, vocabulary: Sequence[str]) -> None:
        self.spec, self._workers, self._vocabulary = spec, workers, vocabulary
        with workers.open(spec, vocabulary) as runner:
            self.traits = Traits(runner.needs_model, runner.multiplier, runner.has_strict_test)

    def open(self) -> Runner:
        """Start a fresh worker for the scheme."""
        runner = self._workers.open(self.spec, self._vocabulary)
        try:
            self.require_traits(runner)
        except SchemeFailure:
            runner.close()
            raise
        return runner

    def require_traits(self, other: Runner | StageResult) -> None:
        """Fail the scheme unless it said the same of itself in another worker, or at an earlier stage."""
        for name, value in vars(self.traits).items():
            if getattr(other, name) != value:
                raise SchemeFailure(f"The scheme's `{name}` changed from one load to the next.")

    def open_lazily(self) -> Runner:
        """A runner that opens on first use, in whichever process that is."""
        return _LazyRunner(self)

    def open_here(self) -> Runner:
        """A scheme that holds no code needs no worker."""
        if self.spec.has_code:
            return self.open()
        return LocalRunner(instantiate(self.spec, self._vocabulary), self._workers.secret)

    def __getstate__(self) -> dict[str, Any]:
        own = self._workers
        return vars(self) | {"_workers": (own.backend and own.backend.name, replace(own, backend=None))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        sandbox, workers = state["_workers"]
        vars(self).update(state, _workers=replace(workers, backend=backend_here(sandbox)))


class _LazyRunner(Wrapper):
    """Opens on first use. Until then it pickles, so that the scheme can run where the model is."""

    def __init__(self, scheme: SchemeUnderTest) -> None:
        self._scheme = scheme
        vars(self).update(vars(scheme.traits))

    @cached_property
    def _runner(self) -> Runner:  # type: ignore[override]
        return self._scheme.open_here()

    def detect(self, texts: Sequence[Text], keys: Sequence[Keys]) -> list[Floats]:
        return self._runner.detect(texts, keys)

    def detect_strictly(self, texts: Sequence[Text], keys: Sequence[Keys]) -> list[Floats]:
        return self._runner.detect_strictly(texts, keys)

    def explain(self, text: Text, key: int) -> Explanation:
        return self._runner.explain(text, key)

    def close(self) -> None:
        if "_runner" in vars(self):
            self._runner.close()


@cache
def backend_here(name: str | None) -> Backend | None:
    """This process's sandbox back end of that name."""
    return choose_backend(name) if name else None


def worker_count(wanted: int | None) -> int:
    """How many workers to run at once: the number `wanted`, or by default one for each core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return wanted or min(cores or 1, MOST_WORKERS)
