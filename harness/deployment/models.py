"""The model behind `generate`, and behind `detect` for a scheme that needs one."""

from collections.abc import Sequence

from evaluator.engines.base import Engine, Job
from evaluator.engines.transformers import TransformersEngine
from evaluator.models import locate
from schemes.arrays import Ints
from schemes.contract import Text
from schemes.errors import BadInput
from schemes.progress import Progress
from schemes.runner import Runner
from schemes.sampling import Sampling
from schemes.secret import Secret

_BATCH_SIZE = 32
_LONGEST_PIECE = 2_048  # Tokens. Attention costs the square of this.


def open_engine(model: str, progress: Progress, gpu: int | None = None) -> Engine:
    folder = locate(model)
    if folder.is_encoder_decoder:
        raise BadInput(f"The model {model} is an encoder-decoder. Give a causal language model.")
    return TransformersEngine(folder, "auto", progress, _BATCH_SIZE, gpu)


def read_any_length(engine: Engine, tokens: Ints) -> Text:
    """A text with the model's signals. One that is longer than the model's context is read in overlapping pieces."""
    room = (engine.folder.context_length or _LONGEST_PIECE) - 1  # One place is for the start token.
    if len(tokens) <= room:
        return engine.read([tokens], "Reading")[0]
    size = min(room, _LONGEST_PIECE)
    overlap = size // 4  # These tokens of a later piece only give the rest their context.
    starts = range(0, len(tokens) - overlap, size - overlap)
    first, *later = engine.read([tokens[start : start + size] for start in starts], "Reading")
    return Text.joined([first, *(piece.take(slice(overlap, None)) for piece in later)])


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
