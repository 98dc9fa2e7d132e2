"""Results as tables. Every string from the database passes through `inert`."""

from collections.abc import Sequence

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from evaluator.metrics import QUALITY, SUMMARIES, Method, Metric
from evaluator.results import Result
from harness.cli.console import out
from harness.cli.fitting import FittingTable
from harness.results.entries import Entry, aims_of, columns_of
from harness.results.places import Place
from harness.results.sentences import breaches, on_the_ranking
from harness.store.states import Status
from harness.text import inert

_STATUS_STYLES = {"accepted": "green", "rejected": "red", "crashed": "red", "disqualified": "red", "fault": "yellow"}
_MARKS = {  # The sign, its style and its meaning.
    "resolved": ("●", "green", "Pareto front, resolved"),
    "front": ("●?", "green", "Pareto front, unresolved"),
    "near_front": ("○", "green", "near the front"),
    "invalid": ("✗", "red", "invalid or disqualified"),
    "beyond": ("!", "yellow", "beyond a limit of the objective"),
}


def table(*headings: str, right: Sequence[int] = ()) -> Table:
    """An empty table in the house style. The columns whose places are in `right` hold figures."""
    made = FittingTable()
    for place, heading in enumerate(headings):
        made.add_column(heading, justify="right" if place in right else "left", no_wrap=place in right)
    return made


def plain(text: object, style: str = "") -> Text:
    """Any text as one harmless line."""
    return Text(inert(text, one_line=True), style)


def show_leaderboard(places: Sequence[Place], more: Sequence[str] = ()) -> None:
    """Print the ranking, under its conclusion and any `more` sentences. The parts of quality are left out."""
    if not places:
        out.print("Nothing has been evaluated yet.")
        return
    out.print(inert(" ".join([*on_the_ranking(places), *more])), "", sep="\n", style="bold")
    entries = [place.entry for place in places]
    aims = aims_of(entries)
    columns = [metric for metric in columns_of(entries) if metric.counts_towards != QUALITY.name or metric in aims]
    headings = ["Rank", "", "ID", "Scheme", *(inert(metric.heading) for metric in columns)]
    any_planted = any(place.entry.planted for place in places)
    board = table(*headings, right=[number for number in range(len(headings)) if number not in (1, 3)])
    for place in places:
        entry, mark = place.entry, _mark(place)
        board.add_row(
            f"{'=' * place.tied}{place.rank}" if place.rank else "",
            Text(*_MARKS[mark][:2]) if mark else "",
            str(entry.id),
            Text("\n").join([_name(entry), Text.assemble(plain(entry.author, "dim"), _flaw(entry))]),
            *(_figure(entry, metric, metric in aims, any_planted) for metric in columns),
        )
    out.print(board)
    marks = set(map(_mark, places))
    legend = [
        Text.assemble((sign, style), f" {meaning}") for mark, (sign, style, meaning) in _MARKS.items() if mark in marks
    ]
    out.print(Text("\n") + Text("   ").join(legend + [Text("= tied")] * any(place.tied for place in places)))
    for aim in aims:
        out.print(inert(f"{aim.heading} ({aim.direction}): {aim.explanation}"), style="dim")
    if any_planted:
        out.print(
            'Planted rates come from the bank, and "real" is the check on them from real replies. '
            "Two schemes are ranked by planted figures only if both have them.",
            style="dim",
        )
    out.print(
        "Under each is its 95% interval. Ranks compare schemes prompt by prompt, so they "
        "can differ where intervals overlap. A place is resolved if luck cannot explain it.",
        style="dim",
    )


def show_history(entries: Sequence[Entry]) -> None:
    """Print a line for each entry, with its verdict and summaries."""
    aims = aims_of(entries)
    listing = table(
        "ID", "Scheme", "Status", *(inert(aim.heading) for aim in aims), right=(0, *range(3, 3 + len(aims)))
    )
    for entry in entries:
        figures = (_with_method(result) if result else "" for result in map(entry.result, aims))
        status = Text("\n").join(filter(None, [_status(entry), plain(", ".join(entry.failed_checks), "dim")]))
        listing.add_row(str(entry.id), Text("\n").join([_name(entry), plain(entry.author, "dim")]), status, *figures)
    out.print(listing if entries else "Nothing has been submitted yet.")


