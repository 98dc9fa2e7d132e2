"""Watermarked generation of the `cpu` profile's workload, beside `transformers.generate` and vLLM's CPU build.

All three get the same prompts, lengths, sampling, batch size, precision and cores. The peers carry no watermark, and
ours runs in a worker, as in a grading. Loading and a short warm-up are not timed. Needs VLLM_PYTHON.
"""

import argparse
import json
import os
import subprocess
import time
from typing import Any

import torch
import transformers

from benchmarks.peer import vllm_python
from evaluator.corpora import read_texts
from evaluator.engines.base import Engine, Job
from evaluator.engines.pool import EnginePool
from evaluator.protocol import Protocol
from evaluator.workload import Workload
from harness.grading import load_profile
from sandbox import Workers, choose_backend
from schemes.secret import Secret
from schemes.spec import read_spec

_VLLM = """
import json, sys, time
from vllm import LLM, SamplingParams
engine, sampling, prompts = json.load(sys.stdin)
model, prompts = LLM(**engine), [{"prompt_token_ids": prompt} for prompt in prompts]
model.generate(prompts[:2], SamplingParams(**sampling | {"min_tokens": 2, "max_tokens": 2}), use_tqdm=False)
began = time.perf_counter()
outputs = model.generate(prompts, SamplingParams(**sampling), use_tqdm=False)
print(sum(len(output.outputs[0].token_ids) for output in outputs) / (time.perf_counter() - began))
"""


def ours(engine: Engine, protocol: Protocol, prompts: list[Any], scheme: str) -> float:
    seeds = Secret.from_seed(0).keys(len(prompts)).tolist()
    lengths = protocol.max_tokens, protocol.min_tokens
    jobs = [Job(prompt, 1, seed, *lengths) for prompt, seed in zip(prompts, seeds, strict=True)]
    with Workers(choose_backend()).open(read_spec(scheme), engine.vocabulary) as runner:
        list(engine.generate(runner, [Job(prompts[0], 1, 0, 30, 30)], protocol.sampling, "Warming up"))
        began = time.perf_counter()
        tokens = sum(len(trace.tokens) for _, trace in engine.generate(runner, jobs, protocol.sampling, "Writing"))
        return tokens / (time.perf_counter() - began)


def with_transformers(engine: Engine, protocol: Protocol, prompts: list[Any]) -> float:
    model = transformers.AutoModelForCausalLM.from_pretrained(
        engine.folder.path, dtype=getattr(torch, engine.precision)
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(engine.folder.path, padding_side="left")
    sampling = protocol.model_dump(include={"temperature", "top_k", "top_p"})

    def write(batch: list[Any], least: int, most: int) -> int:
        inputs = tokenizer.pad({"input_ids": [prompt.tolist() for prompt in batch]}, return_tensors="pt")
        output = model.generate(**inputs, do_sample=True, min_new_tokens=least, max_new_tokens=most, **sampling)
        ends = torch.isin(output[:, inputs["input_ids"].shape[1] :], torch.from_numpy(engine.end_tokens))
        return int((ends.cumsum(1) - ends.int() == 0).sum())  # Up to each reply's first end, and not its padding.

    write(prompts[:2], 2, 2)
    began, size = time.perf_counter(), protocol.batch_size
    batches = (prompts[start : start + size] for start in range(0, len(prompts), size))
    tokens = sum(write(batch, protocol.min_tokens, protocol.max_tokens) for batch in batches)
    return tokens / (time.perf_counter() - began)


def with_vllm(engine: Engine, protocol: Protocol, prompts: list[Any], cores: list[int], eager: bool) -> float:
    settings = {"model": str(engine.folder.path), "dtype": engine.precision, "enforce_eager": eager}
    settings |= {"max_num_seqs": protocol.batch_size, "max_model_len": 512}
    sampling = protocol.model_dump(include={"temperature", "top_k", "top_p", "min_tokens", "max_tokens"})
    environment = os.environ | {
        "VLLM_NO_USAGE_STATS": "1",
        "VLLM_HOST_IP": "127.0.0.1",
        "GLOO_SOCKET_IFNAME": "lo",
        "VLLM_LOGGING_LEVEL": "ERROR",
        "VLLM_CPU_KVCACHE_SPACE": "4",
        "VLLM_CPU_OMP_THREADS_BIND": ",".join(map(str, cores)),  # By default it would leave a core idle.
        "OMP_NUM_THREADS": str(len(cores)),
    }
    task = json.dumps([settings, sampling, [prompt.tolist() for prompt in prompts]]).encode()
    done = subprocess.run([vllm_python(), "-c", _VLLM], input=task, env=environment, stdout=subprocess.PIPE, check=True)
    return float(done.stdout.split()[-1])


def main() -> None:
    available = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=0.125, help="of one key's replies; the default fills one batch")
    parser.add_argument("--scheme", default="default")
    parser.add_argument("--cores", type=int, default=len(available))
    parser.add_argument("--eager", action="store_true", help="skip vLLM's compilation, which takes minutes once")
    options = parser.parse_args()
    vllm_python()
    torch.set_num_threads(options.cores)
    protocol = load_profile("cpu").evaluation
    sizes = {name: round(options.share * getattr(protocol, name)) for name in ("prompts", "diversity_prompts")}
    protocol = protocol.model_copy(update=sizes)
    engine = EnginePool(protocol, [], lambda *_: None).generator
    run = Workload(protocol, engine, [each.text for each in read_texts("builtin-prompts")], Secret.from_seed(0)).run
    prompts = engine.tokenizer.encode_chat(run)
    print(f"{len(run)} replies of {protocol.min_tokens} to {protocol.max_tokens} tokens in {engine.precision}")
    speed = ours(engine, protocol, prompts, options.scheme)
    print(f"automark, marked       {speed:6.0f} tokens a second", flush=True)
    peer = with_transformers(engine, protocol, prompts)
    print(f"transformers.generate  {peer:6.0f}: ours is {speed / peer:.1f}×", flush=True)
    peer = with_vllm(engine, protocol, prompts, available[: options.cores], options.eager)
    print(f"vLLM                   {peer:6.0f}: ours is {speed / peer:.1f}×")


if __name__ == "__main__":
    main()
