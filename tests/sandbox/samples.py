"""Small schemes and inputs for the tests of workers."""

import textwrap

import numpy as np

from schemes.contract import Text
from schemes.errors import SchemeFailure
from schemes.sampling import Offer
from schemes.spec import CODE_FILE, SchemeSpec

KEYS = np.arange(3, dtype=np.uint64)
TEXT = Text(np.arange(20))
_SOURCE = """
import os, signal, sys, threading, time
import numpy as np
from schemes import Scheme
{load}

class Sample(Scheme):
    def sample(self, request, candidates, probs):
{sample}
        return 0

    def detect(self, text, keys):
{detect}
        return np.full(len(keys), 0.5)
"""


def scheme(load="", sample="", detect=""):
    """A valid scheme that first runs these lines."""
    bodies = {"sample": sample, "detect": detect}
    indented = {name: textwrap.indent(textwrap.dedent(body), " " * 8) for name, body in bodies.items()}
    return SchemeSpec("sample", {CODE_FILE: _SOURCE.format(load=textwrap.dedent(load), **indented).encode()})


def exercise(workers, spec):
    """Load, sample once and detect once. Return the p-values."""
    with workers.open(spec, None) as runner:
        ids = np.arange(1)
        runner.start(ids, KEYS[:1], KEYS[:1])
        runner.step(ids, Offer.free(np.array([[5, 6]]), np.array([[0.6, 0.4]])))
        return runner.detect([TEXT], [KEYS])[0].tolist()


def run_in_worker(workers, code):
    """Run assertions inside a worker. If one fails, the test shows its traceback."""
    try:
        assert exercise(workers, scheme(load=code)) == [0.5] * len(KEYS)
    except SchemeFailure as failure:
        raise AssertionError(failure.detail) from failure
