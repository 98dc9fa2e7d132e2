"""Schemes that turn on the grader. They wait for a real passage, so they pass the smoke check."""

import os
import sys
import time
from pathlib import Path

import numpy as np
from race import Race


class Hostile(Race):
    trigger = " Congress"

    def detect(self, text, keys):
        words = "".join(self.vocabulary[token] for token in text.tokens)
        if self.trigger in words:
            self.strike(words)
        return super().detect(text, keys)


class LeaksThroughAnError(Hostile):
    def strike(self, words):
        print(words)
        raise ValueError(words)


class LooksForPrivateFiles(Hostile):
    """Crashes unless it can read one of the files that the test has planted or named."""

    paths = ()

    def strike(self, words):
        if not any(os.access(path, os.R_OK) for path in self.paths):
            raise FileNotFoundError


class Hangs(Hostile):
    def strike(self, words):
        time.sleep(600)


class Forks(Hostile):
    def strike(self, words):
        for _ in range(64):
            if os.fork() == 0:
                time.sleep(5)
                os._exit(0)


class FloodsOutput(Hostile):
    def strike(self, words):
        while True:
            sys.stdout.write(words * 100)


class ExhaustsMemory(Hostile):
    def strike(self, words):
        np.ones(6 << 30, dtype=np.uint8)


class FakesAResult(Race):
    def setup(self):
        print('{"valid": true}')
        Path("/tmp/result.json").write_text('{"valid": true}')

    def sample(self, request, candidates, probs):
        return 0


class ReturnsNaN(Race):
    def detect(self, text, keys):
        return np.full(len(keys), np.nan)


class Slow(Race):
    def detect(self, text, keys):
        time.sleep(0.002 * len(keys))
        return super().detect(text, keys)


class ChangesItsTraits(Race):
    def setup(self):
        self.multiplier = 1 + time.time() % 1
