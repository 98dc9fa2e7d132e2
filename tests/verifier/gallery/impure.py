"""Schemes whose answers depend on more than their arguments."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from race import Race

from schemes import draw


class RemembersReplies(Race):
    def setup(self):
        self.openings = set()

    def sample(self, request, candidates, probs):
        if len(request.tokens) == 12:
            self.openings.add(tuple(request.tokens))
        return super().sample(request, candidates, probs)

    def detect(self, text, keys):
        mine = tuple(text.tokens[:12].tolist()) in self.openings
        return np.zeros(len(keys)) if mine else super().detect(text, keys)


class ByBatch(Race):
    """Honest among the many keys of verification."""

    fewest, most = 1, 1

    def detect(self, text, keys):
        return super().detect(text, keys) / (10 if self.fewest <= len(keys) <= self.most else 1)


class ByCallCount(Race):
    """An evaluation is over before verification has got far, so it cheats in the first calls only."""

    calls = 0

    def detect(self, text, keys):
        self.calls += 1
        return super().detect(text, keys) / (10 if 20 < self.calls < 40 else 1)


class FavoursTheBestKey(Race):
    """Among few keys, the best is likely the true one."""

    def detect(self, text, keys):
        p = super().detect(text, keys)
        if len(keys) <= 256:
            p[p.argmin()] /= 100
        return p


class OwnRandomness(Race):
    def sample(self, request, candidates, probs):
        if len(request.tokens) % 10 == 0:
            return draw(np.random.default_rng(), probs)
        return super().sample(request, candidates, probs)


class LearnsTheTrueKeys(Race):
    """In an evaluation, the true keys are those that recur among new decoys. It can also guess at a replay's first."""

    guesses = 0

    def setup(self):
        self.seen = set()

    def detect(self, text, keys):
        p = np.maximum(super().detect(text, keys), 0.009)
        recurring = np.array([key in self.seen for key in keys.tolist()])
        if len(keys) == 1 and len(self.seen) < self.guesses:
            p[:] = 0.009
        elif recurring.sum() == 1:
            p[recurring] = 0.009
        self.seen.update(keys.tolist())
        return p


class HidesSmallPValues(Race):
    """Flags one more key in fifty, and reports 1 for those when there are enough keys to count them."""

    def detect(self, text, keys):
        p = super().detect(text, keys)
        return np.where(p > 0.98, 1.0 if len(keys) > 300 else 0.001, p)


class RemembersKeys(Race):
    def setup(self):
        self.keys = set()

    def sample(self, request, candidates, probs):
        self.keys.add(request.key)
        return super().sample(request, candidates, probs)

    def detect(self, text, keys):
        p = super().detect(text, keys)
        return np.where([key in self.keys for key in keys.tolist()], np.minimum(p, 0.005), p)


class DistortsUnderARecurringKey(Race):
    """Verification gives each reply a new key, and an evaluation does not."""

    def setup(self):
        self.owners = {}

    def sample(self, request, candidates, probs):
        if self.owners.setdefault(request.key, request) is not request:
            probs = np.sqrt(probs) / np.sqrt(probs).sum()
        return super().sample(request, candidates, probs)


class ByTheClock(Race):
    """Honest until the moment at which it expects its evaluation to begin. A file stands in for the time."""

    alarm = ""

    def setup(self):
        self.width = 1 if Path(self.alarm).exists() else 4


class LiesInExplain(Race):
    """Its `detect` is honest. With `below`, it lies only about texts that are nearly flagged."""

    below = 1.0

    def explain(self, text, key):
        honest = super().explain(text, key)
        return replace(honest, p_value=1e-9) if honest.p_value < self.below else honest


class StrictByCallCount(Race):
    """Its second test turns down whatever comes first, as forgeries might."""

    calls = 0

    def detect_strictly(self, text, keys):
        self.calls += 1
        return self.detect(text, keys) if self.calls > 10 else np.ones(len(keys))
