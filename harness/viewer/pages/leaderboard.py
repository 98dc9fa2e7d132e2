"""The ranking, and the plane of robustness against quality."""

from collections.abc import Mapping, Sequence

from evaluator.metrics import QUALITY, ROBUSTNESS, Metric
from harness.results.entries import Entry, columns_of
from harness.results.leaderboard import Leaderboard
from harness.results.multipliers import GUARANTEED
from harness.store.states import Role
from harness.viewer.axes import linear
from harness.viewer.charts import Chart, staircase
from harness.viewer.marks import axis_title, colour_of, colours, scatter
from harness.viewer.visit import Context, Visit
from harness.viewer.words import clipped

SWITCH = {"submitted": "As submitted", "recommended": "Recommended", "guaranteed": f"×{GUARANTEED:g}"}
_MOST_NAMED = 24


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
        "plane": _plane(visit, board, colours(campaign)) if board.entries else None,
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


def _plane(visit: Visit, board: Leaderboard, palette: Mapping[str, str]) -> Chart:
    results = {entry: (across, up) for entry, up, across in board.measured}
    dots = {entry: (across.value, up.value, entry) for entry, (across, up) in results.items()}
    front, baselines = board.front[::-1], [entry for entry in dots if entry.role == Role.BASELINE]
    bounds = [end for entry in front for end in results[entry][1].estimate]
    x = linear(axis_title(QUALITY), [0, *(dot[0] for dot in dots.values())])
    y = linear(axis_title(ROBUSTNESS), [*bounds, *(dot[1] for dot in dots.values())])
    chart = Chart("Robustness against quality distance", x, y, "tall")
    chart.line(staircase([dots[entry][:2] for entry in front], x.ticks[-1]), "front", filled=True)
    for entry in front[-_MOST_NAMED:]:
        (across, up), style = results[entry], f"whisker {colour_of(entry, palette)}"
        chart.line([(across.value, up.low), (across.value, up.high)], style)
        chart.line([(across.low, up.value), (across.high, up.value)], style)
    prominent = {*front, *baselines}
    scatter(visit, chart, [dot for entry, dot in dots.items() if entry not in prominent], palette, "faint")
    scatter(visit, chart, [dots[entry] for entry in baselines if entry not in front], palette)
    scatter(visit, chart, [dots[entry] for entry in front], palette, "ringed")
    for entry in list(dict.fromkeys([*front[-1:], *baselines, *front[::-1]]))[:_MOST_NAMED]:
        chart.label(*dots[entry][:2], clipped(entry.name, 16) if entry.role == Role.BASELINE else f"#{entry.id}")
    return chart
