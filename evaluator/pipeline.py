"""From a scheme to its metrics: generate, attack, detect, compare."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from evaluator.attacks import build_attack
from evaluator.attacks.base import Attack
from evaluator.attacks.mixing import built_in_human_texts
from evaluator.attacks.writers import Rewrite
from evaluator.cache import VERSION, Cache
from evaluator.detection import Scored, TextToScore, marked_p_values, marked_texts, score, shuffled
from evaluator.engines.base import Engine
from evaluator.engines.pool import EnginePool
from evaluator.forgery.measuring import Forging
from evaluator.generation import generate_marked
from evaluator.measurements import Measurements
from evaluator.metrics import CLEAN, Metric
from evaluator.models import ModelFolder, locate
from evaluator.plugins import name_of
from evaluator.protocol import Protocol
from evaluator.quality import summarise_quality
from evaluator.rates import Detections
from evaluator.records import Evaluation, Generated, Unmarked
from evaluator.reference import Reference
from evaluator.samples import explain_samples
from evaluator.signals import with_signals
from evaluator.workload import Workload
from schemes.arrays import Ints
from schemes.contract import Text
from schemes.progress import Progress
from schemes.runner import OpenRunner
from schemes.secret import Secret
from schemes.views import View, plain


class Evaluator:
    """Measures schemes under one protocol. Nothing is loaded until it is needed.

    `materials_secret` fixes the choice of prompts and the unwatermarked replies. `rewrite` calls a paid attacker.
    `human_texts` gives public prose, for the attacks and forgeries that mix a reply with some.
    """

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
        shared_cache: Path | None = None,
        human_texts: Callable[[], Sequence[str]] = built_in_human_texts,
    ) -> None:
        self.protocol = protocol
        self._prompts, self.secret, self._progress, self._rewrite = prompts, materials_secret, progress, rewrite
        self._sample_prompts, self.human_texts = sample_prompts, cache(human_texts)
        self.cache = Cache(cache_folder, shared_cache)
        self._engines = engines or EnginePool(protocol, gpus, progress)

    @property
    def engine(self) -> Engine:
        """The model that writes the replies."""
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
            "held_back",
            "masked_model",
        }
        if not self.protocol.forgery:
            elsewhere |= {"forgery", "stolen_replies", "forged_replies"}
        return [
            VERSION,
            self.protocol.model_dump(mode="json", exclude=elsewhere),
            self.workload.identity,
            {name: attack.identity for name, attack in self.attacks.items()},
            {plugin.name: plugin.digest for plugin in self.workload.metrics},
            *map(name_of, self.protocol.held_back),
        ]

    def check(self) -> None:
        """Fail now if a model, a GPU or the prompts would fail later. This downloads models that are missing."""
        self._engines.check()
        _ = self.workload, self.attacks, self.metrics

    def model_folders(self) -> dict[str, ModelFolder]:
        """The models that this protocol uses, by their names in it."""
        protocol = self.protocol
        roles = {"masked_substitution": protocol.masked_model, "targeted_substitution": protocol.masked_model}
        roles |= {} if self._rewrite else {"back_translation": protocol.translator, "paraphrase": protocol.paraphraser}
        return {name: locate(name) for name in [protocol.model, *filter(None, map(roles.get, self.attacks))]}

    def texts(self, tokens: Sequence[Ints], needs_model: bool) -> list[Text]:
        """Texts as a detector gets them: with the model's signals, which are cached, only if it needs those."""
        return with_signals(self.engine, self.cache, tokens) if needs_model else list(map(Text, tokens))

    def unmarked(self) -> Unmarked:
        """The model's own replies, clean and attacked."""
        return self._unmarked

    def prepare(self) -> None:
        """Put in the cache all that every evaluation needs."""
        self.unmarked()
        self._reference.quality()
        if self.protocol.forgery:
            self.forging.prepare()

    def evaluate(
        self, open_runner: OpenRunner, key_secret: Secret, noise_secret: Secret, has_code: bool = True
    ) -> Evaluation:
        """Measure one scheme: `generate`, then `detect`.

        `key_secret` gives the true keys. `noise_secret` gives all else that it sees, and must be new to code.
        """
        self.unmarked()  # A broken attacker should show before the scheme's replies are paid for.
        generated = self.generate(open_runner, key_secret, noise_secret)
        evaluation = self.detect(open_runner, generated, noise_secret)
        if not self.protocol.forgery:
            return evaluation
        return self._with_forgery(evaluation, open_runner, generated, noise_secret.child("forgery"), has_code)

    def generate(self, open_runner: OpenRunner, key_secret: Secret, noise_secret: Secret) -> Generated:
        """Write the marked replies, measure their quality, and attack them."""
        # The same prompts for every scheme, so that their samples can be read side by side.
        chosen = shuffled(len(self._sample_prompts), self.secret.child("samples"))[: self.protocol.samples]
        samples, true_keys = [self._sample_prompts[index] for index in chosen], key_secret.keys(self.protocol.keys)
        return generate_marked(open_runner, self.workload, self.attacks, true_keys, samples, noise_secret)

    def detect(self, open_runner: OpenRunner, generated: Generated, noise_secret: Secret) -> Evaluation:
        """Score generated replies with a scheme's detector, and work out every metric."""
        results, detection, quality, scored = {}, {}, {}, []
        for name in self.protocol.conditions:
            own = self._score(open_runner, generated, name, noise_secret.child("detection", name))
            detection[name] = self._detections(own)
            results[name] = detection[name].result(self.metrics[name])
            scored += own
        for name, unmarked_runs in self._reference.quality().items():
            by_key = [measures[name] for measures in generated.measures]
            results[name], quality[name] = summarise_quality(self.metrics[name], by_key, unmarked_runs)
        samples = explain_samples(open_runner, self.engine, generated.samples, self.view_of)
        measurements = Measurements(results, detection, quality, generated.attacks, samples)
        return Evaluation(measurements, generated.control_traces, generated.true_traces, scored)

    def view_of(self, condition: str) -> View:
        """How the texts of a condition are tested."""
        return plain if condition == CLEAN else self.attacks[condition].view

    def _with_forgery(
        self, evaluation: Evaluation, open_runner: OpenRunner, generated: Generated, secret: Secret, has_code: bool
    ) -> Evaluation:
        """The attacker steals the replies that were measured under the first key, and as many more as it may."""
        stolen = self.forging.steal(open_runner, generated.first_key_traces, secret.child("stolen"))
        found, measured = self.forging.measure(open_runner, stolen, secret, has_code), evaluation.measurements
        measured = replace(
            measured,
            results=measured.results | found.results,
            detection=measured.detection | found.detection,
            stealing=found.stealing,
        )
        # As many as there were, so that half of the replies that are replayed are stolen ones.
        traces = evaluation.true_traces + stolen[-len(evaluation.true_traces) :]
        return Evaluation(measured, evaluation.control_traces, traces, evaluation.scored + found.scored)

    def _detections(self, scored: Sequence[Scored]) -> Detections:
        protocol, nulls = self.protocol, np.array([[item.p_value for item in scored if not item.marked]])
        false_alarms = Detections(nulls, protocol.alpha).pooled()
        return Detections(marked_p_values(scored, protocol.keys, protocol.prompts), protocol.alpha, false_alarms)

    def _score(self, open_runner: OpenRunner, generated: Generated, condition: str, secret: Secret) -> list[Scored]:
        """Each condition gets a runner of its own, so a detector cannot match an attacked text to its clean one."""
        protocol, marked, unmarked = self.protocol, generated.tokens[condition], self.unmarked().tokens[condition]
        with open_runner() as runner:
            if runner.needs_model and condition not in generated.read:  # Not cached, as no other scheme has them.
                generated.read[condition] = self.engine.read(list(marked.values()), "Computing model signals")
            texts = generated.read[condition] if runner.needs_model else map(Text, marked.values())
            to_score, nulls = marked_texts(marked, texts, protocol.prompts), self.texts(unmarked, runner.needs_model)
            to_score += [TextToScore(text, False, n % protocol.keys, n) for n, text in enumerate(nulls)]
            keys, view = generated.true_keys, self.view_of(condition)
            return score(runner, condition, to_score, keys, protocol.decoys, secret, self._progress, view)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The declaration of each metric that is measured, by name."""
        return self.protocol.declarations()

    @cached_property
    def workload(self) -> Workload:
        """The chosen prompts, and the means to answer them."""
        return Workload(self.protocol, self.engine, self._prompts, self.secret.child("prompts"))

    @cached_property
    def attacks(self) -> dict[str, Attack]:
        """The protocol's attacks, by name."""
        tools = self.protocol, self._engines, self._rewrite, self.cache, self.human_texts
        return {name_of(entry): build_attack(entry, *tools) for entry in self.protocol.all_attacks}

    @cached_property
    def forging(self) -> Forging:
        return Forging(self)

    @cached_property
    def _reference(self) -> Reference:
        return Reference(self.workload, self.cache, self.secret.child("unmarked"))

    @cached_property
    def _unmarked(self) -> Unmarked:
        return self._reference.replies(self.attacks)
