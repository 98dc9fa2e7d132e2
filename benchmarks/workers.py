"""What a worker costs: the same work with `core` in this process, in unconfined workers, and in each sandbox."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from harness.grading.rehearsal import AS_CODE, SCHEME
from sandbox import BACKENDS, Workers, choose_backend, why_unavailable
from schemes.contract import Text
from schemes.loading import instantiate
from schemes.runner import LocalRunner, OpenRunner, Runner
from schemes.sampling import Sampling
from schemes.spec import read_spec

ROUNDS, BATCH, STEPS = 5, 128, 50
RNG = np.random.default_rng(0)
TEXTS = [Text(RNG.integers(0, 50_000, 512)) for _ in range(100)]
KEYS = [RNG.integers(0, 2**64, 1_000, dtype=np.uint64) for _ in TEXTS]
OFFERS = [Sampling().offer(RNG.normal(size=(BATCH, 1_000)), RNG) for _ in range(STEPS)]


def first_detection(open_runner: OpenRunner) -> None:
    with open_runner() as runner:
        runner.detect(TEXTS[:1], KEYS[:1])


def generate(runner: Runner) -> None:
    ids = np.arange(BATCH)
    runner.start(ids, KEYS[0][:BATCH], KEYS[1][:BATCH])
    for offer in OFFERS:
        runner.step(ids, offer)
    runner.finish(ids)


def best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def main() -> None:
    ways = {"no code": (Workers(None), read_spec(SCHEME)), "trusted code": (Workers(None, trust=True), AS_CODE)}
    ways |= {name: (Workers(choose_backend(name)), AS_CODE) for name in BACKENDS if not why_unavailable(name)}
    local = LocalRunner(instantiate(AS_CODE, None))
    print(f"{'':14}{'open, detect, close':>22}{'a token at batch 128':>26}{'a key among 1,000':>24}")
    for name, (workers, spec) in ways.items():
        open_runner = partial(workers.open, spec, None)
        row = f"{name:14}{best_seconds(partial(first_detection, open_runner)):>20.2f} s"
        with open_runner() as worker:
            for work, count in (generate, BATCH * STEPS), (lambda runner: runner.detect(TEXTS, KEYS), 100_000):
                here, there = (best_seconds(partial(work, runner)) for runner in (local, worker))
                row += f"{1e6 * there / count:>9.2f} µs, {there / here:.2f}× local"
        print(row)


if __name__ == "__main__":
    main()
