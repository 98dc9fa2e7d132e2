"""How results moved over a campaign, against submissions and against dollars."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from evaluator.metrics import Metric
from harness.budget.report import settled_dollars
from harness.results.entries import Entry, aims_of, alike
from harness.results.lineage import ideas
from harness.results.sentences import leads, lower, named
from harness.store.models import NANO, Agent, Campaign, Charge, Submission
from harness.store.states import ChargeState, Role, Status
from harness.text import clipped
from harness.viewer.axes import counting, linear
from harness.viewer.charts import Chart, staircase
from harness.viewer.marks import axis_title, colour_of, colours, scatter
from harness.viewer.standings import Standings
from harness.viewer.visit import Context, Visit
from harness.viewer.words import caption, ordinal

_MOST_REFERENCES = 12
_MOST_LABELLED = 40
_MOST_PRICED = 20  # Of a line-up's records, as each costs a query.
ByLineup = Mapping[str, Sequence[Entry]]
Valued = list[tuple[float, Entry]]  # Entries, each with its value for one metric.


def context(visit: Visit) -> Context:
    campaign = visit.campaign()
    standings = visit.standings(campaign)
    entries = alike(list(standings.entries.values()))
    submitted = [entry for entry in entries if entry.id in standings.numbers]
    baselines = [entry for entry in entries if entry.role == Role.BASELINE]
    by_lineup = {lineup.name: [e for e in submitted if e.lineup == lineup.name] for lineup in campaign.lineups}
    best, baseline, aims = best_of(submitted), best_of(baselines), aims_of(entries)
    page = visit.paged(entries[::-1])
    return {
        "campaign": campaign,
        "colours": colours(campaign),
        "conclusion": _conclusion(standings, best, baseline),
        "submitted": len(submitted),
        "accepted": sum(entry.counts for entry in submitted),
        "usd": settled_dollars(visit.session, campaign),
        "best": best,
        "planted": any(entry.planted for entry in entries),
        "baseline": baseline,
        "aims": aims,
        "charts": [_progress(visit, campaign, standings, by_lineup, baselines, aim, aims[aim]) for aim in (0, 1)],
        "spending": _spending(visit, campaign, by_lineup, baselines, aims[0]) if campaign.nano_usd else None,
        "page": page,
        "ideas": ideas(visit.session, page.items, standings.entries),
    }


def _conclusion(standings: Standings, best: Entry | None, baseline: Entry | None) -> str:
    if not best:
        return "No submission has a rank yet."
    said = f"The best submission, {named(best)},"
    if not baseline:
        return f"{said} has no ranked baseline to beat."
    return f"{said} {leads(baseline, standings.board.lead(best, baseline), standings.board.ranked_by)}"


def _records(entries: Iterable[Entry], aim: int) -> Valued:
    """Those that stand, and were better than all before. `aim` is a metric's place among their figures."""
    found, best = [], -float("inf")
    for entry in entries:
        if entry.is_measured and entry.merits[aim] > best and entry.competes:
            found.append((entry.figures[aim].value, entry))
            best = entry.merits[aim]
    return found


def dollars_until(session: Session, submission_id: int) -> float:
    """What its line-up had spent: earlier agents, its author until it was sent, and the gradings up to its own."""
    submission = session.get_one(Submission, submission_id)
    lineup_id, agent_id = submission.lineup_id, submission.agent_id
    parts = [
        select(func.sum(Agent.nano_usd)).where(Agent.lineup_id == lineup_id, Agent.id < agent_id),
        select(func.sum(Charge.nano_usd)).where(
            Charge.agent_id == agent_id, Charge.state != ChargeState.OPEN, Charge.reserved_at <= submission.created_at
        ),
        select(func.sum(Submission.nano_usd)).where(Submission.lineup_id == lineup_id, Submission.id <= submission_id),
    ]
    return sum(int(session.scalar(part) or 0) for part in parts) / NANO


