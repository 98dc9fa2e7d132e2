"""The peer for detection: vLLM's `GumbelWatermarkDetector`, timed in the Python that VLLM_PYTHON names."""

import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable

TOKENS = 512
_PROGRAM = f"""
import random, time, timeit, torch
from vllm.v1.watermarking.gumbel import GumbelWatermarkDetector
torch.set_num_threads(1)
detector, tokens = GumbelWatermarkDetector(key=42, context_width=4), random.choices(range(49_152), k={TOKENS})
print(min(timeit.repeat(lambda: detector.detect(tokens), timer=time.process_time, number=10, repeat=10)) / 10)
"""


def vllm_python() -> str:
    return os.environ.get("VLLM_PYTHON") or sys.exit("Set VLLM_PYTHON to a Python that has vLLM 0.32 or later.")


def peer_seconds() -> float:
    """Processor time for one text of 512 tokens and one key, on one core."""
    environment = {**os.environ, "VLLM_NO_USAGE_STATS": "1", "OMP_NUM_THREADS": "1"}
    done = subprocess.run([vllm_python(), "-c", _PROGRAM], env=environment, stdout=subprocess.PIPE, check=True)
    return float(done.stdout.split()[-1])


def best_seconds(work: Callable[[], object]) -> float:
    """Our side, measured the same way."""
    work()
    once = timeit.timeit(work, number=1)
    number = max(1, int(0.02 / once))
    return min(timeit.repeat(work, timer=time.process_time, number=number, repeat=10)) / number
