"""The replies that a protocol asks for, and how they are written."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any

from evaluator.cache import digest
from evaluator.detection import shuffled
from evaluator.engines.base import Engine, Job
from evaluator.protocol import Protocol
from evaluator.quality import Measures, measure
from schemes.arrays import Ints, Keys
from schemes.contract import Text
from schemes.errors import BadInput
from schemes.replies import Trace
from schemes.runner import Runner
from schemes.secret import Secret

MOST_PROMPT_TOKENS = 4_096


class Workload:
    """A *run* is what one key answers: each main prompt once, then each diversity prompt many times."""

    def __init__(self, protocol: Protocol, engine: Engine, prompts: Sequence[str], secret: Secret) -> None:
        distinct = sorted({prompt for prompt in prompts if prompt.strip()})
        if len(distinct) < protocol.prompts_needed:
            raise BadInput(
                f"The protocol needs {protocol.prompts_needed:,} distinct prompts, and has {len(distinct):,}. "
                "Give more prompts, or lower `prompts`, `diversity_prompts` and `null_replies`."
            )
        self._protocol, self._engine = protocol, engine
        self._texts = [distinct[index] for index in shuffled(len(distinct), secret)[: protocol.prompts_needed]]
        longest = max(map(len, engine.encode(self._texts)))
        if longest > MOST_PROMPT_TOKENS:
            raise BadInput(f"A prompt has {longest:,} tokens, and the limit is {MOST_PROMPT_TOKENS:,}. Remove it.")
        if protocol.chat_template:
            engine.tokenizer.require_chat_template()

    @property
    def identity(self) -> list[Any]:
        """All that a reply to a numbered prompt depends on, beside its scheme, key and seed."""
        settings = {"chat_template", "temperature", "top_k", "top_p", "min_tokens", "max_tokens", "batch_size"}
        return [self._engine.identity, self._protocol.model_dump(include=settings), digest(self._texts)]

    @property
    def run(self) -> list[int]:
        """The number of the prompt of each reply in a run."""
        main, further = self._protocol.prompts, self._protocol.diversity_prompts
        return [*range(main), *sorted([*range(main, main + further)] * self._protocol.diversity_replies)]

    def write(
        self, runner: Runner, prompts: Sequence[int], keys: Keys, traced: Sequence[bool], secret: Secret, task: str
    ) -> tuple[list[Ints], list[Trace]]:
        """A reply to each numbered prompt, and the traces asked for. The scheme meets the replies in random order."""
        order = shuffled(len(prompts), secret.child("order")).tolist()
        lengths = self._protocol.max_tokens, self._protocol.min_tokens
        seeds = secret.child("seeds").keys(len(prompts)).tolist()
        jobs = [Job(self._prompts[prompts[index]], int(keys[index]), seeds[index], *lengths) for index in order]
        replies, traces = {}, {}
        for place, trace in self._engine.generate(runner, jobs, self._protocol.sampling, task):
            replies[order[place]] = trace.tokens
            if traced[order[place]]:  # All the traces of a large protocol would take gigabytes.
                traces[order[place]] = trace
        indices = range(len(prompts))
        # Whoever finds a reply has its text, not the tokens that the model chose.
        as_found = self._engine.encode(self._engine.decode([replies[index] for index in indices]))
        return as_found, [traces[index] for index in compress(indices, traced)]

    def measure(self, replies: Sequence[Ints]) -> tuple[list[Text], list[Measures]]:
        """From the replies of whole runs: those to the main prompts as the model reads them, and each run's quality."""
        main, repeats = self._protocol.prompts, self._protocol.diversity_replies
        runs = _groups(replies, len(self.run))
        read = self._engine.read([reply for run in runs for reply in run[:main]], "Measuring perplexity")
        pairs = zip(_groups(read, main), runs, strict=True)
        return read, [measure(texts, _groups(run[main:], repeats)) for texts, run in pairs]

    @cached_property
    def _prompts(self) -> list[Ints]:
        tokenizer = self._engine.tokenizer
        if self._protocol.chat_template:
            return tokenizer.encode_chat(self._texts)
        return tokenizer.encode(self._texts, framed=True)


def _groups(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
