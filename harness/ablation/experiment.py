"""Puts one study's variants through the evaluator's steps. What takes a model is cached, so a stop loses little."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evaluator.attacks.applying import Cached, attack_replies
from evaluator.attacks.base import Attack, Attacked
from evaluator.cache import Columns, digest
from evaluator.detection import marked_p_values, marked_texts, score
from evaluator.measurements import Fidelity
from evaluator.metrics import CLEAN
from evaluator.pipeline import Evaluator
from evaluator.quality import Measures
from harness.ablation.config import Study, Variant
from harness.ablation.identity import Identities
from harness.ablation.samplers import Switchboard
from harness.ablation.statistics import Measured
from schemes.arrays import Ints
from schemes.contract import Scheme
from schemes.loading import instantiate
from schemes.progress import silent
from schemes.replies import Unwatermarked
from schemes.runner import LocalRunner
from schemes.secret import Secret

_UNWATERMARKED = "unwatermarked"


@dataclass(frozen=True, eq=False)
class Written:
    """One sampler's work, which every variant that differs only in its detector shares."""

    tokens: dict[str, dict[int, Ints]]  # By condition, then by prompt number × draws + draw.
    quality: Measures
    attacks: dict[str, Fidelity]


class Experiment:
    """Measures the variants of one study.

    It differs from an evaluation in two ways. Each prompt has its own key, so that intervals over prompts cover the
    luck of the key. And all variants get the same luck, so that their differences have little noise.
    """

    def __init__(self, study: Study, evaluator: Evaluator, secret: Secret, identities: Identities) -> None:
        evaluator.check()
        self.study, self.evaluator, self._secret = study, evaluator, secret
        self._keys = secret.child("keys").keys(study.protocol.prompts + study.protocol.diversity_prompts)
        self._identities = {variant.name: identities.of(variant.spec) for variant in study.variants}
        self._draws = {name: 1 if attack.costly else study.settings.draws for name, attack in evaluator.attacks.items()}

    @property
    def identity(self) -> str:
        """Changes with anything that the results depend on."""
        settings = self.study.settings.model_dump(include={"multiplier", "draws"})
        return digest([self._replies_identity, self.evaluator.identity, settings, self._identities])

    def measure(self, wanted: Sequence[Variant]) -> Iterator[tuple[Variant, Measured]]:
        """Measure some variants, in the order given. Only the groups of samplers that they need are written."""
        written: dict[str, Written] = {}
        for variant in wanted:
            sampler, _ = self._identities[variant.name]
            for needed in (_UNWATERMARKED, sampler):
                if needed not in written:
                    written |= self._write(next(group for group in self._groups if needed in group))
            yield variant, self._score(variant, written[sampler], written[_UNWATERMARKED])

    @property
    def _replies_identity(self) -> list[Any]:
        workload = self.evaluator.workload
        metrics = {plugin.name: plugin.digest for plugin in workload.metrics}
        return [workload.identity, workload.run, metrics, self._secret.fingerprint]

    @cached_property
    def _groups(self) -> list[dict[str, Variant | None]]:
        """As many samplers as fill a batch. A resumed run has the same groups, and so writes the same replies."""
        samplers: dict[str, Variant | None] = {_UNWATERMARKED: None}
        for variant in self.study.variants:
            samplers.setdefault(self._identities[variant.name][0], variant)
        size, items = max(self.study.protocol.batch_size // len(self.evaluator.workload.run), 1), list(samplers.items())
        return [dict(items[start : start + size]) for start in range(0, len(items), size)]

    def _write(self, group: dict[str, Variant | None]) -> dict[str, Written]:
        evaluator, count, written = self.evaluator, self.study.protocol.prompts, {}
        columns = evaluator.cache.get("ablation", [self._replies_identity, list(group)], lambda: self._generate(group))
        for place, sampler in enumerate(group):
            replies = columns[CLEAN][place * count : (place + 1) * count]
            quality = {name: rows[place] for name, rows in columns.items() if name != CLEAN}
            own = written[sampler] = Written({CLEAN: dict(enumerate(replies))}, quality, {})
            for name, attack in evaluator.attacks.items() if sampler != _UNWATERMARKED else ():
                own.tokens[name], own.attacks[name] = attack_replies(
                    Cached(name, attack, evaluator.cache) if attack.costly else _SameLuck(attack),
                    evaluator.engine,
                    [reply for reply in replies for _ in range(self._draws[name])],
                    self._secret.child(name),
                )
        return written

    def _generate(self, group: dict[str, Variant | None]) -> Columns:
        workload, run = self.evaluator.workload, self.evaluator.workload.run
        samplers = [self._load(variant) if variant else Unwatermarked() for variant in group.values()]
        key_of = dict(zip(dict.fromkeys(run), self._keys, strict=True))
        keys = np.array([key_of[prompt] for prompt in run])
        runner = LocalRunner(Switchboard(samplers, keys, self._secret.child("seeds").keys(len(run))))
        numbers = np.arange(len(group) * len(run), dtype=np.uint64)
        untraced, secret = [False] * len(numbers), self._secret.child("generation")
        replies, _ = workload.write(runner, run * len(group), numbers, untraced, secret, "Writing replies")
        read, measures = workload.measure(replies)
        return {
            CLEAN: [text.tokens for text in read],
            **{name: [own[name] for own in measures] for name in measures[0]},
        }

    def _score(self, variant: Variant, written: Written, unwatermarked: Written) -> Measured:
        runner, p_values = LocalRunner(self._load(variant)), {}
        for condition, tokens in written.tokens.items():
            texts, draws = (
                self.evaluator.texts(list(tokens.values()), runner.needs_model),
                self._draws.get(condition, 1),
            )
            scored = score(runner, condition, marked_texts(tokens, texts, draws), self._keys, 0, self._secret, silent)
            p_values[condition] = np.nan_to_num(marked_p_values(scored, self.study.protocol.prompts, draws), nan=1)
        return Measured(p_values, written.attacks, written.quality, unwatermarked.quality)

    def _load(self, variant: Variant) -> Scheme:
        return instantiate(variant.spec, self.evaluator.engine.vocabulary)


@dataclass(frozen=True)
class _SameLuck(Attack):
    """Another attack, whose draws on a text depend on its place, and not on the texts before it."""

    attack: Attack

    @property
    def identity(self) -> list[Any]:
        return self.attack.identity

    def __call__(self, texts: Sequence[str], secret: Secret) -> Attacked:
        return Attacked([self.attack([text], secret.child(place)).texts[0] for place, text in enumerate(texts)])
