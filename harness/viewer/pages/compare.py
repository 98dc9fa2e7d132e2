"""Up to four schemes side by side. The page's script draws the radar, so that a static site can offer any four."""

from typing import NamedTuple

from evaluator.metrics import CLEAN, FORGERIES, Kind, Metric
from evaluator.paired import difference, lead
from evaluator.results import Estimate, Result
from harness.results.differences import Change, differences
from harness.results.entries import Entry, alike, columns_of, metrics_among
from harness.results.sentences import capitalised, leads, named
from harness.store.models import Submission
from harness.store.specs import stored_spec
from harness.store.states import Role
from harness.text import clipped, inert
from harness.viewer.visit import Context, Visit
from harness.viewer.words import interval

MOST_COMPARED = 4
_SHORTLIST = 300
_MOST_LINES = 1_000  # Of each change in code.


class Pair(NamedTuple):
    """A scheme against the first of those that are compared."""

    entry: Entry
    sentence: str
    gaps: dict[str, Estimate]  # Its results less the first's, by metric.
    changes: list[Change]


def context(visit: Visit) -> Context:
    campaign = visit.campaign()
    standings = visit.standings(campaign)
    board, asked = standings.board, [int(id) for id in visit.address.ids.split(",") if id]
    known = [id for id in dict.fromkeys(asked) if id in standings.entries and standings.entries[id].figures]
    front = [entry.id for entry in board.front]
    baselines = [entry.id for entry in board.entries if entry.role == Role.BASELINE]
    company = [
        *front[:1],
        *front[-1:],
        *(id for id in baselines if standings.entries[id].competes),
        *(entry.id for entry in board.entries[:3]),
    ]
    ids = known if len(asked) > 1 and known else list(dict.fromkeys([*known, *company]))[:3]
    visit.pin(ids=",".join(map(str, asked if len(asked) > 1 and known else ids)))
    kept = {*front[:_SHORTLIST], *baselines, *ids}
    offered = [entry for place, entry in enumerate(board.entries) if place < _SHORTLIST or entry.id in kept]
    # So that the radar and the differences show the same figures, whichever schemes are chosen next.
    shown = {entry.id: entry for entry in alike(offered)}
    hidden = {CLEAN, *FORGERIES}.difference(*(entry.objective.names for entry in offered[:1]))
    axes = [metric for metric in metrics_among(offered) if metric.name not in hidden or metric.counts_towards]
    return {
        "campaign": campaign,
        "planted": all(entry.planted for entry in offered),
        "slots": MOST_COMPARED,
        "left_out": len(board.entries) - len(offered),
        "unknown": [id for id in asked if id and id not in known],
        "first": shown[ids[0]] if ids else None,
        "pairs": [_pair(visit, shown[ids[0]], shown[id], len(ids) - 1) for id in ids[1:]],
        "columns": columns_of(offered[:1]),
        "data": {
            "axes": [_axis(metric) for metric in axes],
            "schemes": [_scheme(visit, entry, axes) for entry in shown.values()],
            "chosen": ids,
        },
    }


def _pair(visit: Visit, first: Entry, other: Entry, comparisons: int) -> Pair:
    ahead, behind = sorted((first, other), key=lambda entry: -entry.figures[0].merit)
    gap = lead(ahead.figures[0], behind.figures[0], comparisons)
    sentence = capitalised(f"{named(ahead)} {leads(behind, gap, ahead.figures[0].metric)}")
    gaps = {own.metric.name: difference(own, _result(first, own.metric), comparisons) for own in other.all_results}
    old, new = (stored_spec(visit.session.get_one(Submission, entry.id)) for entry in (first, other))
    return Pair(other, sentence, gaps, differences(old, new, _MOST_LINES))


def _result(entry: Entry, metric: Metric) -> Result:
    """For an entry that is known to have one."""
    result = entry.result(metric)
    assert result
    return result


def _axis(metric: Metric) -> Context:
    kinds = {Kind.RATE: "detected", Kind.DISTANCE: "distance", Kind.FORGERY: "flagged"}
    return {"title": inert(metric.title), "kind": kinds[metric.kind], "distance": not metric.higher_is_better}


def _scheme(visit: Visit, entry: Entry, axes: list[Metric]) -> Context:
    results = [_result(entry, metric) for metric in axes]
    return {
        "id": entry.id,
        "name": inert(f"#{entry.id} {clipped(entry.name, 40)}"),
        "about": inert(entry.author + ("" if entry.counts else f" · {entry.verdict}")),
        "link": visit.link("submission", entry.id),
        "values": [round(result.value, 3) for result in results],
        "intervals": list(map(interval, results)),
    }
