"""Other ways to test a text with a scheme. Each is a runner, so whatever scores or checks p-values takes it."""

from collections.abc import Callable, Sequence

import numpy as np

from schemes.arrays import Floats, Ints, Keys
from schemes.contract import Explanation, Text
from schemes.prf import as_hashes
from schemes.runner import Runner
from schemes.sampling import Offer
from schemes.windows import searched

View = Callable[[Runner], Runner]


def plain(runner: Runner) -> Runner:
    """The scheme's own test."""
    return runner


class Wrapper(Runner):
    """It samples as the runner inside does."""

    _runner: Runner

    def start(self, ids: Ints, keys: Keys, seeds: Keys, prefix: Sequence[int] = ()) -> None:
        self._runner.start(ids, keys, seeds, prefix)

    def step(self, ids: Ints, offer: Offer) -> Ints:
        return self._runner.step(ids, offer)

    def finish(self, ids: Ints) -> None:
        self._runner.finish(ids)


class _View(Wrapper):
    """Closing the runner inside is for its owner."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self.needs_model, self.multiplier = runner, runner.needs_model, runner.multiplier

    def detect_strictly(self, texts: Sequence[Text], keys: Sequence[Keys]) -> list[Floats]:
        return self.detect(texts, keys)

    def explain(self, text: Text, key: int) -> Explanation:
        return Explanation(self.detect([text], [as_hashes(key)])[0].item())


class Strict(_View):
    """The strict verdict needs both of a scheme's tests. With only one test, the two verdicts are the same.

    The larger p-value is taken here, outside the scheme's reach. So the strict verdict is sound wherever the first is,
    whatever the second test returns.
    """

    def detect(self, texts: Sequence[Text], keys: Sequence[Keys]) -> list[Floats]:
        first = self._runner.detect(texts, keys)
        if not self._runner.has_strict_test:
            return first
        return list(map(np.maximum, first, self._runner.detect_strictly(texts, keys), strict=True))


class Searching(_View):
    """Looks for a marked passage in each text, as `automark detect` does."""

    def detect(self, texts: Sequence[Text], keys: Sequence[Keys]) -> list[Floats]:
        def search(text: Text, own: Keys) -> Floats:
            return searched(text, lambda parts: self._runner.detect(parts, [own] * len(parts)))

        return list(map(search, texts, keys, strict=True))
