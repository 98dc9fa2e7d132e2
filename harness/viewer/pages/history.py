"""How results moved over a campaign, against submissions and against dollars."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from harness.results.leaderboard import Entry
from harness.store.models import NANO, Agent, Campaign, Charge, Submission
from harness.store.states import Role, Status
from harness.viewer.axes import counting, linear
from harness.viewer.charts import Chart, staircase
from harness.viewer.marks import colours, counts, scatter
from harness.viewer.standings import Standings
from harness.viewer.visit import Context, Visit
from harness.viewer.words import caption, clipped

_TITLES = {
    "robustness": "Robustness, % detected · higher is better",
    "quality": "Quality distance, % · lower is better",
}
_MOST_REFERENCES = 12
_MOST_PRICED = 20  # Of a line-up's records, as each costs a query.
ByLineup = Mapping[str, Sequence[Entry]]


def context(visit: Visit) -> Context:
    campaign = visit.campaign()
    standings = visit.standings(campaign)
    entries = list(standings.entries.values())
    submitted = [standings.entries[id] for id in standings.numbers]
    baselines = [entry for entry in entries if entry["role"] == Role.BASELINE and entry["robustness"]]
    by_lineup = {lineup.name: [e for e in submitted if e["lineup"] == lineup.name] for lineup in campaign.lineups}
    return {
        "campaign": campaign,
        "colours": colours(campaign),
        "submitted": len(submitted),
        "accepted": sum(map(counts, submitted)),
        "best": most_robust(submitted),
        "baseline": most_robust(baselines),
        "charts": {name: _progress(visit, campaign, standings, by_lineup, baselines, name) for name in _TITLES},
        "spending": _spending(visit, campaign, by_lineup, baselines) if campaign.nano_usd else None,
        "page": visit.paged(entries[::-1]),
    }


def records(entries: Iterable[Entry], name: str) -> list[Entry]:
    """Those that stand, and were better than all before."""
    sign, found, best = 1 if name == "robustness" else -1, [], -float("inf")
    for entry in entries:
        if entry[name] and sign * entry[name]["value"] > best and counts(entry):
            found.append(entry)
            best = sign * entry[name]["value"]
    return found


def dollars_until(session: Session, submission_id: int) -> float:
    """What its line-up had spent: earlier agents, its author until it was sent, and the gradings up to its own."""
    submission = session.get_one(Submission, submission_id)
    lineup_id, agent_id = submission.lineup_id, submission.agent_id
    parts = [
        select(func.sum(Agent.nano_usd)).where(Agent.lineup_id == lineup_id, Agent.id < agent_id),
        select(func.sum(Charge.nano_usd)).where(
            Charge.agent_id == agent_id, Charge.reserved_at <= submission.created_at
        ),
        select(func.sum(Submission.nano_usd)).where(Submission.lineup_id == lineup_id, Submission.id <= submission_id),
    ]
    return sum(int(session.scalar(part) or 0) for part in parts) / NANO


def most_robust(entries: Iterable[Entry]) -> Entry | None:
    return next(reversed(records(entries, "robustness")), None)


def _progress(
    visit: Visit, campaign: Campaign, standings: Standings, by_lineup: ByLineup, baselines: Sequence[Entry], name: str
) -> Chart:
    numbers, palette = standings.numbers, colours(campaign)
    own = [entry for entries in by_lineup.values() for entry in entries]
    dots = [(numbers[entry["id"]], entry[name]["value"], entry) for entry in own if entry[name]]
    values = [value for _, value, _ in dots] + [entry[name]["value"] for entry in baselines if entry[name]]
    x = counting("Submission number in its line-up", max(map(len, by_lineup.values()), default=0))
    chart = Chart(f"{_TITLES[name]}, by submission", x, linear(_TITLES[name], values or [0, 100]), "striped")
    _add_baselines(visit, chart, baselines, name)
    scatter(visit, chart, dots, palette, "faint")
    for lineup, entries in by_lineup.items():
        best = [(numbers[entry["id"]], entry[name]["value"], entry) for entry in records(entries, name)]
        chart.line(staircase([point[:2] for point in best], len(entries)), f"{palette[lineup]} bold")
        scatter(visit, chart, best, palette)
    refused = [(numbers[e["id"]], 0.0, e) for e in own if e["status"] in (Status.REJECTED, Status.CRASHED)]
    for number, _, entry in chart.thinned(refused):
        chart.cross(number, None, palette[entry["lineup"]], caption(entry), visit.link("submission", entry["id"]))
    return chart


def _spending(visit: Visit, campaign: Campaign, by_lineup: ByLineup, baselines: Sequence[Entry]) -> Chart:
    priced = {lineup: _thinned(records(entries, "robustness")) for lineup, entries in by_lineup.items()}
    dollars = visit.memory.dollars
    for id in {entry["id"] for entries in priced.values() for entry in entries}.difference(dollars):
        dollars[id] = dollars_until(visit.session, id)
    best = {
        lineup: [(dollars[entry["id"]], entry["robustness"]["value"], entry) for entry in entries]
        for lineup, entries in priced.items()
    }
    spent = {lineup.name: lineup.nano_usd / NANO for lineup in campaign.lineups}
    values = [dot[1] for dots in best.values() for dot in dots] + [entry["robustness"]["value"] for entry in baselines]
    x = linear("Dollars spent by the line-up", [0, *spent.values()], "${:,g}".format)
    y = linear("Best robustness so far, % detected", values or [0, 100])
    chart = Chart("The best robustness against dollars spent", x, y, "striped")
    _add_baselines(visit, chart, baselines, "robustness")
    palette = colours(campaign)
    for lineup, dots in best.items():
        chart.line(staircase([dot[:2] for dot in dots], spent[lineup]), f"{palette[lineup]} bold")
        scatter(visit, chart, dots, palette)
    return chart


def _thinned(entries: Sequence[Entry]) -> Sequence[Entry]:
    """Evenly, and always the last."""
    return entries[:: -max(-(-len(entries) // _MOST_PRICED), 1)][::-1]


def _add_baselines(visit: Visit, chart: Chart, baselines: Sequence[Entry], name: str) -> None:
    for entry in baselines[:_MOST_REFERENCES]:
        if entry[name]:
            label, style = ("", "") if counts(entry) else (" ✗", "invalid")
            link = visit.link("submission", entry["id"])
            chart.reference(entry[name]["value"], clipped(entry["name"], 13) + label, style, caption(entry), link)
