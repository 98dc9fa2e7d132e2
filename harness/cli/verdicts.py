"""Shows one grading's checks and metrics in the terminal."""

from typing import TYPE_CHECKING, Any

from rich import box
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from evaluator.metrics import Kind
from evaluator.results import Result
from harness.cli.console import out
from harness.text import inert

if TYPE_CHECKING:
    from evaluator.measurements import Measurements
    from harness.results.stages import StageResult


def show_stage(name: str, result: StageResult) -> None:
    """Print a stage's metrics, each check with its evidence, and the verdict on the scheme called `name`."""
    if result.measurements:
        _show_metrics(result.measurements)
    for check in result.checks:
        out.print(Text.assemble(_verdict(check.passed), " ", (check.name, "bold")))
        out.print(Padding(Text(inert(check.summary)), (0, 0, 0, 5)))
        if check.passed and check.could_miss:
            out.print(Padding(Text(f"Could miss: {check.could_miss}", "dim"), (0, 0, 0, 5)))
        if "strata" in check.evidence:
            out.print(Padding(_bad_keys(check.evidence), (0, 0, 0, 4)))
    if failed := ", ".join(check.name for check in result.checks if not check.passed):
        out.print(Text(f"\n{inert(name)} is rejected: {failed}.", "bold red"))
    elif result.is_verification:
        out.print(Text(f"\n{inert(name)} is valid: no violation was found.", "bold green"))
    if result.recommended_multiplier:
        out.print(f"Recommended multiplier: {result.recommended_multiplier:g} (it has {result.multiplier:g}).")


def _verdict(passed: bool) -> tuple[str, str]:
    return ("pass", "green") if passed else ("FAIL", "bold red")


def _bad_keys(evidence: dict[str, Any]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, caption_justify="left", collapse_padding=True)
    table.caption = f"Bad keys of {evidence['keys']:,} / the number that rejects. Domains are shown, not judged."
    table.add_column("Texts")
    for heading in ["Count", *(f"α={level['alpha']:g}" for level in evidence["strata"][0]["levels"]), "Needs"]:
        table.add_column(heading, justify="right", no_wrap=True)
    corpus, *others = evidence["strata"]
    domains = (
        [{**row, "name": f"  {row['name']}"} for row in evidence["domains"]] if len(evidence["domains"]) > 1 else []
    )
    for row in [corpus, *domains, *others]:
        cells = (
            Text(
                f"{level['bad_keys']}/{level['rejected_from']}",
                "red" if level["bad_keys"] >= level["rejected_from"] else "",
            )
            for level in row["levels"]
        )
        needs = f"×{row['multiplier']:g}" if row.get("multiplier") else "–"
        table.add_row(Text(inert(row["name"])), f"{row['texts']:,}", *cells, needs)
    return table


def _show_metrics(measured: Measurements) -> None:
    rates = _table("Detected, worst key", "Median\n−log10 p", "Unmarked\nflagged", "Words\nkept", "Failed\nrewrites")
    distances = _table("Distance from the model", "Noise floor")
    for name, result in measured.results.items():
        cells = [] if result.evidence is None else [f"{result.evidence:.1f}"]
        if (found := measured.detection.get(name)) and found.unwatermarked:
            cells.append(f"{found.unwatermarked.value:.1f}%")
        if attack := measured.attacks.get(name):
            cells += [f"{attack.words_kept or 0:.0f}%", str(attack.failed)]
        if quality := measured.quality.get(name):
            cells.append(f"{quality.noise_floor.value:.1f}%")
        (rates if result.metric.kind == Kind.RATE else distances).add_row(name, *_estimate(result), *cells)
    out.print(rates, distances)


def _table(title: str, *headings: str) -> Table:
    table = Table(title, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ("Value", "95%\ninterval", *headings):
        table.add_column(heading, justify="right")
    return table


def _estimate(result: Result) -> tuple[Text, str]:
    return Text(f"{result.value:.1f}%", "bold"), f"{result.low:.0f}–{result.high:.0f}"
