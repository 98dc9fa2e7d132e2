"""One engine for each model, however many roles it has."""

from collections.abc import Sequence

from evaluator.engines.base import Engine, Progress
from evaluator.engines.transformers import TransformersEngine
from evaluator.models import ModelFolder, locate
from evaluator.protocol import Protocol
from schemes.errors import BadInput


class EnginePool:
    """The generator runs on the first GPU and the attackers on the last, or all on the CPU."""

    def __init__(self, protocol: Protocol, gpus: Sequence[int], progress: Progress) -> None:
        self._protocol, self._gpus, self._progress = protocol, list(gpus), progress
        self._engines: dict[ModelFolder, Engine] = {}
        self.folders: dict[str, ModelFolder] = {}  # Those asked for so far, by name.

    def generator(self) -> Engine:
        name = self._protocol.model
        if name not in self.folders and locate(name).is_encoder_decoder:
            raise BadInput(f"The model {name} is an encoder-decoder. Replies need a causal language model.")
        return self._engine(name, 0)

    def attacker(self, name: str) -> Engine:
        self.generator()  # If it is the same model, it keeps the generator's device.
        return self._engine(name, -1)

    def check_gpus(self) -> None:
        for gpu in self._gpus:
            from evaluator.engines.network import require_gpu  # Without GPUs, torch stays unloaded.

            require_gpu(gpu)

    def _engine(self, name: str, place: int) -> Engine:
        folder = self.folders[name] = self.folders.get(name) or locate(name)
        if folder not in self._engines:
            protocol, gpu = self._protocol, self._gpus[place] if self._gpus else None
            self._engines[folder] = TransformersEngine(
                folder, protocol.precision, self._progress, protocol.batch_size, gpu
            )
        return self._engines[folder]
