from schemes.components.scores import Step
from schemes.components.transforms import Transform
from schemes.kernels import race


class GumbelRace(Transform):
    """The unit with the least −log Ũ / M wins."""

    name = "gumbel-race"
    number = 22

    def pick(self, step: Step) -> int:
        return race(step.uniforms(), step.masses)
