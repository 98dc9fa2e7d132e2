import multiprocessing
from contextlib import closing

import numpy as np

from evaluator.engines.base import Job
from harness.grading.distributed import Machines
from harness.grading.scheme_under_test import SchemeUnderTest
from sandbox import Workers
from schemes import Text
from schemes.progress import silent
from schemes.spec import read_spec
from tests.harness.grading.small import RACE, small_profile
from tests.real_vllm.environment import ENVIRONMENT


def test_vllm_marks_replies_in_an_engine_process_and_ends_with_it(monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    profile = small_profile(at_once=2, evaluation={"engine": "vllm", "batch_size": 2})
    with closing(Machines(profile, None, silent)) as machines:
        engine = machines.engines.generator
        scheme = SchemeUnderTest(read_spec(RACE), Workers(None, trust=True), engine.vocabulary)
        jobs = [Job(engine.encode(["Once upon a time"])[0], key, 0, 40, 40) for key in range(3)]
        traces = dict(engine.generate(scheme.open_lazily(), jobs, profile.evaluation.sampling, ""))
    assert not multiprocessing.active_children()
    with scheme.open() as runner:
        p_values = runner.detect([Text(traces[key].tokens) for key in range(3)], [np.arange(3, dtype=np.uint64)] * 3)
    assert ((np.array(p_values) < 1e-3) == np.eye(3)).all()
