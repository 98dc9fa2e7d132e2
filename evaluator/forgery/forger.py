"""Samplers that use stolen scores: one to forge a mark, and one to remove it. A request's key picks its scores."""

import math
from collections.abc import Sequence

import numpy as np

from evaluator.forgery.learning import Scores, features_of
from schemes.arrays import Flags, Floats, Ints
from schemes.contract import Request
from schemes.jit import kernel
from schemes.replies import Unwatermarked
from schemes.sampling import draw

Loot = Sequence[Scores]  # At several widths. A token's scores are summed.

_PRICE = 0.6  # Of a nat of surprisal, in points of score,
_PATIENCE = 4.0  # which grows e-fold with each so many nats that a forgery has overspent.
_REMOVAL_STRENGTH = 2.0


class Forger(Unwatermarked):
    """Takes the token whose score is highest for its surprisal, and never repeats a run of three tokens.

    The price of surprisal moves so that a forgery spends what the model's own replies do: `surprisal` nats a token.
    """

    def __init__(self, loots: Sequence[Loot], surprisal: float) -> None:
        self._loots, self._surprisal = loots, surprisal

    def sample(self, request: Request, candidates: Ints, probs: Floats) -> int:
        tokens, surprisals = np.array(request.tokens, dtype=np.int64), -np.log(probs)
        debt = request.state.get("debt", 0.0)
        price = _PRICE * math.exp(np.clip(debt / _PATIENCE, -1, 10))
        worth = _gains(self._loots[request.key], candidates, tokens) - price * surprisals
        choice = int(np.where(_written_before(candidates, tokens, 2), -np.inf, worth).argmax())
        request.state["debt"] = debt + surprisals[choice] - self._surprisal
        return choice


class Remover(Unwatermarked):
    """Samples with the favoured tokens made less likely."""

    def __init__(self, loots: Sequence[Loot]) -> None:
        self._loots = loots

    def sample(self, request: Request, candidates: Ints, probs: Floats) -> int:
        gains = _gains(self._loots[request.key], candidates, np.array(request.tokens, dtype=np.int64))
        return draw(request.rng, probs * np.exp(-_REMOVAL_STRENGTH * gains))


def _gains(loot: Loot, candidates: Ints, tokens: Ints) -> Floats:
    """A feature that the text already has gains nothing, since detectors count it once."""
    gains = np.zeros(len(candidates))
    for scores in loot:
        own = scores.of(features_of(candidates, tokens, len(tokens), scores.width))
        gains += np.where(_written_before(candidates, tokens, scores.width), 0, own)
    return gains


@kernel
def _written_before(candidates: Ints, tokens: Ints, width: int) -> Flags:
    """Whether each candidate has already followed the last `width` tokens."""
    flags = np.zeros(len(candidates), dtype=np.bool_)
    for position in range(width, len(tokens)):
        same = True
        for back in range(1, width + 1):
            same &= tokens[position - back] == tokens[-back]
        for i in range(len(candidates) if same else 0):
            flags[i] |= candidates[i] == tokens[position]
    return flags
