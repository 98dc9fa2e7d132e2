"""What won a campaign, and whether its lead is real, in sentences."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import comb

from evaluator.metrics import FORGERIES, HELD_BACK, REPETITION, Method
from evaluator.paired import lead
from evaluator.results import Estimate, Remeasured, Result
from harness.results.entries import Entry, alike
from harness.results.leaderboard import Leaderboard
from harness.results.sentences import breaches, leads, lower, named, on_having_no_leader, on_the_limits, points
from harness.store.states import Role


@dataclass(frozen=True)
class Contender:
    """A row of the rematch."""

    entry: Entry
    found: Remeasured
    gap: Estimate | None = None  # Its lead over the winner, so at most 0.


@dataclass(frozen=True)
class Conclusion:
    """A campaign's outcome. It rests on the rematch if there was one, and otherwise on the leaderboard."""

    winner: Entry | None
    sentences: list[str]
    rematch: list[Contender] = field(default_factory=list)  # The best first.


def conclude(board: Leaderboard, rematch: Mapping[int, Remeasured]) -> Conclusion:
    """A rematch counts only if the present leader took part, and it measured the metric that ranks."""
    if not (ranked := board.ranked):
        return Conclusion(None, [on_having_no_leader(board.entries)])
    took_part = [entry for entry in ranked if entry.id in rematch]
    fresh = {entry: own for entry in took_part if (own := rematch[entry.id].results.get(board.ranked_by.name))}
    if not fresh or ranked[0] not in took_part:
        caveat = "These figures also chose the leader, which flatters it: it has not been measured again."
        return Conclusion(ranked[0], [*_sentences(ranked, ranked[0].figures[0], board.lead, ""), caveat])

    def fresh_lead(first: Entry, second: Entry) -> Estimate:
        return lead(fresh[first], fresh[second], comb(len(fresh), 2))

    winner, *others = order = sorted(fresh, key=lambda entry: -fresh[entry].merit)
    sentences = list(_sentences(order, fresh[winner], fresh_lead, " on fresh prompts and keys"))
    if (repetition := rematch[winner.id].results[REPETITION.name]).low > 0:
        sentences.append(
            f"It costs diversity: its replies to one prompt are {repetition.value:.1f} points of Self-BLEU-3 "
            "more alike than the model's own."
        )
    again = rematch[winner.id]
    real = [own for own in again.results.values() if again.method == Method.GENERATED or own.metric.name in FORGERIES]
    if broken := winner.objective.broken_by(real):
        sentences.append(f"This time it broke a limit: it {breaches(winner, broken)}.")
    if winner is not ranked[0]:
        sentences.append(f"The campaign's own figures had {named(ranked[0])} in front.")
    rows = [Contender(own, rematch[own.id], fresh_lead(own, winner) if own in others else None) for own in order]
    return Conclusion(
        winner, sentences, rows + [Contender(own, rematch[own.id]) for own in took_part if own not in fresh]
    )


def on_held_back_attacks(order: Sequence[Entry]) -> Iterator[str]:
    """Whether the first entry's lead survives the attacks that no agent was told of."""
    rivals = _rivals(order) if order and order[0].held_back else []
    for rival in rivals:
        own, other = (entry.held_back[entry.method] for entry in alike([order[0], rival]))
        gap = lead(own, other, len(rivals))
        if not gap.excludes_zero:
            verdict = f"cannot be told from {named(rival)}: the gap is {points(gap)}"
        else:
            verdict = f"{'stays ahead of' if gap.value > 0 else 'falls behind'} {named(rival)}, by {points(gap)}"
        yield f"With {own.value:.1f}% {lower(HELD_BACK)}, #{order[0].id} {verdict}."


def _sentences(
    order: Sequence[Entry], best: Result, lead_of: Callable[[Entry, Entry], Estimate], where: str
) -> Iterator[str]:
    winner, figure = order[0], f"{best.value:.1f}% {lower(best.metric)} ({best.low:.1f} to {best.high:.1f})"
    yield f"The best scheme{where} is {named(winner)}, with {figure}."
    yield from on_the_limits(winner)
    yield from (f"It {leads(rival, lead_of(winner, rival), best.metric)}" for rival in _rivals(order))
    yield from on_held_back_attacks(order)


def _rivals(order: Sequence[Entry]) -> list[Entry]:
    """The runner-up, and the best baseline."""
    winner, *others = order
    baselines = [entry for entry in others if entry.role == Role.BASELINE and winner.role != Role.BASELINE]
    return list(dict.fromkeys([*others[:1], *baselines[:1]]))
