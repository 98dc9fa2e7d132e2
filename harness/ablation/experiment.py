"""Measures one study's variants in the lab. What takes a model is cached there, so a stop loses little."""

from functools import cached_property

import numpy as np

from evaluator.cache import digest
from evaluator.quality import Measures, measure, measure_with
from evaluator.screening.lab import Lab
from harness.ablation.config import Study, Variant
from harness.ablation.statistics import Measured
from schemes.spec import SchemeSpec


class Experiment:
    """Rates are planted where that is exact, and otherwise generated. Quality always comes from real replies."""

    def __init__(self, study: Study, lab: Lab) -> None:
        lab.evaluator.check()
        self.study, self.evaluator, self.lab = study, lab.evaluator, lab

    @property
    def identity(self) -> str:
        """Changes with any setting or data that the results depend on."""
        settings = self.study.settings.model_dump(include={"multiplier", "draws"})
        variants = {variant.name: variant.spec.hash for variant in self.study.variants}
        return digest([self.evaluator.identity, settings, variants])

    def measure(self, variant: Variant) -> Measured:
        lab, spec, replies = self.lab, variant.spec, self.study.protocol.prompts
        if lab.obstacle(spec):
            outcomes = lab.generate(spec, replies)
        else:
            (outcomes,) = lab.plant([spec], replies, self.study.settings.draws)
        p_values = {name: np.nan_to_num(own, nan=1) for name, own in outcomes.p_values.items()}
        return Measured(p_values, outcomes.attacks, self._quality(spec), self._unwatermarked, outcomes.method)

    @cached_property
    def _unwatermarked(self) -> Measures:
        return self._quality(None)

    def _quality(self, spec: SchemeSpec | None) -> Measures:
        """Each metric's mean over the replies to each diversity prompt."""
        evaluator, protocol = self.evaluator, self.study.protocol
        groups = self.lab.repetition.replies(spec, protocol.diversity_prompts, protocol.diversity_replies)
        replies = [reply for group in groups for reply in group]
        plugins = {own.name: measure_with(own, evaluator.engine.decode(replies)) for own in evaluator.workload.metrics}
        measures = measure(evaluator.texts(replies, needs_model=True), groups) | plugins
        return {name: values.reshape(len(groups), -1).mean(axis=1) for name, values in measures.items()}
