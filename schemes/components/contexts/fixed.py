from typing import Any

from pydantic import Field

from schemes import prf
from schemes.components.contexts import Context, Trail


class Fixed(Context):
    """The `width` units before. Width 0 is the unigram scheme, which reuses its one seed."""

    name = "fixed"
    number = 3

    width: int = Field(2, ge=0, le=32)

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{"width": width} for width in (1, 2, 3, 4, 0)]

    @property
    def skips_repeats(self) -> bool:
        return self.width > 0

    def fill(self, trail: Trail, start: int, stop: int) -> None:
        prf.fill_window_seeds(trail.units, self.width, start, stop, trail.seeds)
