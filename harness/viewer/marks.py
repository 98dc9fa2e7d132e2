"""How a scheme is drawn, the same in every chart."""

from collections.abc import Iterable, Mapping

from harness.results.leaderboard import ATTACKS, Entry, Metrics
from harness.store.models import Campaign
from harness.store.states import Status
from harness.viewer.charts import Chart
from harness.viewer.visit import Visit
from harness.viewer.words import caption

_COLOURS = 8  # As many as the style sheet has.


def colours(campaign: Campaign) -> dict[str, str]:
    """Each line-up's CSS class."""
    return {lineup.name: f"s{place % _COLOURS}" for place, lineup in enumerate(campaign.lineups)}


def counts(entry: Entry) -> bool:
    """Whether its results stand."""
    return entry["status"] == Status.ACCEPTED and entry["disqualified"] is None


def rates_among(metrics: Metrics) -> list[str]:
    """The others are distances. Only rates carry the strength of their evidence, which tells a plug-in's apart."""
    return [name for name, metric in metrics.items() if name in ("clean", *ATTACKS) or "median_neg_log10_p" in metric]


def scatter(
    visit: Visit, chart: Chart, dots: Iterable[tuple[float, float, Entry]], palette: Mapping[str, str], style: str = ""
) -> None:
    """A dot for a scheme whose results stand, and a cross for any other."""
    for x, y, entry in chart.thinned(list(dots)):
        draw = chart.dot if counts(entry) else chart.cross
        colour = palette.get(entry["lineup"], "neutral")
        draw(x, y, f"{colour} {style}", caption(entry), visit.link("submission", entry["id"]))
