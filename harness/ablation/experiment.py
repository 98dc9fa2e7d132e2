"""Writes, attacks and scores one study's replies. Whatever takes a model is cached, so an interruption loses little."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from evaluator.attacks import build_attack
from evaluator.attacks.base import Attack, Attacked, fidelity
from evaluator.attacks.rewriting import Rewriting
from evaluator.cache import Cache, Columns, digest
from evaluator.engines.pool import EnginePool
from evaluator.metrics import CLEAN
from evaluator.plugins import name_of
from evaluator.signals import with_signals
from evaluator.workload import Workload
from harness.ablation.config import Study, Variant
from harness.ablation.samplers import Switchboard, identities
from schemes.arrays import Ints
from schemes.contract import Scheme, Text
from schemes.loading import instantiate
from schemes.progress import Progress
from schemes.replies import Unwatermarked
from schemes.runner import LocalRunner
from schemes.secret import Secret

Measured = dict[str, Any]  # Plain data: `p_values` and `attacks` by condition, `quality` and `unwatermarked` by metric.

_UNWATERMARKED = "unwatermarked"


@dataclass(frozen=True, eq=False)
class Written:
    """One sampler's work."""

    texts: dict[str, list[Ints]]  # By condition, prompt after prompt with all its draws. Empty where an attack failed.
    quality: dict[str, list[float]]
    attacks: dict[str, Any]  # How much each attack changed.


class Experiment:
    """Each prompt has its own key, so that intervals over prompts cover the luck of the key as well."""

    def __init__(
        self, study: Study, prompts: Sequence[str], secret: Secret, cache: Path, progress: Progress, gpus: Sequence[int]
    ) -> None:
        protocol = study.protocol
        self._study, self._secret, self._cache = study, secret, Cache(cache)
        engines = EnginePool(protocol, gpus, progress)
        engines.check()
        self._engine = engines.generator
        self._workload = Workload(protocol, self._engine, prompts, secret.child("prompts"))
        self._attacks = {
            name_of(entry): build_attack(entry, protocol, engines.attacker, None, self._cache)
            for entry in protocol.attacks
        }
        self._keys = secret.child("keys").keys(protocol.prompts + protocol.diversity_prompts)
        self._identities = {variant.name: identities(variant.spec) for variant in study.variants}

    @property
    def identity(self) -> str:
        attacks = [attack.identity for attack in self._attacks.values()]
        settings = self._study.settings.model_dump(include={"multiplier", "draws"}), self._study.protocol.alpha
        return digest([self._replies_identity, attacks, settings, self._identities])

    def measure(self, wanted: Sequence[Variant]) -> Iterator[tuple[Variant, Measured]]:
        """In the order given. Only the groups of samplers that these variants need are written."""
        written: dict[str, Written] = {}
        for variant in wanted:
            sampler, _ = self._identities[variant.name]
            for needed in (_UNWATERMARKED, sampler):
                if needed not in written:
                    written |= self._write(next(group for group in self._groups if needed in group))
            yield variant, self._score(variant, written[sampler]) | {"unwatermarked": written[_UNWATERMARKED].quality}

    @property
    def _replies_identity(self) -> list[Any]:
        metrics = {plugin.name: plugin.digest for plugin in self._workload.metrics}
        return [self._workload.identity, self._workload.run, metrics, self._secret.fingerprint]

    @cached_property
    def _groups(self) -> list[dict[str, Variant | None]]:
        """As many samplers as fill a batch. A resumed run has the same groups, and so writes the same replies."""
        samplers: dict[str, Variant | None] = {_UNWATERMARKED: None}
        for variant in self._study.variants:
            samplers.setdefault(self._identities[variant.name][0], variant)
        size, items = max(self._study.protocol.batch_size // len(self._workload.run), 1), list(samplers.items())
        return [dict(items[start : start + size]) for start in range(0, len(items), size)]

    def _write(self, group: dict[str, Variant | None]) -> dict[str, Written]:
        columns = self._cache.get("ablation", [self._replies_identity, list(group)], lambda: self._generate(group))
        count = self._study.protocol.prompts
        written = {}
        for place, sampler in enumerate(group):
            quality = {name: rows[place].tolist() for name, rows in columns.items() if name != CLEAN}
            written[sampler] = Written({CLEAN: columns[CLEAN][place * count : (place + 1) * count]}, quality, {})
        marked = [own for sampler, own in written.items() if sampler != _UNWATERMARKED]
        texts = [self._engine.decode(own.texts[CLEAN]) for own in marked]
        for name, attack in self._attacks.items():
            edit = self._rewrite if isinstance(attack, Rewriting) else self._edit
            for own, before, after in zip(marked, texts, edit(name, attack, texts), strict=True):
                own.texts[name] = self._engine.encode([text or "" for text in after])
                repeated = [text for text in before for _ in range(len(after) // len(before))]
                own.attacks[name] = vars(fidelity(repeated, Attacked(after)))
        return written

    def _generate(self, group: dict[str, Variant | None]) -> Columns:
        run = self._workload.run
        samplers = [self._load(variant) if variant else Unwatermarked() for variant in group.values()]
        key_of = dict(zip(dict.fromkeys(run), self._keys, strict=True))
        keys = np.array([key_of[prompt] for prompt in run])
        runner = LocalRunner(Switchboard(samplers, keys, self._secret.child("seeds").keys(len(run))))
        numbers = np.arange(len(group) * len(run), dtype=np.uint64)
        untraced, secret = [False] * len(numbers), self._secret.child("generation")
        replies, _ = self._workload.write(runner, run * len(group), numbers, untraced, secret, "Writing replies")
        read, measures = self._workload.measure(replies)
        return {
            CLEAN: [text.tokens for text in read],
            **{name: [own[name] for own in measures] for name in measures[0]},
        }

    def _edit(self, name: str, attack: Attack, by_sampler: list[list[str]]) -> list[list[str | None]]:
        """A cheap attack is drawn several times, and with the same luck for every sampler."""
        draws = range(self._study.settings.draws)
        return [
            [attack([text], self._secret.child(name, n, draw)).texts[0] for n, text in enumerate(own) for draw in draws]
            for own in by_sampler
        ]

    def _rewrite(self, name: str, attack: Attack, by_sampler: list[list[str]]) -> list[list[str | None]]:
        """A model rewrites each distinct reply once."""
        distinct, secret = sorted({text for own in by_sampler for text in own}), self._secret.child(name)

        def compute() -> Columns:
            return {name: [np.frombuffer((text or "").encode(), np.uint8) for text in attack(distinct, secret).texts]}

        rows = self._cache.get("ablation", [name, attack.identity, distinct, secret.fingerprint], compute)[name]
        rewritten = {text: row.tobytes().decode() or None for text, row in zip(distinct, rows, strict=True)}
        return [[rewritten[text] for text in own] for own in by_sampler]

    def _score(self, variant: Variant, written: Written) -> Measured:
        """A text that an attack failed on is empty, so it gets p = 1 and counts as missed."""
        runner, count = LocalRunner(self._load(variant)), self._study.protocol.prompts
        p_values = {}
        for condition, tokens in written.texts.items():
            texts = with_signals(self._engine, self._cache, tokens) if runner.needs_model else list(map(Text, tokens))
            keys = self._keys[:count].repeat(len(texts) // count)[:, None]
            p_values[condition] = np.reshape(runner.detect(texts, list(keys)), (count, -1)).tolist()
        return {"p_values": p_values, "attacks": written.attacks, "quality": written.quality}

    def _load(self, variant: Variant) -> Scheme:
        return instantiate(variant.spec, self._engine.vocabulary)
