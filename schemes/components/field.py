"""The keyed randomness that transforms and detectors read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from schemes import kernels, prf
from schemes.arrays import Floats, Hashes, Ints, Keys
from schemes.components.tiers import tiers

_NO_UNIT = -1


class Field(ABC):
    """An independent uniform at every address, for each of several keys. A reply's field has one key."""

    keys: Keys

    @classmethod
    def merged(cls, fields: Sequence[Field], keys_at_once: int) -> Sequence[Field]:
        """All of a scheme's possible fields, the first of this class, as fewer ones that hold them key after key."""
        return fields

    @abstractmethod
    def uniforms(self, addresses: Hashes) -> Floats:
        """As (addresses, keys)."""

    def lanes(self, addresses: Hashes, count: int) -> Floats:
        """More uniforms at each address, from lanes 1 to `count`, as (count, addresses, keys)."""
        return self.uniforms(kernels.in_lanes(addresses, count)).reshape(count, len(addresses), len(self.keys))

    def offsets(self, seeds: Hashes) -> Floats:
        """U(a): a uniform that belongs to each seed, and to none of its units."""
        return self.uniforms(offset_addresses(seeds))

    def exponential_sums(self, addresses: Hashes, weights: Floats | None = None) -> Floats:
        """Σ weight·−log(1 − U), for each key."""
        logs = np.log(1 - self.uniforms(addresses))
        return -(logs if weights is None else logs * weights[:, None]).sum(axis=0)

    def excess_sums(self, addresses: Hashes) -> Floats:
        """Σ max(−log(1 − U) − log 2, 0), for each key."""
        return -np.log(np.minimum(2 - 2 * self.uniforms(addresses), 1)).sum(axis=0)

    def level_sums(self, addresses: Hashes, weights: Ints) -> Floats:
        """Σ weight·⌊−log₂(1 − U)⌋, for each key."""
        return (weights[:, None] * levels(self.uniforms(addresses))).sum(axis=0)

    def tier_sums(self, addresses: Hashes, weights: Ints) -> Floats:
        """Σ weight·(U's tier), for each key."""
        return (weights[:, None] * tiers(self.uniforms(addresses))).sum(axis=0, dtype=np.float64)


class KeyedField(Field):
    """The PRF itself. Its sums are fused, and build no table."""

    def __init__(self, keys: Keys) -> None:
        self.keys = keys

    @classmethod
    def merged(cls, fields: Sequence[Field], keys_at_once: int) -> Sequence[Field]:
        together = keys_at_once // len(fields[0].keys)
        if together <= 1 or len(fields) == 1 or any(type(field) is not cls for field in fields):
            return fields
        groups = (fields[first : first + together] for first in range(0, len(fields), together))
        return [cls(np.concatenate([field.keys for field in group])) for group in groups]

    def uniforms(self, addresses: Hashes) -> Floats:
        return prf.uniform_table(addresses, self.keys)

    def exponential_sums(self, addresses: Hashes, weights: Floats | None = None) -> Floats:
        return kernels.exponential_sums(addresses, self.keys, weights)

    def excess_sums(self, addresses: Hashes) -> Floats:
        return kernels.excess_sums(addresses, self.keys)

    def level_sums(self, addresses: Hashes, weights: Ints) -> Floats:
        return kernels.level_sums(addresses, self.keys, weights)


class DerivedField(Field):
    """A field given by a formula from addresses to uniforms."""

    def __init__(self, keys: Keys, formula: Callable[[Hashes], Floats]) -> None:
        self.keys, self._formula = keys, formula

    def uniforms(self, addresses: Hashes) -> Floats:
        return self._formula(addresses)


def offset_addresses(seeds: Hashes) -> Hashes:
    return prf.addresses(seeds, np.full(len(seeds), _NO_UNIT))


def levels(uniforms: Floats) -> Floats:
    """⌊−log₂(1 − U)⌋, which is l with probability 2^−(l+1)."""
    return -np.frexp(inside(1 - uniforms))[1].astype(np.float64)


def inside(uniforms: Floats) -> Floats:
    """Keep values that have rounded to 0 or 1 just off those ends, as keyed uniforms are."""
    return np.minimum(np.maximum(uniforms, 2.0**-53), 1 - 2.0**-53)


def channel(field: Field, index: int) -> Field:
    """A field that is independent of this one, and of its other channels."""
    return KeyedField(prf.to_lane(field.keys, index + 1))
