"""Results as tables for 80 columns. Every string from the database passes through `inert`."""

from collections.abc import Sequence
from typing import Any

from rich import box
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from harness.cli.console import out
from harness.results.leaderboard import Entry, scored
from harness.text import inert

_RATES = {"clean": "Clean", "deletion": "Del", "substitution": "Sub", "back_translation": "Back", "paraphrase": "Para"}
_STATUS_STYLES = {"accepted": "green", "rejected": "red", "crashed": "red", "disqualified": "red", "fault": "yellow"}
_MARKS = {  # The sign, its style and its meaning.
    "front": ("●", "green", "Pareto front"),
    "near_front": ("○", "green", "within its noise"),
    "invalid": ("✗", "red", "invalid or disqualified"),
}


def table(*headings: str, right: Sequence[int] = ()) -> Table:
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for place, heading in enumerate(headings):
        made.add_column(heading, justify="right" if place in right else "left", no_wrap=place in right, overflow="fold")
    return made


def plain(text: object, style: str = "") -> Text:
    return Text(inert(text, one_line=True), style)


def show_leaderboard(rows: Sequence[Entry]) -> None:
    if not rows:
        out.print("Nothing has been evaluated yet.")
        return
    rates = [name for name in _RATES if any(name in row["metrics"] for row in rows)]
    headings = ["Rank", "", "ID", "Scheme", "Robustness", *map(_RATES.__getitem__, rates), "Quality"]
    board = table(*headings, right=[place for place in range(len(headings)) if place != 3])
    marks = [
        "invalid" if not row["rank"] else "front" if row["front"] else "near_front" * row["near_front"] for row in rows
    ]
    for row, mark in zip(rows, marks, strict=True):
        board.add_row(
            f"{'=' * row['tied']}{row['rank']}" if row["rank"] else "",
            Text(*_MARKS[mark][:2]) if mark else "",
            str(row["id"]),
            Text("\n").join([_name(row), Text.assemble(plain(_author(row), "dim"), _flaw(row))]),
            _with_interval(row["robustness"], "bold"),
            *(f"{row['metrics'][name]['value']:.0f}" if name in row["metrics"] else "" for name in rates),
            _with_interval(row["quality"]),
        )
    out.print(board)
    legend = [
        Text.assemble((sign, style), f" {meaning}") for mark, (sign, style, meaning) in _MARKS.items() if mark in marks
    ]
    out.print(Text("\n") + Text("   ").join(legend + [Text("= tied")] * any(row["tied"] for row in rows)))
    out.print(
        "Robustness: % detected, the mean over the attacks. Quality: % distance from the\n"
        "unwatermarked model, so lower is better. Under each is its 95% interval.",
        style="dim",
    )


def show_history(entries: Sequence[Entry]) -> None:
    listing = table("ID", "Scheme", "By", "Status", "Robustness", "Quality", right=(0, 4, 5))
    for row in map(scored, entries):
        figures = (f"{row[name]['value']:.1f}" if row[name] else "" for name in ("robustness", "quality"))
        status = Text("\n").join(filter(None, [_status(row), plain(_failed_checks(row), "dim")]))
        listing.add_row(str(row["id"]), _name(row), plain(_author(row)), status, *figures)
    out.print(listing if entries else "Nothing has been submitted yet.")


def show_headline(entry: Entry) -> None:
    out.print(
        Text.assemble(plain(f"#{entry['id']} {entry['name']}", "bold"), f" ({inert(_author(entry))}): ", _status(entry))
    )
    for line in filter(None, [entry["message"], entry["disqualified"]]):
        out.print(inert(line))
    if entry["status"] == "fault":
        out.print("Grading met a fault of ours. It used no budget, and the scheme may be submitted again.")


def show_verdict(entry: Entry) -> None:
    """All that an agent is told."""
    show_headline(entry)
    for check in entry["checks"]:
        out.print(
            Text.assemble(("  pass ", "green") if check["passed"] else ("  FAIL ", "bold red"), plain(check["name"]))
        )
    row = scored(entry)
    figures = {name: row[name] for name in ("robustness", "quality") if row[name]} | entry["metrics"]
    metrics = table("Metric", "%", "95% interval", "Median −log10 p", right=(1, 2, 3))
    for name, figure in figures.items():
        median = f"{figure['median_neg_log10_p']:.1f}" if "median_neg_log10_p" in figure else ""
        style = "" if name in entry["metrics"] else "bold"
        metrics.add_row(plain(name), f"{figure['value']:.1f}", _interval(figure), median, style=style)
    if figures:
        out.print(Padding(metrics, (1, 0, 0, 0), expand=False))


def show_section(title: str, text: str) -> None:
    """Indented, so that what an agent wrote cannot pass for a heading or a verdict."""
    if text.strip():
        out.print(Text(f"\n{inert(title, one_line=True)}", "bold"))
        for line in inert(text).rstrip().split("\n"):
            out.print(f"  {line}".rstrip(), soft_wrap=True)


def _name(row: Entry) -> Text:
    name = plain(row["name"])
    name.truncate(60, overflow="ellipsis")
    return name


def _author(row: Entry) -> str:
    return f"{row['lineup']}, agent {row['agent']}" if row["agent"] else row["role"]


def _status(row: Entry) -> Text:
    status = row["status"] if row["disqualified"] is None else "disqualified"
    return plain(status, _STATUS_STYLES.get(status, ""))


def _failed_checks(row: Entry) -> str:
    return ", ".join(check["name"] for check in row["checks"] if not check["passed"])


def _flaw(row: Entry) -> Text:
    flaw = "disqualified" if row["disqualified"] is not None else "" if row["valid"] else _failure(row)
    return Text(f", {inert(flaw)}" if flaw else "", "red")


def _failure(row: Entry) -> str:
    return f"fails {failed}" if (failed := _failed_checks(row)) else row["status"]


def _with_interval(figure: dict[str, Any], style: str = "") -> Text:
    return Text.assemble((f"{figure['value']:.1f}", style), "\n", (_interval(figure), "dim"))


def _interval(figure: dict[str, Any]) -> str:
    digits = 0 if figure["high"] - figure["low"] >= 10 else 1
    return f"{figure['low']:.{digits}f}–{figure['high']:.{digits}f}"
