"""Keeps a runner's replies in step with an engine that is not ours.

An engine may throw a sampled token away, as vLLM does during a chunked prefill, or emit another in its place. A
scheme's state cannot be wound back. But it is pure, so the reply starts again and the steps that stand are replayed.
"""

import itertools
import operator
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from schemes.arrays import Floats, Ints
from schemes.errors import BadInput, SchemeFailure
from schemes.replies import Trace
from schemes.runner import Runner
from schemes.sampling import NOT_ASKED, Offer

_ids = itertools.count()  # For the whole process, since markers may share a runner.


class _Step(NamedTuple):
    candidates: Ints
    probs: Floats
    choice: int


@dataclass(eq=False, repr=False)
class Reply:
    key: int
    seed: int
    tokens: list[int] = field(default_factory=list)
    steps: list[_Step] = field(default_factory=list)  # One for each token.
    id: int | None = None  # Its name in the runner, while it is open there.

    def trace(self, length: int, width: int) -> Trace:
        """The first steps, each padded to `width` candidates."""
        steps = self.steps[:length]
        candidates, probs = np.zeros((len(steps), width), dtype=np.int64), np.zeros((len(steps), width))
        for row, step in enumerate(steps):
            candidates[row, : len(step.probs)], probs[row, : len(step.probs)] = step.candidates, step.probs
        choices = np.array([step.choice for step in steps], dtype=np.int64)
        return Trace(self.key, self.seed, candidates, probs, choices, np.array(self.tokens[:length], dtype=np.int64))


class Marker:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._lock = threading.Lock()
        self._ended: deque[int] = deque()

    def step(self, replies: Sequence[Reply], histories: Sequence[list[int]], offer: Offer) -> Ints:
        """Choose the token that follows each history: the reply so far, as the engine has it."""
        with self._lock:
            for reply, history in zip(replies, histories, strict=True):
                # An engine changes only the end of a history, and comparing the whole would make a reply quadratic.
                if len(history) != len(reply.tokens) or history[-1:] != reply.tokens[-1:]:
                    self._follow(reply, history)
            self._finish_ended()
            self._start([reply for reply in replies if reply.id is None])
            choices = self._runner.step(np.array([reply.id for reply in replies]), offer)
            tokens = offer.tokens(choices)
            rows = zip(replies, offer.candidates, offer.probs, choices.tolist(), tokens.tolist(), strict=True)
            for reply, candidates, probs, choice, token in rows:
                size = np.count_nonzero(probs)  # Copies, since a view would keep its whole batch in memory.
                reply.steps.append(_Step(candidates[:size].copy(), probs[:size].copy(), choice))
                reply.tokens.append(token)
            return tokens

    def end(self, replies: Iterable[Reply]) -> None:
        """The runner forgets these at the next step. This takes no lock, so a finaliser may call it."""
        for reply in replies:
            if reply.id is not None:
                self._ended.append(reply.id)
                reply.id = None

    def flush(self) -> None:
        """Make the runner forget the ended replies now."""
        with self._lock:
            self._finish_ended()

    def _finish_ended(self) -> None:
        if self._ended:
            self._runner.finish(np.array([self._ended.popleft() for _ in range(len(self._ended))]))

    def _follow(self, reply: Reply, history: list[int]) -> None:
        refuse_placeholders(history)
        kept = len(list(itertools.takewhile(bool, map(operator.eq, reply.tokens, history, strict=False))))
        reply.steps[kept:] = [_Step(np.array([token]), np.ones(1), NOT_ASKED) for token in history[kept:]]
        reply.tokens[:] = history
        self.end([reply])

    def _start(self, replies: list[Reply]) -> None:
        if not replies:
            return
        for reply in replies:
            reply.id = next(_ids)
        keys, seeds = np.array([(reply.key, reply.seed) for reply in replies], dtype=np.uint64).T.copy()
        self._runner.start(np.array([reply.id for reply in replies]), keys, seeds)
        for reply in replies:
            for token, (candidates, probs, choice) in zip(reply.tokens, reply.steps, strict=True):
                offer = Offer(candidates[None], probs[None], np.array([token if choice == NOT_ASKED else NOT_ASKED]))
                if self._runner.step(np.array([reply.id]), offer)[0] != choice:
                    raise SchemeFailure("The scheme is not pure: a reply came out differently when it was replayed.")


def refuse_placeholders(tokens: list[int]) -> None:
    if min(tokens, default=0) < 0:
        raise BadInput(
            "A reply holds a negative token id: a placeholder that would erase the mark. "
            "In vLLM, pass --no-async-scheduling."
        )
