"""A campaign's standing in plain words. The terminal, the viewer and the report all print these."""

from collections.abc import Iterator, Sequence

from evaluator.metrics import Metric
from evaluator.results import Estimate, Result
from harness.results.entries import Entry
from harness.results.places import Place
from harness.store.states import Role
from harness.text import clipped


def on_the_ranking(places: Sequence[Place]) -> list[str]:
    """Who leads, and whether the lead is real. `places` are in the leaderboard's order, and need only its top."""
    if not (ranked := [place for place in places if place.rank]):
        return [on_having_no_leader([place.entry for place in places])]
    leader, best = ranked[0].entry, ranked[0].entry.figures[0]
    if not (lead := ranked[0].lead):
        said = f"{named(leader)} is the only scheme with a rank, at {best.value:.1f}% {lower(best.metric)}."
    else:
        said = f"{named(leader)} {leads(ranked[1].entry, lead, best.metric)}"
    return [capitalised(said), *on_the_limits(leader)]


def on_a_place(place: Place, board_size: int) -> str:
    """Where one valid entry stands, among the `board_size` that have a rank."""
    entry = place.entry
    if entry.broken_limits:
        return f"It is valid, but has no rank, since it {breaches(entry)}."
    figures = " and ".join(f"{own.value:.1f}% {lower(own.metric)}" for own in entry.figures[:2])
    rank = f"somewhere from {place.rank} to {place.lowest_rank}" if place.tied else place.rank
    front = ", and is on the Pareto front" * place.front
    return f"It is valid, with {figures}. It ranks {rank} of {board_size:,}{front}."


def on_a_further_evaluation(own: Result | None, further: Result | None) -> str:
    """Whether robustness held up under another protocol. That has other prompts, so only the intervals compare."""
    if not (own and further):
        return "It has no figure to compare."
    if further.high < own.low:
        return f"It did not hold up: robustness fell from {own.value:.0f}% in its campaign to {further.value:.0f}%."
    return (
        f"It held up, within the noise: robustness was {own.value:.0f}% in its campaign, and {further.value:.0f}% here."
    )


def on_having_no_leader(entries: Sequence[Entry]) -> str:
    if not (valid := [entry for entry in entries if entry.counts and entry.results]):
        return "No valid scheme has been measured."
    return f"No valid scheme is within the objective's limits. The first, {named(valid[0])}, {breaches(valid[0])}."


def on_the_limits(entry: Entry) -> Iterator[str]:
    """Which schemes are ranked, if not all."""
    if limited := [own.metric for own in entry.figures if own.metric.name in entry.objective.limits]:
        limits = " and ".join(f"{lower(metric)} {entry.objective.limit_on(metric)}" for metric in limited)
        yield f"Only schemes with {limits} are ranked."


def leads(rival: Entry, lead: Estimate, metric: Metric) -> str:
    """The rest of a sentence about whoever has that `lead`."""
    verdict = "which is clear of the noise" if lead.excludes_zero else "which could be luck"
    verb = "leads" if lead.value >= 0 else "trails"
    return f"{verb} {named(rival)} by {points(lead)} of {lower(metric)}, {verdict}."


def breaches(entry: Entry, results: Sequence[Result] | None = None) -> str:
    """The rest of a sentence about an entry that breaks limits."""
    return "has " + " and ".join(
        f"{own.value:.1f}% {lower(own.metric)}, where {entry.objective.limit_on(own.metric)} is asked"
        for own in (entry.broken_limits if results is None else results)
    )


def points(gap: Estimate) -> str:
    margin = gap.value - gap.low if gap.value >= 0 else gap.high - gap.value
    return f"{abs(gap.value):.1f} ± {margin:.1f} points"


def named(entry: Entry) -> str:
    return f"{'the baseline ' * (entry.role == Role.BASELINE)}#{entry.id} ({clipped(entry.name, 32)})"


def capitalised(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]


def lower(metric: Metric) -> str:
    """Its title, inside a sentence."""
    return metric.title if metric.title[1:] != metric.title[1:].lower() else metric.title.lower()
