"""The model behind `generate`, and behind `detect` for a scheme that needs one."""

from collections.abc import Sequence

from evaluator.engines.base import Engine, Job
from evaluator.engines.transformers import TransformersEngine
from evaluator.models import locate
from schemes.errors import BadInput
from schemes.progress import Progress
from schemes.runner import Runner
from schemes.sampling import Sampling
from schemes.secret import Secret

_BATCH_SIZE = 32


def open_engine(model: str, progress: Progress, gpu: int | None = None) -> Engine:
    folder = locate(model)
    if folder.is_encoder_decoder:
        raise BadInput(f"The model {model} is an encoder-decoder. Give a causal language model.")
    return TransformersEngine(folder, "auto", progress, _BATCH_SIZE, gpu)


def write_replies(
    engine: Engine,
    runner: Runner,
    key: int,
    prompts: Sequence[str],
    sampling: Sampling,
    *,
    min_tokens: int,
    max_tokens: int,
    chat: bool,
    secret: Secret,
) -> list[str]:
    """A marked reply to each prompt, without the prompt."""
    encoded = engine.tokenizer.encode_chat(prompts) if chat else engine.tokenizer.encode(prompts, framed=True)
    seeds = secret.keys(len(prompts)).tolist()
    jobs = [Job(prompt, key, seed, max_tokens, min_tokens) for prompt, seed in zip(encoded, seeds, strict=True)]
    replies = {index: trace.tokens for index, trace in engine.generate(runner, jobs, sampling, "Writing")}
    return engine.decode([replies[index] for index in range(len(jobs))])
