import numpy as np
from pydantic import Field

from schemes.arrays import Floats
from schemes.baselines.counting import Reweighting
from schemes.compose import Addressed


class DiPMark(Reweighting):
    """Wu et al.: in a keyed order, the cumulative mass F becomes max(F − a, 0) + max(F − (1 − a), 0).

    The order is that of falling U, so the green tokens are its last half.
    """

    class Parameters(Addressed):
        a: float = Field(0.45, gt=0, le=0.5)

    green_share = 0.5

    def reweighted(self, values: Floats, probs: Floats) -> Floats:
        order, a = np.argsort(-values), self.parameters.a
        cumulative = np.take_along_axis(probs, order, -1).cumsum(-1)
        moved = np.maximum(cumulative - a, 0) + np.maximum(cumulative - (1 - a), 0)
        own = np.empty(values.shape)
        np.put_along_axis(own, order, np.diff(moved, prepend=0), -1)
        return np.stack([own, np.maximum(2 * probs - own, 0)], axis=-2)  # The second is that of the opposite order.

    def turned(self, values: Floats, turns: np.ndarray) -> Floats:
        return np.where(turns, 1 - values, values)
