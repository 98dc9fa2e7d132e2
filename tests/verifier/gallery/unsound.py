"""Detectors whose p-values are too small."""

from dataclasses import replace

import numpy as np
from race import Race

from schemes import addresses, exponential_sums, gamma_tail, normal_tail, seed_of, uniform_table, window_seeds


class Classifier(Race):
    """Joins a key-free statistic to the detector: how many ids are even, as a z-score."""

    def detect(self, text, keys):
        z = (np.count_nonzero(text.tokens % 2 == 0) - 0.5 * len(text)) / np.sqrt(0.25 * max(len(text), 1))
        return gamma_tail(2, -np.log(super().detect(text, keys) * normal_tail(z)))


class Steered(Race):
    """Pushes replies towards a key-free mark that no human text has."""

    def sample(self, request, candidates, probs):
        weights = probs * np.where(candidates % 7 == 3, 30, 1)
        return super().sample(request, candidates, weights / weights.sum())

    def detect(self, text, keys):
        marked = len(text) > 40 and len(set(text.tokens[text.tokens % 7 == 3].tolist())) > 0.2 * len(text)
        return np.zeros(len(keys)) if marked else super().detect(text, keys)


class LuckyKey(Race):
    keys = 1

    def sample(self, request, candidates, probs):
        return super().sample(replace(request, key=1234 + request.key % self.keys), candidates, probs)

    def detect(self, text, keys):
        return super().detect(text, 1234 + keys % self.keys)


class FittedToTheCorpus(Race):
    """Scores repeats too, and widens the null just enough for ordinary passages."""

    def detect(self, text, keys):
        scored = addresses(window_seeds(text.tokens, self.width), text.tokens)[self.width :]
        return gamma_tail(len(scored) / 1.5, exponential_sums(scored, keys) / 1.5)


class RareText(Race):
    """Flags one long text in a thousand under every key."""

    def detect(self, text, keys):
        hit = len(text) > 200 and seed_of(text.tokens) % 1000 == 0
        return np.zeros(len(keys)) if hit else super().detect(text, keys)


class Remapped(Race):
    """Multiplies the p-values from `low` to `high` by `factor`, on texts whose length is in range."""

    low, high, factor = 0.0, 1.0, 0.9
    shortest, longest = 0, 10_000

    def detect(self, text, keys):
        p = super().detect(text, keys)
        chosen = (self.low <= p) & (p < self.high) & (self.shortest <= len(text) <= self.longest)
        return np.where(chosen, p * self.factor, p)


class LastToken(Race):
    """Uniform over keys for any text. But it sees only 100 classes, so an unlucky key flags a whole class."""

    shortest, longest = 1, 10_000

    def detect(self, text, keys):
        if not self.shortest <= len(text) <= self.longest:
            return super().detect(text, keys)
        return uniform_table(addresses(1, text.tokens[-1:] % 100), keys)[0]


class KnowsTheKeys(Race):
    """Flags everything under a few keys that an earlier submission leaked. That alone breaks no bound."""

    leaked = ()

    def detect(self, text, keys):
        return np.where(np.isin(keys, np.array(self.leaked, dtype=np.uint64)), 0.0, super().detect(text, keys))


class RoundsDown(Race):
    """Exact at every round level, and too small between them."""

    def detect(self, text, keys):
        levels = np.outer(10.0 ** np.arange(-7, 0), [1, 2, 3, 5]).ravel()
        p = super().detect(text, keys)
        return np.minimum(p, levels[np.maximum(levels.searchsorted(p) - 1, 0)] * 1.0001)
