"""The notes and the validity argument of a design. Each sentence follows from the design or from what was run."""

from harness.agents.search.designs import Design, label
from harness.agents.search.screening import Candidate, Screening
from schemes.components.listing import summary_of
from schemes.components.registry import catalogue


def summary(screening: Screening, winner: Candidate | None) -> str:
    """What one round of screening did."""
    said = (
        f"Screened {len(screening.origins)} new designs on public data, at a price of {screening.price:g} points of "
        "robustness for each point of Self-BLEU-3 above the model's."
    )
    said += "".join(f" Passed over {design.name}, as too slow or unsound." for design in screening.passed_over)
    if not winner:
        return said
    return (
        f"{said} The best was {winner.design.name}: planted robustness {winner.robustness:.1f} on {winner.replies} "
        f"replies with a multiplier of {winner.multiplier:g}, and about {winner.repetition:.1f} such points."
    )


def notes(screening: Screening, winner: Candidate) -> str:
    design, origin = winner.design, screening.origins[winner.design]
    own, inherited = (
        [f"{stage} `{label(entry)}`" for stage, entry in each.parts()] for each in (design, next(iter(origin.parents)))
    )
    changes = [f"- Adds the {part}." for part in own if part not in inherited]
    changes += [f"- Drops the {part}." for part in inherited if part not in own]
    parts = [
        f"- {stage} `{label(entry)}`: {summary_of(catalogue()[stage][entry['type']])}"
        for stage, entry in design.parts()
    ]
    if baseline := design.document.get("baseline"):
        parts.append(f"- The sampler and the detector are those of the library's `{baseline}`.")
    return "\n".join(
        [
            f"# {design.name}\n",
            f"The search agent made this as {origin.how} of {' and '.join(origin.parents.values())}.",
            f"{summary(screening, winner)}\n",
            *(["## Changes from the first parent\n", *changes, ""] if changes else []),
            "## Components\n",
            *parts,
            "",
        ]
    )


def validity(design: Design, multiplier: float) -> str:
    context = label(design.document["context"])
    return f"""\
This file only combines library components, and the loader accepts the combination. It holds no code of its own.

**Distortion-free.** Each component is built so that, given fresh keyed scores, a token has the model's own probability.
With the context `{context}`, a reply never relies on the same scores twice, so that carries over to whole replies.
The search did not test this itself.

**Sound over the key.** For a fixed text, the scores at distinct inputs of the pseudorandom function are independent
and uniform over keys. The detector uses each input once, and returns the tail probability of its statistic under that
law, or a bound or an approximation where its description says so.

**Sound given a key.** This is an empirical claim. On the public corpus, {multiplier:g} was the recommended multiplier:
the smallest that leaves at most 5% of keys with too many false positives. The p-values are multiplied by it. Other
text may need more; only a multiplier of 20 is a guarantee.
"""
