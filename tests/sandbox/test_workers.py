"""A worker behaves as a local runner does, in each back end and in a plain process."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from harness.grading.rehearsal import AS_CODE
from sandbox import WorkerLimits, Workers, choose_backend, why_unavailable
from schemes.contract import TOP_RIVALS, Text
from schemes.errors import BadInput, Fault
from schemes.loading import instantiate
from schemes.runner import LocalRunner
from schemes.sampling import Sampling
from schemes.spec import read_spec
from tests.sandbox.samples import KEYS, TEXT, exercise, run_in_worker, scheme


def all_that_it_says(runner):
    rng, ids = np.random.default_rng(0), np.array([7, 0, 3])
    keys = np.array([0, 2**64 - 1, 5], dtype=np.uint64)
    runner.start(ids, keys, keys, prefix=[1, 2])
    offers = [Sampling(top_k=None).offer(rng.normal(size=(3, 300)), rng) for _ in range(30)]
    choices = [runner.step(ids, offer).tolist() for offer in offers]
    runner.finish(ids)
    texts = [Text(rng.integers(0, 300, size)) for size in (100, 0, 1, 40)]
    p_values = [each.tolist() for each in runner.detect(texts, [keys, keys, keys[:0], keys[::2]])]
    why = runner.explain(texts[0], 2**64 - 1)
    explained = why.p_value, why.scored, why.token_evidence.tolist(), why.statistics
    return choices, p_values, explained, runner.detect([], []), runner.needs_model, runner.multiplier


def test_a_worker_gives_a_local_runners_answers(any_workers):
    for spec in read_spec("core:multiplier=2"), replace(AS_CODE, overrides={"multiplier": 2}):
        with any_workers.open(spec, None) as remote:
            assert all_that_it_says(remote) == all_that_it_says(LocalRunner(instantiate(spec, None)))


def test_signals_vocabulary_and_assets_arrive(any_workers):
    code = r"""
        assert list(self.vocabulary) == ["é", "\ud800", "\0"] and (self.assets / "a/b.bin").read_bytes() == b"\xff\0"
        if text.logprobs is not None:
            return [text.entropy[1], -text.logprobs[0], text.top_tokens[1, 2] / 100]
    """
    spec = scheme(detect=code)
    spec = replace(spec, files={**spec.files, "a/b.bin": b"\xff\0"})
    rivals = np.arange(2 * TOP_RIVALS, dtype=np.int32).reshape(2, -1)
    seen = Text(np.arange(2), np.array([-0.25, -1], dtype=np.float32), np.array([0.1, 0.2]), rivals, -1.0 * rivals)
    with any_workers.open(spec, ["é", "\ud800", "\0"]) as runner:
        assert np.array(runner.detect([TEXT, seen], [KEYS, KEYS])).tolist() == [[0.5] * 3, [0.2, 0.25, 0.1]]


def test_a_worker_has_its_packages_one_thread_and_compiled_kernels(backend):
    workers = Workers(backend)
    code = f"""
        import {", ".join(workers.packages())}, gc, scipy.linalg
        scipy.linalg.inv(np.eye(200) @ np.eye(200))
        assert len(os.listdir("/proc/self/task")) == 1
        schemes.load("core").detect(schemes.Text(np.arange(50)), np.arange(4, dtype=np.uint64))
        from schemes.loading import instantiate, read_spec
        default = instantiate(read_spec("default"), [" car", " auto", " the"])
        for test in default.detect, default.detect_strictly:
            test(schemes.Text(np.array([0, 2, 0])), np.arange(4, dtype=np.uint64))
        ours = [module for name, module in sys.modules.items() if name.startswith("schemes")]
        stats = [each.stats for module in ours for each in vars(module).values() if numba.extending.is_jitted(each)]
        assert any(each.cache_hits for each in stats) and not any(each.cache_misses for each in stats)
        assert numba.njit(lambda x: x + 1)(1) == 2 and gc.isenabled()
    """
    run_in_worker(workers, code)


def test_workers_outlive_the_threads_that_opened_them(any_workers):
    with ThreadPoolExecutor(2) as pool:
        runners = list(pool.map(lambda p: any_workers.open(scheme(detect=f"return [{p}] * 3"), None), [0.1, 0.2]))
    for runner, p in zip(runners, [0.1, 0.2], strict=True):
        with runner:
            assert runner.detect([TEXT], [KEYS])[0].tolist() == [p] * 3


def test_without_a_sandbox_only_code_is_refused():
    with pytest.raises(BadInput, match=r"Docker or bubblewrap.*--trust"):
        Workers(None).open(scheme(), None)
    assert len(exercise(Workers(None), read_spec("core"))) == len(KEYS)


def test_a_mistake_in_a_component_file_is_bad_input():
    with pytest.raises(BadInput, match="widht"):
        Workers(None).open(read_spec("core:context.widht=4"), None)


def test_a_failure_before_any_scheme_code_is_a_fault(backend):
    with pytest.raises(Fault, match=r"(?s)did not start.*No space left"):
        Workers(backend, limits=WorkerLimits(scratch_bytes=4096)).open(scheme(), None)


@pytest.mark.parametrize("value", [0, -1, float("nan"), float("inf")])
def test_no_limit_can_be_switched_off(value):
    with pytest.raises(BadInput, match="memory_bytes"):
        WorkerLimits(memory_bytes=value)


def test_a_missing_back_end_is_named_with_its_fix(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert choose_backend("auto") is None
    assert "bubblewrap" in why_unavailable("bubblewrap")
    with pytest.raises(BadInput, match="start Docker"):
        choose_backend("docker")
    with pytest.raises(BadInput, match="Did you mean 'docker'"):
        choose_backend("dokcer")
