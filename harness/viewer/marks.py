"""How a scheme is drawn, the same in every chart."""

from collections.abc import Callable, Iterable, Mapping

from evaluator.metrics import Metric
from harness.results.entries import Entry
from harness.store.models import Campaign
from harness.viewer.charts import Chart
from harness.viewer.words import caption

_COLOURS = 8  # As many as the style sheet has.
Link = Callable[[str, int], str]  # From a page's name and an id to its address.


def colours(campaign: Campaign) -> dict[str, str]:
    """Each line-up's CSS class."""
    return {lineup.name: f"s{place % _COLOURS}" for place, lineup in enumerate(campaign.lineups)}


def colour_of(entry: Entry, palette: Mapping[str, str]) -> str:
    """The CSS class of its line-up, or of a baseline."""
    return palette.get(entry.lineup or "", "neutral")


def axis_title(metric: Metric) -> str:
    return f"{metric.title}, % · {metric.direction}"


def scatter(
    link: Link, chart: Chart, dots: Iterable[tuple[float, float, Entry]], palette: Mapping[str, str], style: str = ""
) -> None:
    """A dot for a scheme that competes, and a cross for any other."""
    for x, y, entry in chart.thinned(list(dots)):
        draw = chart.dot if entry.competes else chart.cross
        draw(x, y, f"{colour_of(entry, palette)} {style}", caption(entry), link("submission", entry.id))
