import subprocess
import sys

import pytest
from vllm.platforms import current_platform

from tests.real_vllm.environment import ENVIRONMENT


def run_engine(folder, runner, scheduling, ranks=1, **settings):
    if runner == "V2" and current_platform.is_cpu():
        settings["TRITON_INTERPRET"] = "1"
    command = [sys.executable, "-m", "tests.real_vllm.engine_run", folder, str(ranks), scheduling]
    environment = ENVIRONMENT | settings | {"VLLM_USE_V2_MODEL_RUNNER": str(int(runner == "V2"))}
    printed = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, text=True, check=True, timeout=900
    ).stdout
    assert printed.endswith(f"{runner} asynchronous={scheduling == 'asynchronous'}\n")


@pytest.mark.parametrize("scheduling", ["in-step", "asynchronous"])
@pytest.mark.parametrize("runner", ["V1", "V2"])
def test_traces_are_exact_under_preemption_and_chunked_prefill(tmp_path, runner, scheduling):
    run_engine(tmp_path, runner, scheduling, VLLM_ENABLE_V1_MULTIPROCESSING="0")


def test_two_tensor_parallel_ranks_in_processes_of_their_own(tmp_path):
    run_engine(tmp_path, "V1", "in-step", ranks=2)
