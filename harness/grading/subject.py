"""A scheme under test."""

import os
from collections.abc import Sequence

from sandbox import Workers
from schemes.errors import SchemeFailure
from schemes.runner import Runner
from schemes.spec import SchemeSpec
from verifier.verify import Traits

MOST_WORKERS = 32


class Subject:
    """Opens workers for one scheme, and holds each to what the first one said of itself.

    Otherwise a scheme could be verified with the model's signals, and evaluated without them.
    """

    def __init__(self, spec: SchemeSpec, workers: Workers, vocabulary: Sequence[str]) -> None:
        self._spec, self._workers, self._vocabulary = spec, workers, vocabulary
        with workers.open(spec, vocabulary) as runner:
            self.traits = Traits(runner.needs_model, runner.multiplier)

    def open(self) -> Runner:
        runner = self._workers.open(self._spec, self._vocabulary)
        if Traits(runner.needs_model, runner.multiplier) != self.traits:
            runner.close()
            raise SchemeFailure("The scheme's `needs_model` or `multiplier` changed from one load to the next.")
        return runner


def worker_count(wanted: int | None) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return wanted or min(cores or 1, MOST_WORKERS)
