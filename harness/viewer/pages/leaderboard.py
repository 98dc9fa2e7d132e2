"""The ranking, and the plane of its two metrics."""

from collections.abc import Sequence

from evaluator.metrics import Metric
from harness.results.conclusion import on_held_back_attacks
from harness.results.entries import Entry, aims_of, columns_of
from harness.results.multipliers import GUARANTEED
from harness.results.sentences import on_the_ranking
from harness.viewer.front import front_chart
from harness.viewer.marks import colours
from harness.viewer.visit import Context, Visit

SWITCH = {"submitted": "As submitted", "recommended": "Recommended", "guaranteed": f"×{GUARANTEED:g}"}


def context(visit: Visit) -> Context:
    campaign, address = visit.campaign(), visit.address
    board = visit.standings(campaign, address.rates).board
    columns = columns_of(board.entries[:1])
    entries = _sorted(board.entries, address.sort, columns)
    page = visit.paged(entries[::-1] if address.reverse else entries)
    return {
        "campaign": campaign,
        "colours": colours(campaign),
        "switch": SWITCH,
        "conclusion": " ".join([*on_the_ranking(board.top()), *on_held_back_attacks(board.ranked)]),
        "columns": columns,
        "aims": aims_of(board.entries),
        "any_planted": any(entry.planted for entry in board.entries),
        "left_out": sum(entry.is_measured for entry in visit.standings(campaign).entries.values()) - len(board.entries),
        "plane": front_chart(board, colours(campaign), visit.link) if board.entries else None,
        "page": page,
        "places": board.places(page.items),
    }


def _sorted(entries: list[Entry], column: str, metrics: Sequence[Metric]) -> list[Entry]:
    """Best first. An unknown column leaves the board's own order."""
    if column == "name":
        return sorted(entries, key=lambda entry: entry.name.casefold())
    if not (metric := next((metric for metric in metrics if metric.name == column), None)):
        return entries
    return sorted(entries, key=lambda entry: -result.merit if (result := entry.result(metric)) else float("inf"))
