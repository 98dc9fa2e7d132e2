"""What the evaluator needs from a model. An engine loads its weights only when it first has to run them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from evaluator.engines.tokenizer import Tokenizer
from evaluator.models import ModelFolder
from schemes.arrays import Ints
from schemes.contract import Text
from schemes.progress import Progress
from schemes.replies import Trace, Unwatermarked
from schemes.runner import LocalRunner, Runner
from schemes.sampling import Sampling
from schemes.vocabulary import read_vocabulary

_VERSION = 2  # Raise it when batching or rounding changes what a seed gives, so that cached results are not reused.
_TOKENS_READ_AT_ONCE = 1_024  # Scoring holds the logits of this many tokens at once.


@dataclass(frozen=True, eq=False)
class Job:
    """One reply to write."""

    prompt: Ints = field(repr=False)
    key: int = field(repr=False)
    seed: int = field(repr=False)
    max_tokens: int  # A reply that is not cut off here ends in an end-of-text token.
    min_tokens: int = 0  # End-of-text is not on offer until the reply has this many tokens.
    per_row: int = 1  # So many short jobs like this one count as one reply towards the size of a batch.


class Engine(ABC):
    """Runs one language model: it writes replies under a watermark, and gives the model's view of a text."""

    is_remote = False  # Whether it runs in other processes, to which a runner has to be sent.

    def __init__(self, folder: ModelFolder, precision: str, progress: Progress) -> None:
        self.folder, self.precision, self.progress = folder, precision, progress

    @abstractmethod
    def generate(
        self, runner: Runner, jobs: Sequence[Job], sampling: Sampling, task: str
    ) -> Iterator[tuple[int, Trace]]:
        """Write a reply to each job, with `runner` picking the tokens. Yield each job's index and trace, in any order.

        Which jobs share a batch may depend only on their prompts and their order, never on their keys.
        """

    @abstractmethod
    def read(self, texts: Sequence[Ints], task: str) -> list[Text]:
        """Score each text with the model, without a prompt: its tokens' log-probabilities, entropies and rivals."""

    def complete(self, jobs: Sequence[Job], sampling: Sampling, task: str, runner: Runner | None = None) -> list[Ints]:
        """Write a reply to each job, by default unwatermarked, and return their tokens in order."""
        replies = {
            index: trace.tokens for index, trace in self.generate(runner or unwatermarked(), jobs, sampling, task)
        }
        return [replies[index] for index in range(len(jobs))]

    @property
    def identity(self) -> list[Any]:
        """All that the engine's output depends on, beside its input. Kinds of engine differ only in their luck."""
        return [_VERSION, self.folder.revision, self.precision]

    @property
    def copies(self) -> int:
        """How many batches it can run at the same time."""
        return 1

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.folder)

    @cached_property
    def vocabulary(self) -> list[str]:
        """The text of each token id."""
        return read_vocabulary(str(self.folder.path))

    @property
    def end_tokens(self) -> Ints:
        """The token ids that end a reply."""
        return self.tokenizer.end_tokens

    def encode(self, texts: Sequence[str]) -> list[Ints]:
        """Turn texts into token ids, adding no special tokens."""
        return self.tokenizer.encode(texts)

    def decode(self, texts: Sequence[Ints]) -> list[str]:
        """Turn token ids into texts, leaving out special tokens."""
        return self.tokenizer.decode(texts)


def unwatermarked() -> Runner:
    """A runner that samples from the model's own distribution."""
    return LocalRunner(Unwatermarked())


def batches_by_prompt(jobs: Sequence[Job], batch_size: int) -> list[Ints]:
    """Cut jobs into batches of even size, as indices in the jobs' order.

    Like prompts go together, since they need little padding and share their prefill.
    """
    order = sorted(range(len(jobs)), key=lambda index: (len(jobs[index].prompt), jobs[index].prompt.tobytes()))
    rows = batch_size * min((job.per_row for job in jobs), default=1)
    return [np.sort(batch) for batch in np.array_split(order, -(-len(jobs) // rows))] if jobs else []


def batches_by_length(texts: Sequence[Ints]) -> list[list[int]]:
    """Cut texts into batches that need little padding and fit in memory when scored, as indices, the longest first."""
    waiting, batches, start = sorted(range(len(texts)), key=lambda index: -len(texts[index])), [], 0
    while start < len(texts):
        rows = max(1, _TOKENS_READ_AT_ONCE // (1 + len(texts[waiting[start]])))
        batches.append(waiting[start : start + rows])
        start += rows
    return batches
