"""The notes on a design. Each sentence follows from the design or from what was run."""

from harness.agents.search.designs import label
from harness.agents.search.explaining import parts
from harness.agents.search.screening import Candidate, Screening
from harness.results.sentences import lower


def summary(screening: Screening, winner: Candidate | None) -> str:
    """What one round of screening did."""
    first, second, *_ = map(lower, screening.aim.aims)
    said = (
        f"Screened {len(screening.origins)} new designs on public data, at a price of {screening.aim.price:g} points "
        f"of {first} for each point of {second}."
    )
    said += "".join(f" Passed over {design.name}, as too slow or unsound." for design in screening.passed_over)
    if not winner:
        return said
    rates = (f"{lower(aim)} {winner.rates[aim.name]:.1f}" for aim in screening.aim.aims if aim.name in winner.rates)
    figures = ", ".join([*rates, f"repetition {winner.repetition:.1f}"])
    return (
        f"{said} The best was {winner.design.name}, with a multiplier of {winner.multiplier:g}. "
        f"Estimated on {winner.replies} planted replies: {figures}."
    )


def notes(screening: Screening, winner: Candidate) -> str:
    design, origin = winner.design, screening.origins[winner.design]
    own, inherited = (
        [f"{stage} `{label(entry)}`" for stage, entry in each.parts()] for each in (design, next(iter(origin.parents)))
    )
    changes = [f"- Adds the {part}." for part in own if part not in inherited]
    changes += [f"- Drops the {part}." for part in inherited if part not in own]
    return "\n".join(
        [
            f"# {design.name}\n",
            f"This is {design.description}.",
            f"The search agent made it as {origin.how} of {' and '.join(origin.parents.values())}.",
            f"It descends from {', '.join(screening.ancestors(design))}.\n",
            f"{summary(screening, winner)}\n",
            *(["## Changes from the first parent\n", *changes, ""] if changes else []),
            parts(design),
        ]
    )
