"""Watermarked generation of a profile's workload, beside `transformers.generate` and vLLM.

All get the same prompts, lengths, sampling, batch size, precision and device. The peers carry no watermark, and ours
runs in a worker, as in a grading. Loading and a short warm-up are not timed. vLLM needs VLLM_PYTHON.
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
from evaluator.engines.base import Engine, Job, unwatermarked
from evaluator.engines.pool import EnginePool
from evaluator.protocol import Protocol
from evaluator.workload import Workload
from harness.grading import load_profile
from sandbox import Workers, choose_backend
from schemes.adapters.transformers import WatermarkConfig
from schemes.adapters.watermark import Watermark
from schemes.loading import instantiate
from schemes.runner import Runner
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


def ours(engine: Engine, protocol: Protocol, prompts: list[Any], runner: Runner) -> float:
    seeds = Secret.from_seed(0).keys(len(prompts)).tolist()
    lengths = protocol.max_tokens, protocol.min_tokens
    jobs = [Job(prompt, 1, seed, *lengths) for prompt, seed in zip(prompts, seeds, strict=True)]
    list(engine.generate(runner, [Job(prompts[0], 1, 0, 30, 30)], protocol.sampling, "Warming up"))
    began = time.perf_counter()
    tokens = sum(len(trace.tokens) for _, trace in engine.generate(runner, jobs, protocol.sampling, "Writing"))
    return tokens / (time.perf_counter() - began)


def with_transformers(model: Any, engine: Engine, protocol: Protocol, prompts: list[Any], **options: Any) -> float:
    tokenizer = transformers.AutoTokenizer.from_pretrained(engine.folder.path, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    options |= protocol.model_dump(include={"temperature", "top_k", "top_p"})

    def write(batch: list[Any], least: int, most: int) -> int:
        inputs = tokenizer.pad({"input_ids": [prompt.tolist() for prompt in batch]}, return_tensors="pt")
        lengths = {"min_new_tokens": least, "max_new_tokens": most}
        output = model.generate(**inputs.to(model.device), do_sample=True, **lengths, **options).cpu()
        ends = torch.isin(output[:, inputs["input_ids"].shape[1] :], torch.from_numpy(engine.end_tokens))
        return int((ends.cumsum(1) - ends.int() == 0).sum())  # Up to each reply's first end, and not its padding.

    write(prompts[:2], 30, 30)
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
    parser.add_argument("--profile", default="cpu")
    parser.add_argument("--model", help="in place of the profile's")
    parser.add_argument("--share", type=float, default=0.125, help="of one key's replies; the default fills one batch")
    parser.add_argument("--scheme", default="default")
    parser.add_argument("--cores", type=int, default=len(available))
    parser.add_argument("--gpu", action="store_true", help="run on GPU 0, and without vLLM")
    parser.add_argument("--eager", action="store_true", help="skip vLLM's compilation, which takes minutes once")
    options = parser.parse_args()
    if not options.gpu:
        vllm_python()
    torch.set_num_threads(options.cores)
    protocol, spec = load_profile(options.profile).evaluation, read_spec(options.scheme)
    sizes = {name: round(options.share * getattr(protocol, name)) for name in ("prompts", "diversity_prompts")}
    model_settings = {"model": options.model or protocol.model, "engine": "transformers", "null_replies": 1}
    protocol = protocol.model_copy(update=sizes | model_settings)
    engine = EnginePool(protocol, [0] if options.gpu else [], lambda *_: None).generator
    run = Workload(protocol, engine, [each.text for each in read_texts("builtin-prompts")], Secret.from_seed(0)).run
    prompts = engine.tokenizer.encode_chat(run)
    print(f"{len(run)} replies of {protocol.min_tokens} to {protocol.max_tokens} tokens in {engine.precision}")

    with Workers(choose_backend()).open(spec, engine.vocabulary) as runner:
        speed = ours(engine, protocol, prompts, runner)
    print(f"{'automark, marked':31}{speed:6.0f} tokens a second", flush=True)
    if options.gpu:
        print(f"at most {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB on {torch.cuda.get_device_name()}")

    def report(name: str, other: float) -> None:
        print(f"{name:31}{other:6.0f}: the first is {speed / other:.2f}×", flush=True)

    report("automark, unmarked", ours(engine, protocol, prompts, unwatermarked()))
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(engine.folder.path, dtype=engine.precision)
    work = model.to("cuda" if options.gpu else "cpu"), engine, protocol, prompts
    report("transformers.generate", with_transformers(*work))
    mark = WatermarkConfig(Watermark(instantiate(spec, engine.vocabulary), 1))
    report("transformers.generate, marked", with_transformers(*work, watermarking_config=mark))
    if not options.gpu:
        report("vLLM", with_vllm(engine, protocol, prompts, available[: options.cores], options.eager))


if __name__ == "__main__":
    main()
