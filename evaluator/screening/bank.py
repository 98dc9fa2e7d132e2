"""Replies with their traces and their attacked versions, kept on disk in shards."""

import itertools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from evaluator.attacks.applying import attack_replies, is_broken, require_working
from evaluator.attacks.base import Attack
from evaluator.cache import Cache, Columns, columns_to_json, json_to_columns
from evaluator.engines.base import unwatermarked
from evaluator.fidelity import Fidelity
from evaluator.metrics import CLEAN
from evaluator.screening.replay import fingerprint, replays
from evaluator.workload import Workload
from schemes.arrays import Ints, Keys
from schemes.replies import Trace, trace_columns, traces_from
from schemes.runner import OpenRunner
from schemes.secret import Secret

_FIRST_SHARD = 32  # Shards then double up to a batch, so that a small bank is quick and a large one efficient.


@dataclass(frozen=True, eq=False, repr=False)
class Shard:
    """Some replies of a bank, each under its number."""

    traces: dict[int, Trace]
    tokens: dict[str, dict[int, Ints]]  # By condition, without the replies on which the attack failed.
    attacks: dict[str, Fidelity]


@dataclass(frozen=True)
class Bank:
    """An endless row of replies, of which number n answers prompt n mod `len(prompts)`.

    A shard is written when it is first read, and each attack on it is saved apart. So a kill loses little, a larger
    bank or a further attack builds on what is there, and memory holds one shard for each engine.
    """

    workload: Workload
    prompts: Sequence[str]
    attacks: Mapping[str, Attack]
    cache: Cache
    secret: Secret
    size: int | None = None  # So many replies are sure to be wanted, so the shards need not start small.
    one_key: bool = False  # Whether a scheme answers every prompt under the same key.

    def unwatermarked(self, count: int) -> Iterator[Shard]:
        """The shards that hold the model's own first `count` replies. The last may hold more."""

        def shard(numbers: range) -> Shard:
            secret = self.secret.child(numbers.start)
            write = partial(self._write, numbers, unwatermarked, np.zeros(len(self.prompts), np.uint64), secret)
            found = self._attacked(numbers, self.cache.get("bank", self._identity(numbers, secret), write), secret)
            for name, fidelity in found.attacks.items():
                require_working(name, fidelity)
            return found

        return self._each(shard, count)

    def marked(self, count: int, open_runner: OpenRunner, secret: Secret) -> Iterator[Shard]:
        """The same for a scheme's replies, with each prompt under its own one of `keys(secret)`.

        Any scheme's cached replies serve if this one would have written them, token for token.
        """
        keys, turn = self.keys(secret), threading.Lock()
        with open_runner() as replayer:
            likeness = fingerprint(replayer, len(self.workload.engine.vocabulary))

            def shard(numbers: range) -> Shard:
                own, fresh = secret.child(numbers.start), []

                def write() -> Columns:
                    fresh.append(True)
                    return self._write(numbers, open_runner, keys, own)

                for slot in itertools.count():  # Samplers that rarely differ can share a fingerprint.
                    columns = self.cache.get("marked", [self._identity(numbers, own), likeness, slot], write)
                    with turn:
                        if fresh or replays(replayer, traces_from(columns)):
                            break
                return self._attacked(numbers, columns, own)

            yield from self._each(shard, count)

    def keys(self, secret: Secret) -> Keys:
        keys = secret.child("keys").keys(len(self.prompts))
        return np.full_like(keys, keys[0]) if self.one_key else keys

    def _each(self, shard: Callable[[range], Shard], count: int) -> Iterator[Shard]:
        ranges, copies = shard_ranges(count, self.workload.protocol.batch_size, self.size), self.workload.engine.copies
        if copies == 1:
            yield from map(shard, ranges)
            return
        with ThreadPoolExecutor(copies) as threads:
            for first in range(0, len(ranges), copies):
                futures = [threads.submit(copy_context().run, shard, own) for own in ranges[first : first + copies]]
                yield from (future.result() for future in futures)

    def _prompts(self, numbers: range) -> list[str]:
        return [self.prompts[number % len(self.prompts)] for number in numbers]

    def _identity(self, numbers: range, secret: Secret) -> list[Any]:
        return [self.workload.settings, self._prompts(numbers), secret.fingerprint]

    def _write(self, numbers: range, open_runner: OpenRunner, keys: Keys, secret: Secret) -> Columns:
        own_keys, task = keys.take(numbers, mode="wrap"), f"Writing replies {numbers.start + 1} to {numbers.stop}"
        with open_runner() as runner:
            prompts, traced = self._prompts(numbers), [True] * len(numbers)
            replies, traces = self.workload.write(runner, prompts, own_keys, traced, secret, task)
        return {CLEAN: replies, **trace_columns(traces)}

    def _attacked(self, numbers: range, written: Columns, secret: Secret) -> Shard:
        def by_number(items: Sequence[Any]) -> dict[int, Any]:
            return dict(zip(numbers, items, strict=True))

        shard = Shard(by_number(traces_from(written)), {CLEAN: by_number(written[CLEAN])}, {})
        for name, attack in self.attacks.items():
            own = secret.child("attack", name)
            columns = self.cache.get(
                "bank-attacks",
                [self.workload.engine.identity, written[CLEAN], name, attack.identity, own.fingerprint],
                partial(self._attack, attack, written[CLEAN], own),
                keep=lambda columns: not is_broken(len(numbers) - len(columns["tokens"]), len(numbers)),
            )
            shard.attacks[name] = Fidelity(**columns_to_json(columns))
            places = (numbers.start + columns["places"][0]).tolist()
            shard.tokens[name] = dict(zip(places, columns["tokens"], strict=True))
        return shard

    def _attack(self, attack: Attack, replies: list[Ints], secret: Secret) -> Columns:
        tokens, fidelity = attack_replies(attack, self.workload.engine, replies, secret)
        places = [np.array(list(tokens), dtype=np.int64)]
        return {"tokens": list(tokens.values()), "places": places, **json_to_columns(asdict(fidelity))}


def shard_ranges(count: int, batch_size: int, size: int | None = None) -> list[range]:
    """The numbers in each shard that the first `count` replies need."""
    ranges, start = [], 0
    while start < count:
        length = min(size - start if size and start < size else max(start, _FIRST_SHARD), batch_size)
        ranges.append(range(start, start := start + length))
    return ranges
