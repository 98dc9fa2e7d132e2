"""What won a campaign, and whether its lead is real, in sentences."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import comb

from evaluator.metrics import REPETITION, ROBUSTNESS
from evaluator.paired import difference
from evaluator.results import Estimate, Remeasured, Result
from harness.results.axes import result_of
from harness.results.entries import Entry
from harness.results.leaderboard import Leaderboard
from harness.store.states import Role
from harness.text import clipped


@dataclass(frozen=True)
class Contender:
    """A row of the rematch."""

    entry: Entry
    found: Remeasured
    gap: Estimate | None = None  # Its robustness less the winner's.


@dataclass(frozen=True)
class Conclusion:
    """A campaign's outcome. It rests on the rematch if there was one, and otherwise on the leaderboard."""

    winner: Entry | None
    sentences: list[str]
    rematch: list[Contender] = field(default_factory=list)  # The most robust first.


def conclude(board: Leaderboard, rematch: Mapping[int, Remeasured]) -> Conclusion:
    """A rematch counts only if the present leader took part."""
    if not (ranked := [entry for entry in board.entries if entry.counts]):
        return Conclusion(None, ["No valid scheme has been measured."])
    took_part = [entry for entry in ranked if entry.id in rematch]
    fresh = {entry: own for entry in took_part if (own := rematch[entry.id].results.get(ROBUSTNESS.name))}
    if not fresh or ranked[0] not in took_part:
        best = result_of(ranked[0], ROBUSTNESS)
        caveat = "These figures also chose the leader, which flatters it: it has not been measured again."
        return Conclusion(ranked[0], [*_sentences(ranked, best, board.lead, ""), caveat])

    def lead(first: Entry, second: Entry) -> Estimate:
        return difference(fresh[first], fresh[second], comb(len(fresh), 2))

    winner, *others = order = sorted(fresh, key=lambda entry: -fresh[entry].merit)
    sentences = list(_sentences(order, fresh[winner], lead, " on fresh prompts and keys"))
    if (repetition := rematch[winner.id].results[REPETITION.name]).low > 0:
        sentences.append(
            f"It costs diversity: its replies to one prompt are {repetition.value:.1f} points of Self-BLEU-3 "
            "more alike than the model's own."
        )
    if winner is not ranked[0]:
        sentences.append(f"The campaign's own figures had {_named(ranked[0])} in front.")
    rows = [Contender(own, rematch[own.id], lead(own, winner) if own in others else None) for own in order]
    return Conclusion(
        winner, sentences, rows + [Contender(own, rematch[own.id]) for own in took_part if own not in fresh]
    )


def _sentences(
    order: Sequence[Entry], best: Result, lead: Callable[[Entry, Entry], Estimate], where: str
) -> Iterator[str]:
    winner, *others = order
    figure = f"{best.value:.1f}% ({best.low:.1f} to {best.high:.1f})"
    yield f"The most robust scheme{where} is {_named(winner)}, with {figure}."
    baselines = [entry for entry in others if entry.role == Role.BASELINE and winner.role != Role.BASELINE]
    for rival in dict.fromkeys([*others[:1], *baselines[:1]]):
        gap = lead(winner, rival)
        size = f"{gap.value:.1f} ± {gap.value - gap.low:.1f} points"
        verdict = "which is clear of the noise" if gap.excludes_zero else "which could be luck"
        yield f"It leads {_named(rival)} by {size}, {verdict}."


def _named(entry: Entry) -> str:
    return f"{'the baseline ' * (entry.role == Role.BASELINE)}#{entry.id} ({clipped(entry.name)})"
