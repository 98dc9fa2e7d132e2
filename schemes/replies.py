"""Drives a batch of replies through a runner, and records what the scheme saw and chose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from schemes.arrays import Floats, Ints, Keys
from schemes.contract import Request, Scheme, Text
from schemes.runner import Runner
from schemes.sampling import Offer, draw


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """All that decided one reply: enough to test it for distortion, or to replay it."""

    key: int
    seed: int
    candidates: Ints  # (steps, width)
    probs: Floats  # (steps, width)
    choices: Ints  # (steps,) NOT_ASKED where the token was forced
    tokens: Ints  # (steps,) with the end-of-text token, if one came


_TABLES = ("candidates", "probs", "choices", "tokens")


def trace_columns(traces: Sequence[Trace]) -> dict[str, list[Any]]:
    """Traces as lists of arrays, to be stored."""
    tables = {name: [getattr(trace, name) for trace in traces] for name in _TABLES}
    return {"starts": [np.array([(trace.key, trace.seed) for trace in traces], dtype=np.uint64)], **tables}


def traces_from(columns: Mapping[str, list[Any]]) -> list[Trace]:
    rows = zip(columns["starts"][0].tolist(), *(columns[name] for name in _TABLES), strict=True)
    return [Trace(*start, *tables) for start, *tables in rows]


class Replies:
    """A reply for each key. Replies are named by their row, and all offers must have the same width."""

    def __init__(self, runner: Runner, keys: Keys, seeds: Keys) -> None:
        self._runner, self._keys, self._seeds = runner, keys, seeds
        self._steps: list[tuple[Ints, Offer, Ints, Ints]] = []
        runner.start(np.arange(len(keys)), keys, seeds)

    def step(self, rows: Ints, offer: Offer) -> Ints:
        """Return the next token of each of these replies. A reply ends by being left out from then on."""
        choices = self._runner.step(rows, offer)
        tokens = offer.tokens(choices)
        self._steps.append((rows, offer, choices, tokens))
        return tokens

    def finish(self) -> list[Trace]:
        """End all the replies, and return their traces in row order."""
        self._runner.finish(np.arange(len(self._keys)))
        rows, offers, choices, tokens = zip(*self._steps, strict=True)
        owners = np.concatenate(rows)
        order = np.argsort(owners, kind="stable")
        ends = np.bincount(owners, minlength=len(self._keys)).cumsum()[:-1]
        columns = ([offer.candidates for offer in offers], [offer.probs for offer in offers], choices, tokens)
        by_reply = (np.split(np.concatenate(column)[order], ends) for column in columns)
        return [Trace(*fields) for fields in zip(self._keys.tolist(), self._seeds.tolist(), *by_reply, strict=True)]


class Unwatermarked(Scheme):
    """The model's own sampling, so that reference replies take the same path as marked ones."""

    def sample(self, request: Request, candidates: Ints, probs: Floats) -> int:
        return draw(request.rng, probs)

    def detect(self, text: Text, keys: Keys) -> Floats:
        return np.ones(len(keys))
