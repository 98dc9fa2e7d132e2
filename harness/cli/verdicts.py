"""Shows one grading's checks and metrics in the terminal."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from evaluator.metrics import CLEAN, FORGERIES, Kind, strict
from evaluator.results import Result
from harness.cli.console import out
from harness.cli.tables import table
from harness.results.reasons import reasons
from harness.text import inert

if TYPE_CHECKING:
    from evaluator.forgery.findings import Stealing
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
            out.print(Padding(_bad_keys(check.evidence), (1, 0, 1, 5)))
    if failed := ", ".join(check.name for check in result.checks if not check.passed):
        out.print(Text(f"\n{inert(name)} is rejected: {failed}.", "bold red"))
        out.print(*map(inert, reasons(result)), sep="\n")
    elif result.is_verification:
        out.print(Text(f"\n{inert(name)} is valid: no violation was found.", "bold green"))
    if result.recommended_multiplier:
        out.print(f"Recommended multiplier: {result.recommended_multiplier:g} (it has {result.multiplier:g}).")


def show_forgeries(results: Mapping[str, Result], stealing: Stealing) -> None:
    """Print how often each kind of forgery got each verdict, and what the stealing attack found."""
    flagged = _table("Forgeries flagged", "Strict\nverdict", "95%\ninterval")
    for name in FORGERIES:
        if strict(name) in FORGERIES:
            flagged.add_row(name, *_estimate(results[name]), *_estimate(results[strict(name)]))
    flagged.add_row("(genuine replies)", "", "", *_estimate(results[strict(CLEAN)]))
    out.print(flagged, " ".join(stealing.sentences()), "", sep="\n")


def _verdict(passed: bool) -> tuple[str, str]:
    return ("pass", "green") if passed else ("FAIL", "bold red")


def _bad_keys(evidence: dict[str, Any]) -> Table:
    alphas = [f"α={level['alpha']:g}" for level in evidence["strata"][0]["levels"]]
    counts = table("Texts", *alphas, "Needs", "Count", right=range(1, 3 + len(alphas)))
    counts.caption = f"Bad keys of {evidence['keys']:,} / the most that may be. Domains are shown, not judged."
    counts.caption_justify = "left"
    corpus, *others = evidence["strata"]
    domains = (
        [{**row, "name": f"  {row['name']}"} for row in evidence["domains"]] if len(evidence["domains"]) > 1 else []
    )
    for row in [corpus, *domains, *others]:
        cells = (
            Text(
                f"{level['bad_keys']}/{level['rejected_from'] - 1}",
                "red" if level["bad_keys"] >= level["rejected_from"] else "",
            )
            for level in row["levels"]
        )
        needs = f"×{row['multiplier']:g}" if row.get("multiplier") else "–"
        counts.add_row(Text(inert(row["name"])), *cells, needs, f"{row['texts']:,}")
    return counts


def _show_metrics(measured: Measurements) -> None:
    rates = _table("Detected, worst key", "Median\n−log10 p", "Unmarked\nflagged", "Words\nkept", "Failed\nrewrites")
    distances = _table("Distance from the model", "Noise floor")
    for name, result in measured.results.items():
        if name in FORGERIES:
            continue
        cells = [] if result.evidence is None else [f"{result.evidence:.1f}"]
        if (found := measured.detection.get(name)) and found.unwatermarked:
            cells.append(f"{found.unwatermarked.value:.1f}%")
        if attack := measured.attacks.get(name):
            cells += [f"{attack.words_kept or 0:.0f}%", str(attack.failed)]
        if quality := measured.quality.get(name):
            cells.append(f"{quality.noise_floor.value:.1f}%")
        (rates if result.metric.kind == Kind.RATE else distances).add_row(name, *_estimate(result), *cells)
    out.print("", rates, "", distances, "")
    if measured.stealing:
        show_forgeries(measured.results, measured.stealing)


def _table(title: str, *headings: str) -> Table:
    return table(title, "Value", "95%\ninterval", *headings, right=range(1, 3 + len(headings)))


def _estimate(result: Result) -> tuple[Text, str]:
    return Text(f"{result.value:.1f}%", "bold"), f"{result.low:.0f}–{result.high:.0f}"
