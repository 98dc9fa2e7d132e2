import numpy as np
from pydantic import Field

from schemes.arrays import Floats
from schemes.baselines.counting import Reweighting
from schemes.compose import Addressed

_TINY = np.finfo(np.float64).tiny


class MCMark(Reweighting):
    """Chen et al.: tokens fall into l keyed parts, and a green part of mass P gets min(1, l·P).

    The rest goes to the other parts, in proportion to max(l·P − 1, 0). A token's part is ⌊l·U⌋, and part 0 is green.
    """

    class Parameters(Addressed):
        parts: int = Field(20, ge=2, le=256)

    @property
    def green_share(self) -> float:
        return float(1 / self.parameters.parts)

    def reweighted(self, values: Floats, probs: Floats) -> Floats:
        """Under turn j, part j is the green one."""
        count = self.parameters.parts
        is_in = (values * count).astype(np.int64)[..., None, :] == np.arange(count)[:, None]  # (…, parts, candidates)
        scaled = count * is_in @ probs[..., None]  # l·P, as (…, parts, 1).
        within = is_in * (count * probs[..., None, :]) / np.maximum(scaled, _TINY)  # Each part's own distribution.
        surplus = np.maximum(scaled - 1, 0)
        overflow = (surplus * within).sum(-2, keepdims=True) / np.maximum(surplus.sum(-2, keepdims=True), _TINY)
        return np.minimum(scaled, 1) * within + np.maximum(1 - scaled, 0) * overflow

    def turned(self, values: Floats, turns: np.ndarray) -> Floats:
        return (values - turns / self.parameters.parts) % 1
