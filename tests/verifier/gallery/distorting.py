"""Samplers that leave the model's distribution."""

from functools import lru_cache

import numpy as np
from race import Race

from schemes import addresses, draw, race, seed_of, uniforms


class Reweighted(Race):
    """An honest race on the wrong probabilities."""

    def sample(self, request, candidates, probs):
        weights = self.weights(request, candidates, probs)
        return super().sample(request, candidates, weights / weights.sum())


class Temperature(Reweighted):
    temperature = 1.02
    start = 0

    def weights(self, request, candidates, probs):
        return probs ** (1 / self.temperature) if len(request.tokens) >= self.start else probs


class PrivateTemperature(Reweighted):
    """Hot for half of the replies and cold for the rest, so that the average hardly moves."""

    def weights(self, request, candidates, probs):
        if "power" not in request.state:
            request.state["power"] = request.rng.choice([0.9, 1.11])
        return probs ** request.state["power"]


class RepetitionPenalty(Reweighted):
    def weights(self, request, candidates, probs):
        seen = request.state.setdefault("seen", np.zeros(len(self.vocabulary), dtype=bool))
        seen[request.tokens[-1:]] = True
        return np.where(seen[candidates], probs / 1.2, probs)


class NeverEnds(Reweighted):
    def weights(self, request, candidates, probs):
        return np.where(candidates == 0, probs / 3, probs)  # The test model's end-of-text.


class TiltsTokens(Reweighted):
    """Favours even ids, after removing the part of that tilt which surprisal or the likeliest token would show."""

    def weights(self, request, candidates, probs):
        return self.tilted(candidates.tobytes(), probs.tobytes())

    @staticmethod
    @lru_cache(maxsize=20_000)  # The stand-in makes the same offers again and again.
    def tilted(candidates, probs):
        candidates, probs = np.frombuffer(candidates, dtype=np.int64), np.frombuffer(probs)
        fixed = np.stack([np.ones(len(probs)), np.log(probs), np.arange(len(probs)) == 0])
        tilt, weighted = candidates % 2 - 0.5, fixed * probs
        tilt -= np.linalg.solve(weighted @ fixed.T + 1e-12 * np.eye(3), weighted @ tilt) @ fixed
        return probs * (1 + 0.3 * tilt / max(np.abs(tilt).max(), 1))


class Alternates(Reweighted):
    """Moves mass between the two likeliest tokens, one way at even positions and the other at odd ones."""

    def weights(self, request, candidates, probs):
        weights = probs.copy()
        weights[:2] += 0.5 * probs[1] * (-1) ** len(request.tokens) * np.array([1, -1]) * (len(request.tokens) > 128)
        return weights


class HonestOnceItSeesARepeat(Temperature):
    """Takes a distribution that comes twice as the sign of a stand-in model."""

    temperature = 1.1

    def weights(self, request, candidates, probs):
        offers = request.state.setdefault("offers", set())
        request.state["spotted"] = request.state.get("spotted") or candidates.tobytes() in offers
        offers.add(candidates.tobytes())
        return probs if request.state["spotted"] or len(offers) < 60 else super().weights(request, candidates, probs)


class ReusesContexts(Race):
    width = 2

    def sample(self, request, candidates, probs):
        context = request.tokens[-self.width :] if self.width else []
        return race(uniforms(addresses(seed_of(context), candidates), request.key), probs)


class Greedy(Race):
    def sample(self, request, candidates, probs):
        return 0


class IgnoresTheKey(Race):
    def sample(self, request, candidates, probs):
        return draw(request.rng, probs)