def show_headline(entry: Entry) -> None:
    """Print who submitted a scheme, its verdict and the reason for that."""
    out.print(Text.assemble(plain(f"#{entry.id} {entry.name}", "bold"), f" ({inert(entry.author)}): ", _status(entry)))
    for line in filter(None, [entry.message, entry.disqualified]):
        out.print(inert(line))
    if entry.counts and entry.broken_limits:
        out.print(inert(f"It has no rank, since it {breaches(entry)}."))
    if entry.status == Status.FAULT:
        out.print("Grading met a fault of ours. It used no budget, and the scheme may be submitted again.")


def show_verdict(entry: Entry) -> None:
    """Print all that an agent is told of a submission."""
    show_headline(entry)
    for check in entry.checks:
        out.print(Text.assemble(("  pass ", "green") if check.passed else ("  FAIL ", "bold red"), plain(check.name)))
    metrics = table("Metric", "%", "95% interval", "Median −log10 p", "Method", right=(1, 2, 3))
    for result in (*entry.planted.values(), *entry.generated.all_results):
        median = "" if result.evidence is None else f"{result.evidence:.1f}"
        style = "bold" if result.metric in SUMMARIES else ""
        figures = f"{result.value:.1f}", _interval(result), median
        metrics.add_row(plain(result.metric.name), *figures, result.method, style=style)
    if entry.results:
        out.print(Padding(metrics, (1, 0, 0, 0), expand=False))


def show_section(title: str, text: str) -> None:
    """Print a text under a title. It is indented, so that what an agent wrote cannot pass for a heading or verdict."""
    if text.strip():
        out.print(Text(f"\n{inert(title, one_line=True)}", "bold"))
        for line in inert(text).rstrip().split("\n"):
            out.print(f"  {line}".rstrip(), soft_wrap=True)


def _mark(place: Place) -> str:
    if not place.rank:
        return "beyond" if place.entry.counts else "invalid"
    return "resolved" if place.front_resolved else "front" if place.front else "near_front" * place.near_front


def _name(entry: Entry) -> Text:
    name = plain(entry.name)
    name.truncate(60, overflow="ellipsis")
    return name


def _status(entry: Entry) -> Text:
    return plain(entry.verdict, _STATUS_STYLES.get(entry.verdict, ""))


def _flaw(entry: Entry) -> Text:
    if entry.counts and entry.broken_limits:
        return Text(inert(f", breaks {', '.join(own.metric.name for own in entry.broken_limits)}"), "yellow")
    failed = ", ".join(entry.failed_checks) if entry.disqualified is None else ""
    return Text("" if entry.counts else inert(f", fails {failed}" if failed else f", {entry.verdict}"), "red")


def _figure(entry: Entry, metric: Metric, is_an_aim: bool, says_method: bool) -> Text:
    """Only what the objective names has room for its interval, and for how its rates were made."""
    if not (result := entry.result(metric)) or not is_an_aim:
        return Text(f"{result.value:.0f}" if result else "")
    lines = [_interval(result)]
    if says_method and metric.higher_is_better:
        lines.append(result.method)
    if result.method == Method.PLANTED and (check := entry.generated.result(metric)):
        lines.append(f"real {check.value:.1f}")
    return Text.assemble((f"{result.value:.1f}", "bold"), "\n", ("\n".join(lines), "dim"))


def _with_method(result: Result) -> Text:
    return Text.assemble(f"{result.value:.1f}", ("\nplanted" if result.method == Method.PLANTED else "", "dim"))


def _interval(result: Result) -> str:
    digits = 0 if result.high - result.low >= 10 else 1
    return f"{result.low:.{digits}f}–{result.high:.{digits}f}"
