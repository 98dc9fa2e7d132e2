import math

from pydantic import NonNegativeInt, PositiveFloat

from schemes.arrays import Floats
from schemes.components.scores import Score
from schemes.contract import Request


class Prelude(Score):
    """Sample privately until Σ −log Σ p² reaches `nats`, or for `max_tokens`, so that replies start apart."""

    name = "prelude"
    number = 13

    nats: PositiveFloat = 14.0
    max_tokens: NonNegativeInt = 24

    def abstains(self, request: Request, probs: Floats) -> bool:
        gathered = request.state.get(self.name, 0.0)
        if gathered >= self.nats or len(request.tokens) >= self.max_tokens:
            return False
        request.state[self.name] = gathered - math.log(probs @ probs)
        return True
