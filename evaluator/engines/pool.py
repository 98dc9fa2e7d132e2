"""One engine for each model and precision, however many roles it has."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from evaluator.engines.base import Engine
from evaluator.engines.masked import MaskedModel
from evaluator.engines.transformers import TransformersEngine
from evaluator.models import ModelFolder, attacker_precision, locate
from evaluator.protocol import Protocol
from schemes.errors import BadInput
from schemes.progress import Progress


class EnginePool:
    """Gives the engine for each model that a protocol names.

    The generator runs on the first GPU and the attackers on the last, or all on the CPU.
    """

    def __init__(self, protocol: Protocol, gpus: Sequence[int], progress: Progress) -> None:
        self._protocol, self._gpus, self._progress = protocol, list(gpus), progress
        self._attacker_precision = attacker_precision(protocol.precision, bool(gpus))
        self._attackers: dict[ModelFolder, Engine] = {}
        self.folders: dict[str, ModelFolder] = {}  # Those asked for so far, by name.

    @cached_property
    def generator(self) -> Engine:
        """The engine that writes the replies."""
        folder = self._folder(self._protocol.model)
        if folder.is_encoder_decoder:
            raise BadInput(f"The model {self._protocol.model} is an encoder-decoder. Choose a causal language model.")
        if self._protocol.engine == "vllm":
            from evaluator.engines.vllm import VllmEngine

            return self._build(VllmEngine, folder, 0, **self._tensor_parallel())
        return self._build(TransformersEngine, folder, 0)

    def attacker(self, name: str) -> Engine:
        """The engine of the model `name`, which is the generator itself if their model and precision are the same."""
        folder = self._folder(name)
        if folder == self.generator.folder and self._attacker_precision == self._protocol.precision:
            return self.generator
        if folder not in self._attackers:
            self._attackers[folder] = self._build(TransformersEngine, folder, -1)
        return self._attackers[folder]

    @cached_property
    def masked(self) -> MaskedModel:
        """The model that fills gaps."""
        return MaskedModel(locate(self._protocol.masked_model), self._progress, self._gpus[-1] if self._gpus else None)

    def check(self) -> None:
        """Fail now if a GPU or vLLM is missing, or the model will not fit. On a CPU this leaves torch unloaded."""
        if self._protocol.engine == "vllm":
            from evaluator.engines.vllm import require_vllm

            require_vllm()
        for gpu in self._gpus:
            from evaluator.engines.gpus import require_room

            engine, protocol = self.generator, self._protocol
            weights = engine.folder.weight_bytes(engine.precision) // protocol.tensor_parallel
            require_room(gpu, weights, protocol.engine == "vllm")

    def _folder(self, name: str) -> ModelFolder:
        if name not in self.folders:
            self.folders[name] = locate(name)
        return self.folders[name]

    def _build(self, kind: type[TransformersEngine], folder: ModelFolder, place: int, **options: Any) -> Engine:
        """`place` is 0 for the generator, and -1 for an attacker."""
        gpu = self._gpus[place] if self._gpus else None
        precision = self._attacker_precision if place else self._protocol.precision
        return kind(folder, precision, self._progress, self._protocol.batch_size, gpu, **options)

    def _tensor_parallel(self) -> dict[str, Any]:
        """vLLM's options for a model that is split over the first GPUs."""
        if (size := self._protocol.tensor_parallel) == 1:
            return {}
        devices = {"device_ids": self._gpus[:size]} if self._gpus else {}
        return {"tensor_parallel_size": size, "distributed_executor_backend": "mp", **devices}
