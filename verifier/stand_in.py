"""A cheap model for distortion tests: real next-token distributions, recorded once and looked up."""

from collections.abc import Sequence

import numpy as np

from schemes.arrays import Flags, Ints, Keys
from schemes.contract import TOP_RIVALS, Text
from schemes.replies import Replies, Trace
from schemes.runner import Runner
from schemes.sampling import Offer, normalised

# A valid sampler is exact under any model, so replies use three, and no one quirk gives the test away.
#   0: a distribution that the real model gave after the last token.
#   1: the distributions of a real reply, in their order. None comes twice.
#   2: a few sharpened distributions, so that long contexts repeat and reused scores show.
NARROW = 2
_STYLE_SHARES = (0.6, 0.25, 0.15)
_NARROW_ROWS = 3
_END_OFFERED, _END_MASS = 0.1, 0.06


class StandIn:
    """Takes the model's place in tests of distortion, by replaying distributions that the real one gave."""

    def __init__(
        self, traces: Sequence[Trace], end_tokens: Sequence[int] | Ints, min_tokens: int, max_tokens: int
    ) -> None:
        """`traces` are real unwatermarked replies, forced to between `min_tokens` and `max_tokens`."""
        self.traces, self.min_tokens, self.max_tokens = traces, min_tokens, max_tokens
        self.end_tokens = np.array(end_tokens, dtype=np.int64)
        candidates = np.concatenate([trace.candidates for trace in traces])
        probs = np.concatenate([trace.probs for trace in traces])
        previous = np.concatenate([np.append(-1, trace.tokens[:-1]) for trace in traces])
        # End-of-text is offered by `_offer_the_end` alone, so that it cannot be a candidate twice.
        usable = ~np.isin(candidates, self.end_tokens).any(axis=1)
        self._candidates, self._probs = candidates[usable], probs[usable]
        self._by_previous = np.argsort(previous[usable], kind="stable")
        self._previous = previous[usable][self._by_previous]
        self._open = np.flatnonzero(self._probs[:, 0] <= np.median(self._probs[:, 0]))

    def generate(
        self, runner: Runner, keys: Keys, seeds: Keys, length: int, rng: np.random.Generator, may_end: bool = True
    ) -> list[Trace]:
        """A reply for each key, of `length` tokens unless it chooses to end."""
        count = len(keys)
        styles = rng.choice(len(_STYLE_SHARES), count, p=_STYLE_SHARES)
        origins = rng.integers(len(self._probs), size=count)
        ends_from = np.where(rng.random(count) < 0.25, 0, self.min_tokens)
        replies, running, last = Replies(runner, keys, seeds), np.arange(count), np.full(count, -1)
        for position in range(length):
            offer = self._offer(styles[running], origins[running], last, position, rng)
            self._offer_the_end(offer, may_end & (position >= ends_from[running]), rng)
            last = replies.step(running, offer)
            going_on = (last[:, None] != self.end_tokens).all(axis=1)
            running, last = running[going_on], last[going_on]
            if not len(running):
                break
        return replies.finish()

    def _offer(self, styles: Ints, origins: Ints, last: Ints, position: int, rng: np.random.Generator) -> Offer:
        first, after = self._previous.searchsorted(last), self._previous.searchsorted(last, side="right")
        luck = rng.random(len(last))
        among = np.where(after > first, first + luck * (after - first), luck * len(self._previous))
        in_order = (origins + position) % len(self._probs)
        narrow = self._open[(origins + last % _NARROW_ROWS) % len(self._open)]
        rows = np.choose(styles, [self._by_previous[among.astype(np.int64)], in_order, narrow])
        # The other styles stay as recorded to the last bit, since even the rounding of logits could tell them apart.
        probs, sharpened = self._probs[rows], styles == NARROW
        probs[sharpened] = normalised(probs[sharpened] ** 2)
        return Offer.free(self._candidates[rows], probs)

    def _offer_the_end(self, offer: Offer, allowed: Flags, rng: np.random.Generator) -> None:
        """Now and then, end-of-text takes the place of the least likely candidate."""
        (rows,) = np.nonzero(allowed & (rng.random(len(allowed)) < _END_OFFERED))
        if not (len(rows) and len(self.end_tokens) and offer.probs.shape[1] > 1):
            return
        candidates, probs = offer.candidates[rows], offer.probs[rows]
        candidates[:, -1] = self.end_tokens[rng.integers(len(self.end_tokens), size=len(rows))]
        probs[:, -1] = _END_MASS * (1 - rng.random(len(rows)))
        order = np.arange(len(rows))[:, None], np.argsort(-probs, axis=1, kind="stable")
        offer.candidates[rows], offer.probs[rows] = candidates[order], normalised(probs[order])


def as_text(trace: Trace, with_signals: bool) -> Text:
    """A stand-in reply as a detector would get it, with the stand-in as the model."""
    if not with_signals:
        return Text(trace.tokens)
    logprobs = np.log(np.maximum(trace.probs, 1e-30))
    top = np.minimum(np.arange(TOP_RIVALS), trace.probs.shape[1] - 1)
    chosen = logprobs[np.arange(len(trace.tokens)), trace.choices]
    entropy = -(trace.probs * logprobs).sum(axis=1)
    return Text(trace.tokens, chosen, entropy, trace.candidates.take(top, axis=1), logprobs.take(top, axis=1))
