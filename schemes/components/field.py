"""The keyed randomness that transforms and detectors read."""

from schemes import kernels, prf
from schemes.arrays import Floats, Hashes, Keys


class Field:
    """An independent uniform at every address, for each of several keys. A reply's field has one key."""

    def __init__(self, keys: Keys) -> None:
        self.keys = keys

    def channel(self, index: int) -> "Field":
        """A field that is independent of this one, and of its other channels."""
        return Field(prf.to_lane(self.keys, index + 1))

    def uniforms(self, addresses: Hashes) -> Floats:
        """As (addresses, keys)."""
        return prf.uniform_table(addresses, self.keys)

    def exponential_sums(self, addresses: Hashes, weights: Floats | None = None) -> Floats:
        return kernels.exponential_sums(addresses, self.keys, weights)

    def excess_sums(self, addresses: Hashes) -> Floats:
        return kernels.excess_sums(addresses, self.keys)
