"""Finds one design to submit: breed hundreds on a few replies, and spend more only on those still in the running."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from typing import NamedTuple

from harness.agents.search.breeding import Origin, brood
from harness.agents.search.designs import Design
from harness.agents.search.worth import Worth
from harness.grading.trials import Trials

GENERATIONS = 5
PARENTS = 8
FINALISTS = 12  # The most that are confirmed, if one after another proves too slow or unsound.
USUAL_FINALISTS = 2


class Effort(NamedTuple):
    """How closely designs are looked at in one round."""

    designs: int  # The best so many of the round before.
    replies: int
    passages: int  # And keys, for the multiplier.
    groups: int  # Of replies, for repetition.


FIRST_LOOK = Effort(0, replies=32, passages=48, groups=8)
CLOSER_LOOKS = (Effort(FINALISTS, replies=96, passages=96, groups=16), Effort(4, 1_000_000, passages=160, groups=32))


@dataclass(frozen=True)
class Candidate:
    """A design, with the best figures that have been taken of it."""

    design: Design
    rates: dict[str, float]  # By metric, at its multiplier. Those of forgery are there if the objective names one.
    multiplier: float
    repetition: float
    replies: int


class Screening:
    """One round of the search, which ends in the design of the greatest `worth`."""

    def __init__(self, trials: Trials, worth: Worth, check_for_a_stop: Callable[[], None]) -> None:
        self._trials, self.aim, self._check_for_a_stop = trials, worth, check_for_a_stop
        self._forgeries = cache(lambda design: trials.likely_forgeries(design.spec()) if worth.needs_forgeries else {})
        self.origins: dict[Design, Origin] = {}  # Of every design that was screened.
        self.passed_over: list[Design] = []  # Finalists that were too slow to verify, or that no multiplier would mend.
        self._repetitions: dict[tuple[str, int], float] = {}

    def run(
        self, parents: Mapping[Design, str], tried: Collection[Design], count: int, model_schemes: bool, random: Random
    ) -> Candidate | None:
        """Screen `count` designs that are not among those `tried`, starting from `parents` and the presets."""
        ranked: list[Candidate] = []
        for _ in range(GENERATIONS):
            best = {own.design: own.design.name for own in ranked[:PARENTS]}
            known, size = {*tried, *self.origins}, -(-count // GENERATIONS)
            children = brood({**best, **parents} if best else parents, known, model_schemes, random, size)
            self.origins |= children
            for design in children:
                # A multiplier, repetition and forgery only take from a design's worth, so few need those estimates.
                least = self.worth(ranked[FINALISTS - 1]) if len(ranked) >= FINALISTS else -float("inf")
                if self.aim.of(self._rates(design, FIRST_LOOK.replies)) > least:
                    ranked = self._ranked([*ranked, self._look(design, FIRST_LOOK)])
        ranked = ranked[:FINALISTS]
        for effort in CLOSER_LOOKS:
            ranked[: effort.designs] = self._ranked(
                [self._look(own.design, effort) for own in ranked[: effort.designs]]
            )
        return self._winner(ranked)

    def ancestors(self, design: Design) -> list[str]:
        """The names of the submissions and presets that it was bred from, however many generations back."""
        names: list[str] = []
        for parent, name in self.origins[design].parents.items():
            # A copy of a preset is its own parent.
            names += self.ancestors(parent) if parent in self.origins and parent != design else [name]
        return list(dict.fromkeys(names))

    def worth(self, candidate: Candidate) -> float:
        return self.aim.of(candidate.rates, candidate.repetition)

    def _winner(self, ranked: list[Candidate]) -> Candidate | None:
        """Confirm the best in turn, with the verifier and with real replies, until one stays ahead of the next."""
        confirmed: list[Candidate] = []
        for candidate in ranked:
            if confirmed and (len(confirmed) == USUAL_FINALISTS or self.worth(confirmed[0]) >= self.worth(candidate)):
                break
            if found := self._confirm(candidate):
                confirmed = self._ranked([*confirmed, found])
            else:
                self.passed_over.append(candidate.design)
        return next(iter(confirmed), None)

    def _confirm(self, candidate: Candidate) -> Candidate | None:
        spec = candidate.design.spec()
        if (multiplier := self._trials.multiplier(spec)) is None:
            return None
        # A few real replies are noisier than the estimate, so they move it only as far as they rule it out.
        real = self._trials.repetition(spec)
        return replace(
            candidate,
            rates=candidate.rates | self._rates(candidate.design, candidate.replies, multiplier),
            multiplier=float(multiplier),
            repetition=min(max(candidate.repetition, real.low), real.high),
        )

    def _look(self, design: Design, effort: Effort) -> Candidate:
        replies = min(effort.replies, self._trials.replies)
        multiplier = self._trials.likely_multiplier(design.spec(), effort.passages)
        if (asked := (design.sampler, effort.groups)) not in self._repetitions:
            self._repetitions[asked] = self._trials.likely_repetition(design.spec(), effort.groups)
        rates = self._rates(design, replies, multiplier) | self._forgeries(design)
        return Candidate(design, rates, multiplier, self._repetitions[asked], replies)

    def _rates(self, design: Design, replies: int, multiplier: float = 1) -> dict[str, float]:
        self._check_for_a_stop()
        return self._trials.likely_rates(design.spec(), min(replies, self._trials.replies), multiplier)

    def _ranked(self, candidates: list[Candidate]) -> list[Candidate]:
        return sorted(candidates, key=self.worth, reverse=True)
