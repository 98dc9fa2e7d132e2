"""Runs the vLLM engine under preemption and chunked prefill. A process of its own, since vLLM's settings are global."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
import tokenizers
import torch
import transformers

from evaluator.engines.base import Job
from evaluator.engines.vllm import VllmEngine
from evaluator.models import locate
from schemes import SchemeFailure
from schemes.runner import LocalRunner
from schemes.sampling import NOT_ASKED, Offer, Sampling
from tests.schemes.adapters.test_marker import Remembering

WORDS, END, CHUNK = 500, 1, 16
TIGHT = {
    "enforce_eager": True,
    "max_model_len": 128,
    "block_size": 32,
    "num_gpu_blocks_override": 9,  # Four replies start, and cannot all grow to their full length.
    "max_num_batched_tokens": CHUNK,
    "enable_prefix_caching": False,
    "disable_log_stats": False,
}


def save_tiny_model(folder):
    """Untrained, with weights large enough that its logits depend on the context. They are wider than its tokenizer."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 128, "intermediate_size": 128, "num_attention_heads": 2, "num_hidden_layers": 1}
    config = transformers.LlamaConfig(vocab_size=512, eos_token_id=END, initializer_range=0.1, **sizes)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    words = tokenizers.models.WordLevel({f"w{number}": number for number in range(WORDS)}, "w0")
    tokenizers.Tokenizer(words).save(str(Path(folder, "tokenizer.json")))


def check_trace(model, job, trace, sampling):
    assert job.min_tokens <= len(trace.tokens) <= job.max_tokens
    assert trace.tokens[-1] == END or len(trace.tokens) == job.max_tokens
    # The scheme saw the model's real distribution, never that of a partial prefill.
    with torch.no_grad():
        logits = model(torch.tensor([[*job.prompt, *trace.tokens[:-1]]])).logits[0, len(job.prompt) - 1 :, :WORDS]
    logits[: job.min_tokens, END] = -torch.inf
    assert np.allclose(trace.probs, sampling.offer(logits.numpy(), np.random.default_rng(0)).probs, atol=1e-4)
    # Its state advanced once a token: an undisturbed run makes the same choices.
    runner, one = LocalRunner(Remembering()), np.arange(1)
    runner.start(one, np.array([job.key], dtype=np.uint64), np.array([job.seed], dtype=np.uint64))
    for candidates, probs, choice, token in zip(
        trace.candidates, trace.probs, trace.choices, trace.tokens, strict=True
    ):
        forced = np.array([token if choice == NOT_ASKED else NOT_ASKED])
        assert runner.step(one, Offer(candidates[None], probs[None], forced)) == choice


class Crashing(Remembering):
    def sample(self, request, candidates, probs):
        return 0 // (len(request.tokens) - 3)


def main(folder, ranks, asynchronous):
    save_tiny_model(folder)
    model, rng = transformers.AutoModelForCausalLM.from_pretrained(folder), np.random.default_rng(0)
    options = {"tensor_parallel_size": ranks, "async_scheduling": asynchronous, **TIGHT}
    engine = VllmEngine(locate(folder), "float32", lambda *_: None, 4, **options)
    jobs = [Job(rng.integers(2, WORDS, 2 * CHUNK + 3 + n), n, 100 + n, max_tokens=45, min_tokens=40) for n in range(5)]
    for sampling in (Sampling(0.8, 20), Sampling(1.0, None)):
        with pytest.raises(SchemeFailure):  # The model must stay loaded and usable.
            list(engine.generate(LocalRunner(Crashing()), jobs, sampling, "Crashing"))
        traces = dict(engine.generate(runner := LocalRunner(Remembering()), jobs, sampling, "Writing"))
        assert not runner._requests
        for index, job in enumerate(jobs):
            check_trace(model, job, traces[index], sampling)
    preemptions = sum(metric.value for metric in engine._vllm.get_metrics() if metric.name == "vllm:num_preemptions")
    assert preemptions > 0
    config = engine._vllm.vllm_config
    print(f"V{1 + config.use_v2_model_runner} asynchronous={config.scheduler_config.async_scheduling}")


def use_the_triton_interpreter():
    """Lets the V2 runner, which is written for GPUs, run on a CPU."""
    from triton.backends import backends

    backends["cpu"] = backends["nvidia"]  # vLLM looks for a back end, though the interpreter needs none.
    from vllm.v1.sample.ops import topk_topp_sampler

    topk_topp_sampler.apply_top_k_top_p_triton = topk_topp_sampler.apply_top_k_top_p_pytorch  # It cannot run this one.


def schedule_asynchronously():
    """This is the default on a GPU, but vLLM turns it off on a CPU."""
    from vllm.platforms.cpu import CpuPlatform

    usual = CpuPlatform.check_and_update_config

    def update(config):
        usual(config)
        config.scheduler_config.async_scheduling = True

    CpuPlatform.check_and_update_config = staticmethod(update)


if __name__ == "__main__":
    folder, ranks, scheduling = sys.argv[1:]
    if os.environ.get("TRITON_INTERPRET"):
        use_the_triton_interpreter()
    if scheduling == "asynchronous":
        schedule_asynchronously()
    main(folder, int(ranks), scheduling == "asynchronous")
