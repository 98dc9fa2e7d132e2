"""An engine whose batches run in executors. Each executor keeps its models loaded from one submission to the next."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from evaluator.engines.base import Engine, Job, batches_by_length, batches_by_prompt
from evaluator.engines.masked import MaskedModel
from evaluator.engines.pool import EnginePool
from evaluator.engines.transformers import TransformersEngine
from evaluator.models import ModelFolder, locate
from evaluator.protocol import Protocol
from harness.grading.distributed.pool import Pool, Session
from schemes.arrays import Ints
from schemes.contract import Text
from schemes.errors import BadInput
from schemes.progress import Progress, silent
from schemes.replies import Trace
from schemes.runner import Runner
from schemes.sampling import Sampling

_BATCHES_READ_AT_ONCE = 16


@dataclass(frozen=True)
class EngineSpec:
    """What an executor needs to build its own engines. It sees only its own GPUs, so they count from 0."""

    protocol: Protocol
    gpus: tuple[int, ...]

    def require(self, revisions: dict[str, str]) -> None:
        """Fail unless this executor has the same models as the grader, and can run them."""
        engines = _engines(self)
        engines.check()
        for name, revision in revisions.items():
            if engines.attacker(name).folder.revision != revision:
                raise BadInput(
                    f"Its copy of the model {name} differs from the grader's. Use the same revision from the hub, a "
                    "shared folder, or a copy that keeps the files' times."
                )

    def generate(
        self, model: str | None, sampling: Sampling, runner: Runner, jobs: list[Job]
    ) -> list[tuple[int, Trace]]:
        return list(self._engine(model).generate(runner, jobs, sampling, ""))

    def read(self, model: str | None, _: None, texts: list[Ints]) -> list[Text]:
        return self._engine(model).read(texts, "")

    def _engine(self, attacker: str | None) -> Engine:
        """The attacker of that name, or else the generator."""
        return _engines(self).attacker(attacker) if attacker else _engines(self).generator


@cache
def _engines(spec: EngineSpec) -> EnginePool:
    return EnginePool(spec.protocol, spec.gpus, silent)


class DistributedEngine(Engine):
    """Sends out the very batches that `model`, which is never loaded here, would run in one process."""

    is_remote = True

    def __init__(self, model: Engine, name: str | None, spec: EngineSpec, pool: Pool) -> None:
        super().__init__(model.folder, model.precision, model.progress)
        self._model, self._name, self._spec, self._pool = model, name, spec, pool

    @property
    def identity(self) -> list[Any]:
        return self._model.identity

    @property
    def copies(self) -> int:
        return max(self._pool.refresh(), 1)

    def generate(
        self, runner: Runner, jobs: Sequence[Job], sampling: Sampling, task: str
    ) -> Iterator[tuple[int, Trace]]:
        """Each executor gets a copy of `runner`, so it must be one that pickles."""
        batches, done = batches_by_prompt(jobs, self._spec.protocol.batch_size), 0
        pieces = ([jobs[index] for index in batch] for batch in batches)
        self.progress(task, 0, len(jobs))
        with Session(self._pool, runner) as session:
            written = session.map(partial(self._spec.generate, self._name, sampling), pieces)
            for batch, traces in zip(batches, written, strict=True):
                self.progress(task, done := done + len(batch), len(jobs))
                yield from ((int(batch[row]), trace) for row, trace in traces)

    def read(self, texts: Sequence[Ints], task: str) -> list[Text]:
        batches, step = batches_by_length(texts), _BATCHES_READ_AT_ONCE
        groups = [np.concatenate(batches[first : first + step]).tolist() for first in range(0, len(batches), step)]
        pieces = ([texts[index] for index in group] for group in groups)
        read: dict[int, Text] = {}
        with Session(self._pool, nullcontext()) as session:
            for group, own in zip(groups, session.map(partial(self._spec.read, self._name), pieces), strict=True):
                read.update(zip(group, own, strict=True))
                self.progress(task, len(read), len(texts))
        return [read[index] for index in range(len(texts))]


class DistributedEngines(EnginePool):
    """The grader's side: it finds the models and their tokenizers, and loads no weights."""

    def __init__(self, spec: EngineSpec, pool: Pool, progress: Progress) -> None:
        super().__init__(spec.protocol, spec.gpus, progress)
        self._spec, self._pool = spec, pool

    @cached_property
    def masked(self) -> MaskedModel:
        """The exception, on this machine's processor: the GPUs are the executors'."""
        return MaskedModel(locate(self._protocol.masked_model), self._progress)

    def check(self) -> None:
        """GPUs and vLLM are for the executors to have."""

    def _build(self, kind: type[TransformersEngine], folder: ModelFolder, place: int, **options: Any) -> Engine:
        name = next(name for name, found in self.folders.items() if found == folder) if place else None
        return DistributedEngine(super()._build(kind, folder, place, **options), name, self._spec, self._pool)
