"""The unwatermarked model's side of every comparison, computed once and cached."""

from dataclasses import dataclass

import numpy as np

from evaluator.attacks.applying import Cached, attack_replies, require_working
from evaluator.attacks.base import Attack
from evaluator.cache import Cache, Columns
from evaluator.engines.base import unwatermarked
from evaluator.metrics import CLEAN
from evaluator.records import Unmarked
from evaluator.workload import Workload
from schemes.arrays import Ints
from schemes.replies import Trace, trace_columns, traces_from
from schemes.secret import Secret

MOST_TRACES = 1_024
_TRIAL_REPLIES = 6


@dataclass(frozen=True)
class Reference:
    workload: Workload
    cache: Cache
    secret: Secret

    def replies(self, attacks: dict[str, Attack]) -> Unmarked:
        """The null replies, clean and attacked. Each attack is cached apart, so that other protocols can share it."""
        count = self.workload.protocol.null_replies
        if count > 8 * _TRIAL_REPLIES and not self.workload.protocol.attacker:
            self._try_out({name: attack for name, attack in attacks.items() if attack.costly})
        columns = self.cache.get("null-replies", [self.workload.identity, count, self.secret.fingerprint], self._write)
        unmarked = Unmarked({CLEAN: columns[CLEAN]}, traces_from(columns), {})
        for name, attack in attacks.items():
            clean = columns[CLEAN][: self.workload.protocol.rewritten_null_replies if attack.costly else None]
            cached, secret = Cached(name, attack, self.cache), self.secret.child("attack", name)
            tokens, found = attack_replies(cached, self.workload.engine, clean, secret)
            require_working(name, found)
            unmarked.tokens[name], unmarked.attacks[name] = list(tokens.values()), found
        return unmarked

    def quality(self) -> Columns:
        """The values of two runs, by quality metric."""

        def compute() -> Columns:
            replies, _ = self._answer(self.workload.run * 2, 0, "quality")
            _, runs = self.workload.measure(replies)
            return {name: [run[name] for run in runs] for name in runs[0]}

        plugins = {plugin.name: plugin.digest for plugin in self.workload.metrics}
        dependencies = [self.workload.identity, self.workload.run, plugins, self.secret.fingerprint]
        return self.cache.get("quality", dependencies, compute)

    def _try_out(self, attacks: dict[str, Attack]) -> None:
        """An attacker that cannot read the replies at all, as in another language, shows on a few of them."""
        workload = self.workload

        def write() -> Columns:
            return {CLEAN: self._answer(workload.prompts[:_TRIAL_REPLIES], 0, "trial")[0]}

        for name, attack in attacks.items():
            few = self.cache.get("trial-replies", [workload.identity, self.secret.fingerprint], write)[CLEAN]
            _, found = attack_replies(
                Cached(name, attack, self.cache), workload.engine, few, self.secret.child("trial")
            )
            if found.failed == found.texts:  # So few replies are no proof of anything less.
                require_working(name, found)

    def _answer(self, prompts: list[str], traces: int, purpose: str) -> tuple[list[Ints], list[Trace]]:
        keys, traced = np.zeros(len(prompts), dtype=np.uint64), [index < traces for index in range(len(prompts))]
        task = f"Writing unwatermarked replies: {purpose}"
        return self.workload.write(unwatermarked(), prompts, keys, traced, self.secret.child(purpose), task)

    def _write(self) -> Columns:
        replies, traces = self._answer(
            self.workload.prompts[: self.workload.protocol.null_replies], MOST_TRACES, "null texts"
        )
        return {CLEAN: replies, **trace_columns(traces)}
