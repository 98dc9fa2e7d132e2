"""The ranking, and the plane of robustness against quality."""

from collections.abc import Mapping, Sequence

from harness.results.leaderboard import Entry
from harness.results.multipliers import GUARANTEED
from harness.store.states import Role
from harness.viewer.axes import linear
from harness.viewer.charts import Chart, staircase
from harness.viewer.marks import colours, rates_among, scatter
from harness.viewer.visit import Context, Visit
from harness.viewer.words import clipped

SWITCH = {"submitted": "As submitted", "recommended": "Recommended", "guaranteed": f"×{GUARANTEED:g}"}
_MOST_NAMED = 24


def context(visit: Visit) -> Context:
    campaign, address = visit.campaign(), visit.address
    standings = visit.standings(campaign)
    board = standings.board(address.rates)
    measured = sum(bool(entry["robustness"] and entry["quality"]) for entry in standings.entries.values())
    metrics = board[0]["metrics"] if board else {}
    rates = rates_among(metrics)
    rows = _sorted(board, address.sort, higher_first=address.sort in ("robustness", *rates))
    return {
        "campaign": campaign,
        "colours": colours(campaign),
        "switch": SWITCH,
        "rates": rates,
        "distances": [name for name in metrics if name not in rates],
        "left_out": measured - len(board),
        "plane": _plane(visit, board, colours(campaign)) if board else None,
        "page": visit.paged(rows[::-1] if address.reverse else rows),
    }


def _sorted(board: list[Entry], column: str, higher_first: bool) -> list[Entry]:
    """Best first. An unknown column leaves the board's own order."""
    if column == "name":
        return sorted(board, key=lambda row: row["name"].casefold())

    def badness(row: Entry) -> float:
        estimate = row[column] if column in ("robustness", "quality") else row["metrics"].get(column)
        return float("inf") if estimate is None else -estimate["value"] if higher_first else estimate["value"]

    return sorted(board, key=badness) if column else board


def _plane(visit: Visit, board: Sequence[Entry], palette: Mapping[str, str]) -> Chart:
    dots = [(row["quality"]["value"], row["robustness"]["value"], row) for row in board]
    front = [dot for dot in reversed(dots) if dot[2]["front"]]
    baselines = [dot for dot in dots if dot[2]["role"] == Role.BASELINE]
    bounds = [row["robustness"][end] for _, _, row in front for end in ("low", "high")]
    x = linear("Quality distance, % · lower is better", [0, *(dot[0] for dot in dots)])
    y = linear("Robustness, % detected · higher is better", [*bounds, *(dot[1] for dot in dots)])
    chart = Chart("Robustness against quality distance", x, y, "tall")
    chart.line(staircase([dot[:2] for dot in front], x.ticks[-1]), "front", filled=True)
    for across, up, row in front[-_MOST_NAMED:]:
        style = f"whisker {palette.get(row['lineup'], 'neutral')}"
        chart.line([(across, row["robustness"][end]) for end in ("low", "high")], style)
        chart.line([(row["quality"][end], up) for end in ("low", "high")], style)
    scatter(
        visit, chart, [dot for dot in dots if dot[2]["role"] != Role.BASELINE and not dot[2]["front"]], palette, "faint"
    )
    scatter(visit, chart, [dot for dot in baselines if not dot[2]["front"]], palette)
    scatter(visit, chart, front, palette, "ringed")
    named = {dot[2]["id"]: dot for dot in [*front[-1:], *baselines, *front[::-1]]}
    for across, up, row in list(named.values())[:_MOST_NAMED]:
        chart.label(across, up, clipped(row["name"], 16) if row["role"] == Role.BASELINE else f"#{row['id']}")
    return chart
