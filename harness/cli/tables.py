"""Results as tables for 80 columns. Every string from the database passes through `inert`."""

from collections.abc import Sequence

from rich import box
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from evaluator.metrics import QUALITY, SUMMARIES, Method, Metric
from evaluator.results import Result
from harness.cli.console import out
from harness.results.entries import Entry, columns_of
from harness.results.places import Place
from harness.store.states import Status
from harness.text import inert

_STATUS_STYLES = {"accepted": "green", "rejected": "red", "crashed": "red", "disqualified": "red", "fault": "yellow"}
_MARKS = {  # The sign, its style and its meaning.
    "resolved": ("●", "green", "Pareto front, resolved"),
    "front": ("●?", "green", "Pareto front, unresolved"),
    "near_front": ("○", "green", "near the front"),
    "invalid": ("✗", "red", "invalid or disqualified"),
}


def table(*headings: str, right: Sequence[int] = ()) -> Table:
    """An empty table in the house style. The columns whose places are in `right` hold figures."""
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for place, heading in enumerate(headings):
        made.add_column(heading, justify="right" if place in right else "left", no_wrap=place in right, overflow="fold")
    return made


def plain(text: object, style: str = "") -> Text:
    """Any text as one harmless line."""
    return Text(inert(text, one_line=True), style)


def show_leaderboard(places: Sequence[Place]) -> None:
    """Print the ranking. The parts of quality are left out for want of room: `show` has them."""
    if not places:
        out.print("Nothing has been evaluated yet.")
        return
    every = columns_of([place.entry for place in places])
    columns = [metric for metric in every if metric.counts_towards != QUALITY.name]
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
            *(_figure(entry, metric, any_planted) for metric in columns),
        )
    out.print(board)
    marks = set(map(_mark, places))
    legend = [
        Text.assemble((sign, style), f" {meaning}") for mark, (sign, style, meaning) in _MARKS.items() if mark in marks
    ]
    out.print(Text("\n") + Text("   ").join(legend + [Text("= tied")] * any(place.tied for place in places)))
    for summary in SUMMARIES:
        out.print(f"{summary.heading} ({summary.direction}): {summary.explanation}", style="dim")
    if any_planted:
        out.print(
            'Planted rates come from the bank, and "real" is the check on them from real replies.\n'
            "Two schemes are ranked by planted figures only if both have them.",
            style="dim",
        )
    out.print(
        "Under each is its 95% interval. Ranks compare schemes prompt by prompt, so they\n"
        "can differ where intervals overlap. A place is resolved if luck cannot explain it.",
        style="dim",
    )


def show_history(entries: Sequence[Entry]) -> None:
    """Print a line for each entry, with its verdict and summaries."""
    headings = [summary.heading for summary in SUMMARIES]
    listing = table("ID", "Scheme", "By", "Status", *headings, right=(0, *range(4, 4 + len(headings))))
    for entry in entries:
        figures = (_with_method(result) if result else "" for result in map(entry.result, SUMMARIES))
        status = Text("\n").join(filter(None, [_status(entry), plain(", ".join(entry.failed_checks), "dim")]))
        listing.add_row(str(entry.id), _name(entry), plain(entry.author), status, *figures)
    out.print(listing if entries else "Nothing has been submitted yet.")


def show_headline(entry: Entry) -> None:
    """Print who submitted a scheme, its verdict and the reason for that."""
    out.print(Text.assemble(plain(f"#{entry.id} {entry.name}", "bold"), f" ({inert(entry.author)}): ", _status(entry)))
    for line in filter(None, [entry.message, entry.disqualified]):
        out.print(inert(line))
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
        return "invalid"
    return "resolved" if place.front_resolved else "front" if place.front else "near_front" * place.near_front


def _name(entry: Entry) -> Text:
    name = plain(entry.name)
    name.truncate(60, overflow="ellipsis")
    return name


def _status(entry: Entry) -> Text:
    return plain(entry.verdict, _STATUS_STYLES.get(entry.verdict, ""))


def _flaw(entry: Entry) -> Text:
    failed = ", ".join(entry.failed_checks) if entry.disqualified is None else ""
    return Text("" if entry.counts else inert(f", fails {failed}" if failed else f", {entry.verdict}"), "red")


def _figure(entry: Entry, metric: Metric, says_method: bool) -> Text:
    """Only a summary has room for its interval, and for how its rates were made."""
    if not (result := entry.result(metric)) or metric not in SUMMARIES:
        return Text(f"{result.value:.0f}" if result else "")
    lines = [_interval(result)]
    if says_method and metric != QUALITY:
        lines.append(result.method)
    if result.method == Method.PLANTED and (check := entry.generated.result(metric)):
        lines.append(f"real {check.value:.1f}")
    return Text.assemble((f"{result.value:.1f}", "bold"), "\n", ("\n".join(lines), "dim"))


def _with_method(result: Result) -> Text:
    return Text.assemble(f"{result.value:.1f}", ("\nplanted" if result.method == Method.PLANTED else "", "dim"))


def _interval(result: Result) -> str:
    digits = 0 if result.high - result.low >= 10 else 1
    return f"{result.low:.{digits}f}–{result.high:.{digits}f}"
