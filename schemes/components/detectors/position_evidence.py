from typing import Any, NamedTuple

import numpy as np

from schemes import vector_math
from schemes.arrays import Flags, Floats, Hashes, Ints
from schemes.components.addressing import Evidence
from schemes.components.detectors import Detector, Test
from schemes.components.detectors.weighted_gamma import surprisal_weights, tail
from schemes.components.field import Field
from schemes.components.kinds import UNIFORMS
from schemes.contract import TOP_RIVALS
from schemes.jit import kernel
from schemes.kernels import first_seen

_LEAST_ODDS, _MOST_ODDS, _MOST_TOTAL_ODDS = 1e-3, 1e4, 8.0


class PositionEvidence(Detector):
    """Runs each race again against the model's top 8, and scores by how far the token won.

    A rival v has odds a = p̂(v)/p̂(x) against the token x, and λ = Σ a. If U_v < U_x^a for all rivals, then
    R = (1 − U_x^(1+λ))/(1 + λ), else R = 1 − U_x + U_x^(1+λ)/(1 + λ). R is uniform, and −log R is summed once a seed.
    """

    name = "position-evidence"
    number = 36
    needs_model = True
    reads = (UNIFORMS,)

    weighted: bool = True  # By the weights of weighted-gamma.

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{}, {"weighted": False}]

    def prepare(self, evidence: Evidence) -> Test:
        races = self._races(evidence)

        def shares(field: Field) -> Floats:
            scores = np.zeros(len(evidence))
            scores[races.scored] = races.scores(field).ravel()
            return scores

        return Test(lambda field: races.scores(field).sum(axis=0), lambda s: tail(races.weights, s), TOP_RIVALS, shares)

    def _races(self, evidence: Evidence) -> _Races:
        """No address may be read twice, or the R would not be independent. The choice never looks at the key."""
        text, trail = evidence.text, evidence.trail
        once_a_seed = trail.context.skips_repeats
        scored = first_seen(evidence.seeds) if once_a_seed else np.ones(len(evidence), dtype=np.bool_)
        positions, own = evidence.positions[scored], evidence.addresses[scored]
        rivals, odds = _rival_units(evidence, positions)
        seeds, addresses = trail.context.locate(trail, positions.repeat(rivals.shape[1]), rivals.ravel())
        kept = odds.ravel() >= _LEAST_ODDS
        if once_a_seed:
            kept &= seeds == evidence.seeds[scored].repeat(rivals.shape[1])
        kept[kept] = first_seen(np.concatenate([own, addresses[kept]]))[len(own) :]
        odds = odds * kept.reshape(odds.shape)
        odds[odds.sum(axis=1) > _MOST_TOTAL_ODDS] = 0
        weights = surprisal_weights(text, positions) if self.weighted else np.ones(len(positions))
        return _Races(scored, own, addresses[odds.ravel() > 0], odds, weights)


class _Races(NamedTuple):
    scored: Flags  # Which of the evidence's addresses have a race.
    own: Hashes
    rivals: Hashes  # Race after race.
    odds: Floats  # (races, TOP_RIVALS), and 0 where there is no rival.
    weights: Floats

    def scores(self, field: Field) -> Floats:
        return _scores(field.uniforms(self.own), field.uniforms(self.rivals), self.odds, self.weights)


def _rival_units(evidence: Evidence, positions: Ints) -> tuple[Ints, Floats]:
    """The units of the top tokens, and their odds against the text's unit. Tokens of one class pool their mass."""
    text, unit_map = evidence.text, evidence.trail.scheme_map
    tokens, top = text.tokens[positions], text.signal("top_tokens")[positions].astype(np.int64)
    gaps = text.signal("top_logprobs")[positions].astype(np.float64) - text.signal("logprobs")[positions, None]
    odds = np.exp(np.minimum(gaps, np.log(_MOST_ODDS))) * (top != tokens[:, None])
    units = unit_map.of(top.ravel()).reshape(top.shape)
    allied = units == unit_map.of(tokens)[:, None]
    same = units[:, :, None] == units[:, None, :]
    leads = same.argmax(axis=2) == np.arange(top.shape[1])
    pooled = (same * odds[:, None, :]).sum(axis=2) * (leads & ~allied)
    return units, pooled / (1 + (odds * allied).sum(axis=1, keepdims=True))


@kernel
def _scores(own: Floats, rivals: Floats, odds: Floats, weights: Floats) -> Floats:
    """weight·−log R, as (races, keys)."""
    scores, logs, margins = np.empty_like(own), np.empty(own.shape[1]), np.empty(own.shape[1])
    row = 0
    for i in range(len(own)):
        uniforms, score, total, weight = own[i], scores[i], 1.0, weights[i]
        for k in range(len(logs)):
            logs[k], margins[k] = vector_math.log(uniforms[k]), 1.0
        for a in odds[i]:
            if a > 0:
                rival = rivals[row]
                for k in range(len(logs)):
                    margin = a * logs[k] - vector_math.log(rival[k])
                    margins[k] = margin if margin < margins[k] else margins[k]
                row, total = row + 1, total + a
        for k in range(len(logs)):
            power = vector_math.exp(total * logs[k])
            r = (1 - power) / total if margins[k] > 0 else 1 - uniforms[k] + power / total
            score[k] = -weight * vector_math.log(r if r > 1e-17 else 1e-17)
    return scores
