from typing import Any

import pydantic

from schemes.arrays import Floats
from schemes.components.field import Field
from schemes.components.scores import Score
from schemes.contract import Request
from schemes.tails import best_of


class Channels(Score):
    """Each reply draws one of `count` independent fields. The detector gives 1 − (1 − min p)^count."""

    name = "channels"
    number = 17

    count: int = pydantic.Field(4, ge=1, le=256)

    @classmethod
    def examples(cls) -> list[dict[str, Any]]:
        return [{"count": count} for count in (4, 16)]

    def for_reply(self, field: Field, request: Request) -> Field:
        return field.channel(int(request.rng.integers(self.count)))

    def possible_fields(self, field: Field) -> list[Field]:
        return [field.channel(index) for index in range(self.count)]

    def corrected(self, least_p: Floats) -> Floats:
        return best_of(self.count, least_p)
