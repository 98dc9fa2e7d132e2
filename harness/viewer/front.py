"""The picture of the Pareto front: robustness against quality."""

from collections.abc import Mapping

from evaluator.metrics import QUALITY, ROBUSTNESS
from harness.results.axes import result_of
from harness.results.entries import alike
from harness.results.leaderboard import Leaderboard
from harness.store.states import Role
from harness.text import clipped
from harness.viewer.axes import linear
from harness.viewer.charts import Chart, staircase
from harness.viewer.marks import Link, axis_title, colour_of, scatter

_MOST_NAMED = 24


def front_chart(board: Leaderboard, palette: Mapping[str, str], link: Link) -> Chart:
    """Every measured scheme, with intervals for the front. Its figures are planted only if all schemes have those."""
    results = {
        entry: (result_of(shown, QUALITY), result_of(shown, ROBUSTNESS))
        for entry, shown in zip(board.entries, alike(board.entries), strict=True)
    }
    dots = {entry: (across.value, up.value, entry) for entry, (across, up) in results.items()}
    front = sorted(board.front, key=lambda entry: dots[entry][0])
    baselines = [entry for entry in dots if entry.role == Role.BASELINE]
    bounds = [end for entry in front for end in results[entry][1].estimate]
    is_mixed = len({entry.method for entry in board.entries}) > 1
    note = " · from real replies, worst key" * is_mixed
    x = linear(axis_title(QUALITY), [0, *(dot[0] for dot in dots.values())])
    y = linear(axis_title(ROBUSTNESS) + note, [*bounds, *(dot[1] for dot in dots.values())])
    chart = Chart("Robustness against quality distance", x, y, "tall")
    chart.line(staircase([dots[entry][:2] for entry in front], x.ticks[-1]), "front", filled=True)
    for entry in front[-_MOST_NAMED:]:
        (across, up), style = results[entry], f"whisker {colour_of(entry, palette)}"
        chart.line([(across.value, up.low), (across.value, up.high)], style)
        chart.line([(across.low, up.value), (across.high, up.value)], style)
    prominent = {*front, *baselines}
    scatter(link, chart, [dot for entry, dot in dots.items() if entry not in prominent], palette, "faint")
    scatter(link, chart, [dots[entry] for entry in baselines if entry not in front], palette)
    scatter(link, chart, [dots[entry] for entry in front], palette, "ringed")
    for entry in list(dict.fromkeys([*front[-1:], *baselines, *front[::-1]]))[:_MOST_NAMED]:
        chart.label(*dots[entry][:2], clipped(entry.name, 16) if entry.role == Role.BASELINE else f"#{entry.id}")
    return chart
