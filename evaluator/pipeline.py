"""From a scheme to its metrics: generate, attack, detect, compare."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from evaluator.attacks import build_attack
from evaluator.attacks.base import Attack
from evaluator.attacks.writers import Rewrite
from evaluator.cache import VERSION, Cache
from evaluator.detection import Scored, TextToScore, score, shuffled, summarise_detection
from evaluator.engines.base import Engine
from evaluator.engines.pool import EnginePool
from evaluator.generation import generate_marked
from evaluator.models import ModelFolder
from evaluator.plugins import name_of
from evaluator.protocol import Protocol
from evaluator.quality import summarise_quality
from evaluator.reference import Reference
from evaluator.results import Evaluation, Generated, Unmarked
from evaluator.samples import explain_samples
from evaluator.signals import with_signals
from evaluator.workload import Workload
from schemes.arrays import Ints
from schemes.contract import Text
from schemes.progress import Progress
from schemes.runner import OpenRunner
from schemes.secret import Secret


class Evaluator:
    """`materials_secret` fixes the choice of prompts and the unwatermarked replies. Nothing is loaded until needed."""

    def __init__(
        self,
        protocol: Protocol,
        prompts: Sequence[str],
        materials_secret: Secret,
        cache_folder: Path,
        progress: Progress,
        rewrite: Rewrite | None = None,
        gpus: Sequence[int] = (),
        sample_prompts: Sequence[str] = (),
        engines: EnginePool | None = None,
    ) -> None:
        self.protocol = protocol
        self._prompts, self._secret, self._progress, self._rewrite = prompts, materials_secret, progress, rewrite
        self._sample_prompts = sample_prompts
        self._cache = Cache(cache_folder)
        self._engines = engines or EnginePool(protocol, gpus, progress)

    @property
    def engine(self) -> Engine:
        return self._engines.generator

    @property
    def identity(self) -> list[Any]:
        """Plain data that changes whenever results would stop comparing. Where the models lie is no part of it."""
        elsewhere = {
            "model",
            "translator",
            "paraphraser",
            "precision",
            "tensor_parallel",
            "attacks",
            "metrics",
            "samples",
        }
        return [
            VERSION,
            self.protocol.model_dump(mode="json", exclude=elsewhere),
            self._workload.identity,
            {name: attack.identity for name, attack in self._attacks.items()},
            {plugin.name: plugin.digest for plugin in self._workload.metrics},
        ]

    def check(self) -> None:
        """Fail now if a model, a GPU or the prompts would fail later. This downloads models that are missing."""
        self._engines.check()
        _ = self._workload, self._attacks

    def model_folders(self) -> dict[str, ModelFolder]:
        """The models in use, by their names in the protocol."""
        _ = self.engine, self._attacks
        return self._engines.folders

    def with_signals(self, texts: Sequence[Ints]) -> list[Text]:
        return with_signals(self.engine, self._cache, texts)

    def unmarked(self) -> Unmarked:
        return self._unmarked

    def evaluate(self, open_runner: OpenRunner, key_secret: Secret, noise_secret: Secret) -> Evaluation:
        """`key_secret` gives the true keys. `noise_secret` gives all else that the scheme sees, and must be new."""
        self.unmarked()  # A broken attacker should show before the scheme's replies are paid for.
        return self.detect(open_runner, self.generate(open_runner, key_secret, noise_secret), noise_secret)

    def generate(self, open_runner: OpenRunner, key_secret: Secret, noise_secret: Secret) -> Generated:
        # The same prompts for every scheme, so that their samples can be read side by side.
        chosen = shuffled(len(self._sample_prompts), self._secret.child("samples"))[: self.protocol.samples]
        samples, true_keys = [self._sample_prompts[index] for index in chosen], key_secret.keys(self.protocol.keys)
        return generate_marked(open_runner, self._workload, self._attacks, true_keys, samples, noise_secret)

    def detect(self, open_runner: OpenRunner, generated: Generated, noise_secret: Secret) -> Evaluation:
        metrics, scored = {}, []
        detail: dict[str, Any] = {"detection": {}, "quality": {}, "attacks": generated.attacks}
        for condition in self.protocol.conditions:
            own = self._score(open_runner, generated, condition, noise_secret.child("detection", condition))
            metrics[condition], detail["detection"][condition] = summarise_detection(own, self.protocol)
            scored += own
        for name, unmarked_runs in self._reference.quality().items():
            by_key = [measures[name] for measures in generated.measures]
            metrics[name], detail["quality"][name] = summarise_quality(by_key, unmarked_runs)
        detail["samples"] = explain_samples(open_runner, self.engine, generated.samples)
        return Evaluation(metrics, detail, generated.control_traces, generated.true_traces, scored)

    def _score(self, open_runner: OpenRunner, generated: Generated, condition: str, secret: Secret) -> list[Scored]:
        """Each condition gets a runner of its own, so a detector cannot match an attacked text to its clean one."""
        protocol, marked, unmarked = self.protocol, generated.tokens[condition], self.unmarked().tokens[condition]
        with open_runner() as runner:
            if runner.needs_model:
                if condition not in generated.read:
                    generated.read[condition] = self.engine.read(list(marked.values()), "Computing model signals")
                texts, nulls = generated.read[condition], self.with_signals(unmarked)
            else:
                texts, nulls = list(map(Text, marked.values())), list(map(Text, unmarked))
            to_score = [
                TextToScore(text, True, *divmod(n, protocol.prompts)) for n, text in zip(marked, texts, strict=True)
            ]
            to_score += [TextToScore(text, False, n % protocol.keys, n) for n, text in enumerate(nulls)]
            return score(runner, condition, to_score, generated.true_keys, protocol.decoys, secret, self._progress)

    @cached_property
    def _workload(self) -> Workload:
        return Workload(self.protocol, self.engine, self._prompts, self._secret.child("prompts"))

    @cached_property
    def _attacks(self) -> dict[str, Attack]:
        tools = self.protocol, self._engines.attacker, self._rewrite, self._cache
        return {name_of(entry): build_attack(entry, *tools) for entry in self.protocol.attacks}

    @cached_property
    def _reference(self) -> Reference:
        return Reference(self._workload, self._cache, self._secret.child("unmarked"))

    @cached_property
    def _unmarked(self) -> Unmarked:
        return self._reference.replies(self._attacks)
