"""The replies that a protocol asks for, and how they are written."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

from evaluator.cache import digest
from evaluator.detection import shuffled
from evaluator.engines.base import Engine, Job
from evaluator.plugins import Plugin
from evaluator.protocol import Protocol
from evaluator.quality import Measures, measure, measure_with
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
        self.protocol, self.engine = protocol, engine
        self.all_prompts = [distinct[index] for index in shuffled(len(distinct), secret)]
        self.prompts = self.all_prompts[: protocol.prompts_needed]
        self._require_short(self.prompts)
        if protocol.chat_template:
            engine.tokenizer.require_chat_template()
        self.metrics = [Plugin(file, "measure") for file in protocol.metrics]

    @property
    def identity(self) -> list[Any]:
        """All that the replies depend on, beside their scheme, keys and seeds."""
        return [*self.settings, digest(self.prompts)]

    @property
    def settings(self) -> list[Any]:
        """The same for a reply to a given prompt."""
        settings = {"chat_template", "temperature", "top_k", "top_p", "min_tokens", "max_tokens", "batch_size"}
        return [self.engine.identity, self.protocol.model_dump(include=settings)]

    @property
    def run(self) -> list[str]:
        """The prompt of each reply in a run."""
        main, protocol = self.protocol.prompts, self.protocol
        further = self.prompts[main : main + protocol.diversity_prompts]
        return self.prompts[:main] + [prompt for prompt in further for _ in range(protocol.diversity_replies)]

    def write(
        self, runner: Runner, prompts: Sequence[str], keys: Keys, traced: Sequence[bool], secret: Secret, task: str
    ) -> tuple[list[Ints], list[Trace]]:
        """A reply to each prompt, and the traces asked for. The scheme meets the replies in random order."""
        order = shuffled(len(prompts), secret.child("order")).tolist()
        lengths = self.protocol.max_tokens, self.protocol.min_tokens
        seeds = secret.child("seeds").keys(len(prompts)).tolist()
        encoded = self._encode(prompts)
        jobs = [Job(encoded[index], int(keys[index]), seeds[index], *lengths) for index in order]
        replies, traces = {}, {}
        for place, trace in self.engine.generate(runner, jobs, self.protocol.sampling, task):
            replies[order[place]] = trace.tokens
            if traced[order[place]]:  # All the traces of a large protocol would take gigabytes.
                traces[order[place]] = trace
        indices = range(len(prompts))
        # Whoever finds a reply has its text, not the tokens that the model chose.
        as_found = self.engine.encode(self.engine.decode([replies[index] for index in indices]))
        return as_found, [traces[index] for index in compress(indices, traced)]

    def measure(self, replies: Sequence[Ints]) -> tuple[list[Text], list[Measures]]:
        """From the replies of whole runs: those to the main prompts as the model reads them, and each run's quality."""
        main, repeats = self.protocol.prompts, self.protocol.diversity_replies
        runs = _groups(replies, len(self.run))
        read = self.engine.read([reply for run in runs for reply in run[:main]], "Measuring perplexity")
        measures = []
        for texts, run in zip(_groups(read, main), runs, strict=True):
            own = {plugin.name: measure_with(plugin, self.engine.decode(run[:main])) for plugin in self.metrics}
            measures.append(measure(texts, _groups(run[main:], repeats)) | own)
        return read, measures

    def _require_short(self, prompts: Sequence[str]) -> None:
        if (longest := max(map(len, self.engine.encode(prompts)))) > MOST_PROMPT_TOKENS:
            raise BadInput(f"A prompt has {longest:,} tokens, and the limit is {MOST_PROMPT_TOKENS:,}. Remove it.")

    def _encode(self, prompts: Sequence[str]) -> list[Ints]:
        self._require_short(prompts)  # A bank reaches beyond the protocol's prompts.
        tokenizer = self.engine.tokenizer
        return tokenizer.encode_chat(prompts) if self.protocol.chat_template else tokenizer.encode(prompts, framed=True)


def _groups(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