def best_of(entries: Iterable[Entry]) -> Entry | None:
    ranked = (entry for entry in entries if entry.competes and entry.figures)
    return max(ranked, key=lambda entry: entry.merits[0], default=None)


def _valued(entries: Iterable[Entry], aim: int) -> Valued:
    return [(entry.figures[aim].value, entry) for entry in entries if entry.is_measured]


def _progress(
    visit: Visit,
    campaign: Campaign,
    standings: Standings,
    by_lineup: ByLineup,
    baselines: list[Entry],
    aim: int,
    metric: Metric,
) -> Chart:
    numbers, palette, title = standings.numbers, colours(campaign), axis_title(metric)
    own, levels = [entry for entries in by_lineup.values() for entry in entries], _valued(baselines, aim)
    dots = [(numbers[entry.id], value, entry) for value, entry in _valued(own, aim)]
    values = [value for _, value, _ in dots] + [value for value, _ in levels]
    x = counting("Each line-up's submissions, in order", max(map(len, by_lineup.values()), default=0), ordinal)
    chart = Chart(f"{title}, by submission", x, linear(title, values or [0, 100]), "striped")
    _add_baselines(visit, chart, levels)
    scatter(visit.link, chart, dots, palette, "faint")
    labelled = dots if len(dots) <= _MOST_LABELLED else []
    for lineup, entries in by_lineup.items():
        best = [(numbers[entry.id], value, entry) for value, entry in _records(entries, aim)]
        chart.line(staircase([point[:2] for point in best], len(entries)), f"{palette[lineup]} bold")
        scatter(visit.link, chart, best, palette)
        labelled = best[: -_MOST_LABELLED // 4 : -1] + labelled
    for place, value, entry in dict.fromkeys(labelled):
        chart.label(place, value, f"#{entry.id}")
    refused = [(numbers[entry.id], 0.0, entry) for entry in own if entry.status in (Status.REJECTED, Status.CRASHED)]
    for number, _, entry in chart.thinned(refused):
        chart.cross(number, None, colour_of(entry, palette), caption(entry), visit.link("submission", entry.id))
    return chart


def _spending(visit: Visit, campaign: Campaign, by_lineup: ByLineup, baselines: list[Entry], metric: Metric) -> Chart:
    """`metric` is the one that ranks, so the first of an entry's figures."""
    priced = {lineup: _thinned(_records(entries, 0)) for lineup, entries in by_lineup.items()}
    dollars, levels = visit.memory.dollars[campaign.label], _valued(baselines, 0)
    for id in {entry.id for own in priced.values() for _, entry in own}.difference(dollars):
        dollars[id] = dollars_until(visit.session, id)
    best = {lineup: [(dollars[entry.id], value, entry) for value, entry in own] for lineup, own in priced.items()}
    spent = {lineup.name: lineup.nano_usd / NANO for lineup in campaign.lineups}
    values = [value for own in (*priced.values(), levels) for value, _ in own]
    x = linear("Dollars spent by the line-up", [0, *spent.values()], "${:,g}".format)
    y = linear(f"Best {lower(metric)} so far, %", values or [0, 100])
    chart = Chart(f"The best {lower(metric)} against dollars spent", x, y, "striped")
    _add_baselines(visit, chart, levels)
    palette = colours(campaign)
    for lineup, dots in best.items():
        chart.line(staircase([dot[:2] for dot in dots], spent[lineup]), f"{palette[lineup]} bold")
        scatter(visit.link, chart, dots, palette)
    return chart


def _thinned(found: Valued) -> Valued:
    """Evenly, and always the last."""
    return found[:: -max(-(-len(found) // _MOST_PRICED), 1)][::-1]


def _add_baselines(visit: Visit, chart: Chart, levels: Valued) -> None:
    for value, entry in levels[:_MOST_REFERENCES]:
        label, style = ("", "") if entry.competes else (" ✗", "invalid")
        link = visit.link("submission", entry.id)
        chart.reference(value, clipped(entry.name, 13) + label, style, caption(entry), link)
