"""Both soundness tests at the paper's size, through sandboxed workers on all cores. Linux only.

    python benchmarks/verification.py [SCALE]

SCALE multiplies the keys of both tests. State of the Union addresses give under 5,000 passages of 512 tokens, so the
windows overlap here to make the paper's 20,000. That is fine for timing, and the verdicts mean nothing.
"""

import resource
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.peer import TOKENS, peer_seconds
from harness.grading import Grader, Mode, load_profile
from harness.grading.passages import Passages
from harness.grading.rehearsal import AS_CODE
from harness.grading.scheme_under_test import SchemeUnderTest, worker_count
from sandbox import Workers, choose_backend
from schemes.progress import silent
from schemes.secret import Secret
from verifier.scheduler import LocalScheduler
from verifier.sizes import Sizes
from verifier.verify import Verification


def workers_bytes() -> int:
    """The resident memory of all workers on this machine."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if b"sandbox.worker" in (process / "cmdline").read_bytes():
                total += int((process / "statm").read_text().split()[1]) * resource.getpagesize()
        except OSError:
            continue
    return total


def main(scale: int) -> None:
    peer, backend, usual = peer_seconds(), choose_backend(), Sizes()
    if backend is None:
        sys.exit("This benchmark needs Docker or bubblewrap.")
    backend.prepare()
    sizes = Sizes(over_key_keys=scale * usual.over_key_keys, given_key_keys=scale * usual.given_key_keys)
    sources = Grader(load_profile("quick"), Secret.fresh(), backend, mode=Mode.STANDALONE).sources
    tokens = sources.corpus.tokens
    starts = np.linspace(0, len(tokens) - TOKENS, sizes.given_key_texts).astype(np.int64)
    corpus = Passages(tokens, np.column_stack([starts, starts + TOKENS, 0 * starts]), ["windows"])
    materials = replace(sources.materials(needs_model=False), corpus=corpus, domains=corpus.domains)

    samples, finished = [0], threading.Event()

    def watch() -> None:
        while not finished.wait(0.5):
            samples.append(workers_bytes())

    threading.Thread(target=watch, daemon=True).start()
    began = time.perf_counter()
    scheme = SchemeUnderTest(AS_CODE, Workers(backend), sources.evaluator.engine.vocabulary)
    with LocalScheduler(scheme.open, materials, worker_count(None)) as scheduler:
        verification = Verification(scheduler, materials, sizes, scheme.traits, Secret.fresh(), silent)
        over, given, _ = verification.check_soundness()
        soundness = time.perf_counter() - began
        verification.check_one_step(), verification.check_whole_reply(), verification.check_purity()
    whole = time.perf_counter() - began
    finished.set()

    papers = sizes.over_key_texts * sizes.over_key_keys + sizes.given_key_texts * sizes.given_key_keys
    done = over.evidence["detections"] + sizes.given_key_keys * sum(row["texts"] for row in given.evidence["strata"])
    host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
    print(f"{backend.name}, {worker_count(None)} workers: {done / 1e6:.0f} million detections")
    print(f"soundness: {soundness:.1f} s, {papers * peer / worker_count(None) / soundness:,.0f}× vLLM on those cores")
    print(f"all checks: {whole:.1f} s; peak memory: {host / 1e6:.0f} MB host, {max(samples) / 1e6:.0f} MB workers")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
