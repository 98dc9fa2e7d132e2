"""The ranking, and the plane of robustness against quality."""

from collections.abc import Sequence

from evaluator.metrics import Metric
from harness.results.entries import Entry, columns_of
from harness.results.multipliers import GUARANTEED
from harness.viewer.front import front_chart
from harness.viewer.marks import colours
from harness.viewer.visit import Context, Visit

SWITCH = {"submitted": "As submitted", "recommended": "Recommended", "guaranteed": f"×{GUARANTEED:g}"}


def context(visit: Visit) -> Context:
    campaign, address = visit.campaign(), visit.address
    standings = visit.standings(campaign)
    board = standings.board(address.rates)
    columns = columns_of(board.entries[:1])
    entries = _sorted(board.entries, address.sort, columns)
    page = visit.paged(entries[::-1] if address.reverse else entries)
    return {
        "campaign": campaign,
        "colours": colours(campaign),
        "switch": SWITCH,
        "columns": columns,
        "any_planted": any(entry.planted for entry in board.entries),
        "left_out": sum(bool(entry.results) for entry in standings.entries.values()) - len(board.entries),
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
