"""The picture of the Pareto front: the metric that ranks, against the objective's second."""

from collections.abc import Mapping

from harness.results.entries import alike
from harness.results.leaderboard import Leaderboard
from harness.results.sentences import lower
from harness.store.states import Role
from harness.text import clipped
from harness.viewer.axes import linear
from harness.viewer.charts import Chart, staircase
from harness.viewer.marks import Link, axis_title, colour_of, scatter

_MOST_NAMED = 24


def front_chart(board: Leaderboard, palette: Mapping[str, str], link: Link) -> Chart:
    """Every measured scheme, with intervals for the front. Its figures are planted only if all schemes have those."""
    results = {
        entry: (shown.figures[1], shown.figures[0])
        for entry, shown in zip(board.entries, alike(board.entries), strict=True)
    }
    dots = {entry: (across.value, up.value, entry) for entry, (across, up) in results.items()}
    front = sorted(board.front, key=lambda entry: -results[entry][0].merit)
    baselines = [entry for entry in dots if entry.role == Role.BASELINE]
    bounds = [end for entry in front for end in results[entry][1].estimate]
    is_mixed = len({entry.method for entry in board.entries}) > 1
    note = " · from real replies, worst key" * is_mixed
    x = linear(axis_title(board.against), [0, *(dot[0] for dot in dots.values())])
    y = linear(axis_title(board.ranked_by) + note, [*bounds, *(dot[1] for dot in dots.values())])
    chart = Chart(f"{board.ranked_by.title} against {lower(board.against)}", x, y, "tall")
    steps = staircase([dots[entry][:2] for entry in front], x.ticks[0 if board.against.higher_is_better else -1])
    chart.line(steps, "front", filled=board.ranked_by.higher_is_better)
    for entry in front[-_MOST_NAMED:]:
        (across, up), style = results[entry], f"whisker {colour_of(entry, palette)}"
        chart.line([(across.value, up.low), (across.value, up.high)], style)
        chart.line([(across.low, up.value), (across.high, up.value)], style)
    prominent = {*front, *baselines}
    scatter(link, chart, [dot for entry, dot in dots.items() if entry not in prominent], palette, "faint")
    scatter(link, chart, [dots[entry] for entry in baselines if entry not in front], palette)
    scatter(link, chart, [dots[entry] for entry in front], palette, "ringed")
    for entry in list(dict.fromkeys([*front[-1:], *baselines, *front[::-1], *board.entries[:_MOST_NAMED]]))[
        :_MOST_NAMED
    ]:
        chart.label(*dots[entry][:2], clipped(entry.name, 16) if entry.role == Role.BASELINE else f"#{entry.id}")
    return chart
