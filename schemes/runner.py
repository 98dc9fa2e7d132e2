"""The batched face of a scheme. Authors write a `Scheme`; everything else calls a `Runner`."""

import operator
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import numpy as np

from schemes.arrays import Floats, Ints, Keys
from schemes.contract import Explanation, Request, Scheme, Text
from schemes.errors import SchemeFailure
from schemes.prf import concealer, concealing
from schemes.sampling import NOT_ASKED, Offer

_NOT_AN_INDEX = "The scheme's sample returned a number that is not an index into the candidates."


class Runner(ABC):
    """Any method may raise `SchemeFailure`. What it returns has passed `checked_choices` or `checked_p_values`."""

    needs_model: bool
    multiplier: float
    has_strict_test: bool = False
    secret: bytes = b""  # The hashing secret that all its keys work under. See `schemes.keys`.

    @abstractmethod
    def start(self, ids: Ints, keys: Keys, seeds: Keys, prefix: Sequence[int] = ()) -> None:
        """Open a reply for each id, all beginning with the tokens of `prefix`. A seed fixes `request.rng`."""

    @abstractmethod
    def step(self, ids: Ints, offer: Offer) -> Ints:
        """Add one token to each reply. Return the index of each choice, or `NOT_ASKED` where the token was forced."""

    @abstractmethod
    def finish(self, ids: Ints) -> None:
        """Forget these replies."""

    @abstractmethod
    def detect(self, texts: Sequence[Text], keys: Sequence[Keys]) -> list[Floats]:
        """The p-values of each text under its own keys."""

    @abstractmethod
    def detect_strictly(self, texts: Sequence[Text], keys: Sequence[Keys]) -> list[Floats]:
        """The same from the scheme's second test. They are not valid on their own: see `schemes.views.Strict`."""

    @abstractmethod
    def explain(self, text: Text, key: int) -> Explanation: ...

    def close(self) -> None:  # noqa: B027
        """Release the process behind this runner, if there is one."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


OpenRunner = Callable[[], Runner]  # Each call loads the scheme afresh, with no memory of other runners.


class LocalRunner(Runner):
    """Runs a scheme in this process. The scheme gets copies, so it may write to its arguments."""

    def __init__(self, scheme: Scheme, secret: bytes = b"") -> None:
        self.scheme, self.secret, self._conceal = scheme, secret, concealer(secret)
        self.needs_model, self.has_strict_test = bool(scheme.needs_model), bool(scheme.has_strict_test)
        self.multiplier = float(scheme.multiplier)
        self._requests: dict[int, Request] = {}

    def start(self, ids: Ints, keys: Keys, seeds: Keys, prefix: Sequence[int] = ()) -> None:
        tokens = [int(token) for token in prefix]
        for reply, key, seed in zip(ids.tolist(), keys.tolist(), seeds.tolist(), strict=True):
            self._requests[reply] = Request(key, np.random.default_rng(seed), tokens.copy())

    def step(self, ids: Ints, offer: Offer) -> Ints:
        rows = zip(ids.tolist(), offer.candidates.copy(), offer.probs.copy(), offer.forced.tolist(), strict=True)
        sample, choices = self.scheme.sample, np.empty(len(ids), dtype=np.int64)
        with concealing(self._conceal), blaming_the_scheme("in sample"):
            for row, (reply, candidates, probs, token) in enumerate(rows):
                request, choice = self._requests[reply], NOT_ASKED
                if token == NOT_ASKED:
                    size = np.count_nonzero(probs)
                    choice = operator.index(sample(request, candidates[:size], probs[:size]))
                    if not 0 <= choice < size:
                        raise SchemeFailure(_NOT_AN_INDEX)
                    token = offer.candidates.item(row, choice)
                request.tokens.append(token)
                choices[row] = choice
        return choices

    def finish(self, ids: Ints) -> None:
        for reply in ids.tolist():
            del self._requests[reply]

    def detect(self, texts: Sequence[Text], keys: Sequence[Keys]) -> list[Floats]:
        return self._test("detect", texts, keys)

    def detect_strictly(self, texts: Sequence[Text], keys: Sequence[Keys]) -> list[Floats]:
        return self._test("detect_strictly", texts, keys)

    def explain(self, text: Text, key: int) -> Explanation:
        with concealing(self._conceal), blaming_the_scheme("in explain"):
            explanation = self.scheme.explain(text.copy(), key)
            checked_p_values(np.array([explanation.p_value], dtype=np.float64), 1)
        return explanation

    def _test(self, method: str, texts: Sequence[Text], keys: Sequence[Keys]) -> list[Floats]:
        with concealing(self._conceal), blaming_the_scheme(f"in {method}"):
            test = getattr(self.scheme, method)
            return [
                checked_p_values(np.array(test(text.copy(), own.copy()), dtype=np.float64), len(own))
                for text, own in zip(texts, keys, strict=True)
            ]


@contextmanager
def blaming_the_scheme(when: str, unless: type[Exception] = SchemeFailure) -> Iterator[None]:
    """Turn whatever a scheme's code raises into a `SchemeFailure`, with the traceback as its detail."""
    try:
        yield
    except unless:
        raise
    except (Exception, SystemExit) as error:
        raise SchemeFailure(f"The scheme raised an error {when}.", traceback.format_exc()) from error


def checked_choices(choices: Ints, offer: Offer) -> Ints:
    """Fail the scheme unless it picked one of the offered candidates for each reply that it was asked about."""
    asked = offer.forced == NOT_ASKED
    if choices.shape != asked.shape or choices.dtype != np.int64:
        raise SchemeFailure("The scheme's sample did not return one whole number for each reply.")
    if np.any(asked & ((choices < 0) | (choices >= np.count_nonzero(offer.probs, axis=1)))):
        raise SchemeFailure(_NOT_AN_INDEX)
    return np.where(asked, choices, NOT_ASKED)


def checked_p_values(p_values: Floats, count: int) -> Floats:
    """Fail the scheme unless it gave `count` p-values, each from 0 to 1."""
    if p_values.shape != (count,) or p_values.dtype != np.float64:
        raise SchemeFailure("The scheme's detect did not return one p-value for each key.")
    if count and not (p_values.min() >= 0 and p_values.max() <= 1):  # NaN fails both comparisons.
        raise SchemeFailure("The scheme's detect returned a p-value that is NaN or outside [0, 1].")
    return p_values
