"""A row of the leaderboard."""

from dataclasses import dataclass
from typing import Self

from evaluator.results import Estimate
from harness.results.entries import Entry, Json
from harness.store.states import Status


@dataclass(frozen=True)
class Place:
    """Where an entry stands among the others. One that does not compete has no rank, and is on no front."""

    entry: Entry
    rank: int | None = None  # The best that it could have: one more than the number of schemes clearly ahead of it.
    lowest_rank: int | None = None  # The worst that it could have, with only those clearly behind it below.
    front: bool = False  # On the Pareto front: no scheme is as good on every axis, and better on one.
    front_resolved: bool = False  # And not by luck: it is clearly ahead of each other scheme on some axis.
    near_front: bool = False  # Off the front, but no member that beats it is clearly ahead on any axis.
    lead: Estimate | None = None  # The leader's, over the next.

    @property
    def tied(self) -> bool:
        """Whether some scheme is neither clearly ahead of it nor clearly behind."""
        return self.rank != self.lowest_rank

    def to_json(self) -> Json:
        entry = self.entry
        place = {name: value for name, value in vars(self).items() if name != "entry"} | {"tied": self.tied}
        place["lead"] = self.lead and self.lead._asdict()
        return entry.to_json() | entry.summaries_json() | {"valid": entry.status == Status.ACCEPTED} | place

    @classmethod
    def from_json(cls, data: Json) -> Self:
        own = {name: data[name] for name in cls.__annotations__ if name not in ("entry", "lead")}
        return cls(Entry.from_json(data), **own, lead=Estimate(**data["lead"]) if data["lead"] else None)
