"""Up to four schemes side by side. The page's script draws them, so that a static site can offer any four."""

from evaluator.metrics import CLEAN, Kind, Metric
from harness.results.axes import result_of
from harness.results.entries import Entry, alike, metrics_among
from harness.store.states import Role
from harness.text import clipped, inert
from harness.viewer.visit import Context, Visit
from harness.viewer.words import interval

MOST_COMPARED = 4
_SHORTLIST = 300


def context(visit: Visit) -> Context:
    campaign = visit.campaign()
    board = visit.standings(campaign).board()
    front = [entry.id for entry in board.front]
    baselines = [entry.id for entry in board.entries if entry.role == Role.BASELINE]
    kept = {*front, *baselines, *(int(id) for id in visit.address.ids.split(",") if id)}
    offered = [entry for n, entry in enumerate(board.entries) if visit.static or n < _SHORTLIST or entry.id in kept]
    suggested = dict.fromkeys([*front[:1], *front[-1:], *baselines[:1], *(entry.id for entry in board.entries[:3])])
    axes = [metric for metric in metrics_among(offered) if metric.name != CLEAN or metric.counts_towards]
    return {
        "campaign": campaign,
        "planted": all(entry.planted for entry in offered),
        "slots": MOST_COMPARED,
        "left_out": len(board.entries) - len(offered),
        "data": {
            "axes": [{"title": inert(metric.title), "distance": metric.kind == Kind.DISTANCE} for metric in axes],
            "schemes": [_scheme(visit, entry, axes) for entry in alike(offered)],
            "suggested": list(suggested)[:3],
        },
    }


def _scheme(visit: Visit, entry: Entry, axes: list[Metric]) -> Context:
    results = [result_of(entry, metric) for metric in axes]
    return {
        "id": entry.id,
        "name": inert(f"#{entry.id} {clipped(entry.name, 40)}"),
        "about": inert(entry.author + ("" if entry.counts else f" · {entry.verdict}")),
        "link": visit.link("submission", entry.id),
        "values": [round(result.value, 3) for result in results],
        "intervals": list(map(interval, results)),
    }
