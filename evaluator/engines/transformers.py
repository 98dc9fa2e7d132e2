"""The engine that runs a transformers model in this process, on the CPU or on one GPU."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from evaluator.engines.base import Engine, Job, batches_by_length, batches_by_prompt
from evaluator.models import ModelFolder, resolve_precision
from schemes.arrays import Flags, Ints
from schemes.contract import Text
from schemes.progress import Progress
from schemes.replies import Replies, Trace
from schemes.runner import Runner
from schemes.sampling import Sampling
from schemes.secret import Secret

if TYPE_CHECKING:
    from evaluator.engines.network import Network


class TransformersEngine(Engine):
    """Runs a model with the transformers library, on the CPU or on one GPU."""

    sharded = False  # Whether the layers are shared out over all the GPUs that this process sees.

    def __init__(
        self, folder: ModelFolder, precision: str, progress: Progress, batch_size: int, gpu: int | None = None
    ) -> None:
        super().__init__(folder, resolve_precision(precision, gpu), progress)
        self._batch_size, self._gpu = batch_size, gpu

    def generate(
        self, runner: Runner, jobs: Sequence[Job], sampling: Sampling, task: str
    ) -> Iterator[tuple[int, Trace]]:
        done, total = 0, sum(job.max_tokens for job in jobs)
        for indices in batches_by_prompt(jobs, self._batch_size):
            batch = [jobs[index] for index in indices]
            keys, seeds = np.array([(job.key, job.seed) for job in batch], dtype=np.uint64).T.copy()
            replies = Replies(runner, keys, seeds)
            size = sum(job.max_tokens for job in batch)
            for tokens_left in self._steps(replies, batch, sampling):
                self.progress(task, done + size - tokens_left, total)
            done += size
            yield from zip(indices.tolist(), replies.finish(), strict=True)

    def read(self, texts: Sequence[Ints], task: str) -> list[Text]:
        read: dict[int, Text] = {}
        for indices in batches_by_length(texts):
            read.update(zip(indices, self._network.read([texts[index] for index in indices]), strict=True))
            self.progress(task, len(read), len(texts))
        return [read[index] for index in range(len(texts))]

    def _steps(self, replies: Replies, jobs: list[Job], sampling: Sampling) -> Iterator[int]:
        """Write one batch, and after each step yield the most tokens that can still come."""
        least, most = np.array([(job.min_tokens, job.max_tokens) for job in jobs]).T
        # The scheme knows the seeds of its requests, so tail draws also depend on the prompts, which it never sees.
        tail_rng = Secret(b"".join(job.seed.to_bytes(8) + job.prompt.tobytes() for job in jobs)).rng()
        batch = self._network.start([job.prompt for job in jobs], int(most.max()))
        rows = np.arange(len(jobs))
        for length in range(1, most.max() + 1):
            logits, ids = self._network.likeliest(batch.logits, sampling.top_k, may_end=least[rows] < length)
            tokens = replies.step(rows, sampling.offer(logits, tail_rng, ids))
            places = _fill_gaps((length < most[rows]) & ~np.isin(tokens, self.end_tokens))
            rows = rows[places]
            yield int((most[rows] - length).sum())
            if not len(rows):
                return
            batch.advance(places, tokens[places])

    @cached_property
    def _network(self) -> Network:
        from evaluator.engines.network import Network  # Importing torch takes seconds.

        return Network(self.folder, self.tokenizer, self.precision, self._gpu, self.sharded)


def _fill_gaps(alive: Flags) -> Ints:
    """The places of the rows that go on. The last take the places of those that ended, so that few rows move."""
    count = np.count_nonzero(alive)
    places = np.arange(count)
    places[~alive[:count]] = count + np.flatnonzero(alive[count:])
    return places
