"""What is said before a GPU is used. `pytest -k cuda` runs the GPU paths themselves, where there is one."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from evaluator.engines.base import Job
from evaluator.engines.gpus import GIB, memory_of
from evaluator.engines.pool import EnginePool
from evaluator.engines.tokenizer import Tokenizer
from evaluator.models import ModelFolder, locate
from evaluator.protocol import SMALL_MODEL, Protocol
from schemes.errors import BadInput, Fault
from schemes.sampling import Sampling
from tests.evaluator.helpers import engine_for, quiet


@pytest.fixture
def large_model(tmp_path):
    """Its weights are a sparse file of the size of Llama-3.1-8B's."""
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        shutil.copy(locate(SMALL_MODEL).path / name, tmp_path)
    with (tmp_path / "model.safetensors").open("wb") as file:
        file.truncate(15 * GIB)
    return tmp_path


@pytest.mark.parametrize(
    "gib, engine, cause",
    [(24, "transformers", None), (40, "vllm", None), (24, "vllm", "engine: transformers"), (16, "vllm", "smaller")],
)
def test_a_model_that_will_not_fit_is_refused_before_it_is_loaded(large_model, monkeypatch, gib, engine, cause):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda gpu: SimpleNamespace(total_memory=gib * GIB))
    monkeypatch.setattr("evaluator.engines.vllm.require_vllm", lambda: None)
    pool = EnginePool(Protocol(model=str(large_model), engine=engine), [0], quiet)
    if cause:
        with pytest.raises(BadInput, match=f"needs 36 GiB, and GPU 0 has {gib}.*{cause}"):
            pool.check()
    else:
        pool.check()
        assert engine != "vllm" or pool.generator._memory_share() == {"gpu_memory_utilization": pytest.approx(0.55)}


@pytest.mark.skipif(torch.cuda.is_available(), reason="It needs a torch that cannot start CUDA.")
def test_a_card_that_is_counted_but_cannot_be_used_is_the_machines_fault(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(Fault, match="cannot use GPU 0"):
        memory_of(0)


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_a_batch_that_does_not_fit_names_the_setting(device):
    jobs = [Job(np.arange(3), 0, seed, 8_000) for seed in range(1 << 15)]
    with pytest.raises(Fault, match="batch_size"):
        engine_for(batch_size=len(jobs), device=device).complete(jobs, Sampling(), "")


@pytest.mark.parametrize("switch", ["{% if enable_thinking is false %}</think>{% endif %}", ""])
def test_a_model_answers_without_reasoning_first_or_is_refused(large_model, switch):
    settings = json.loads((file := large_model / "tokenizer_config.json").read_text())
    file.write_text(json.dumps(settings | {"chat_template": "{{ messages[-1].content }} <think>" + switch}))
    tokenizer = Tokenizer(ModelFolder(large_model))
    if switch:
        assert tokenizer.decode(tokenizer.encode_chat(["Hi"])) == ["Hi <think></think>"]
    else:
        with pytest.raises(BadInput, match="always reasons"):
            tokenizer.encode_chat(["Hi"])
