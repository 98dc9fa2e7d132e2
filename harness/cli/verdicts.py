"""Shows one grading's checks and metrics in the terminal."""

from typing import Any

from rich import box
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from harness.cli.console import out
from harness.text import inert


def show_checks(name: str, detail: dict[str, Any]) -> None:
    checks = detail["checks"]
    for check in checks:
        out.print(Text.assemble(_verdict(check["passed"]), " ", (check["name"], "bold")))
        out.print(Padding(Text(inert(check["summary"])), (0, 0, 0, 5)))
        if check["passed"] and check["could_miss"]:
            out.print(Padding(Text(f"Could miss: {check['could_miss']}", "dim"), (0, 0, 0, 5)))
        if "strata" in check["evidence"]:
            out.print(Padding(_bad_keys(check["evidence"]), (0, 0, 0, 4)))
    failed = ", ".join(check["name"] for check in checks if not check["passed"])
    if failed:
        out.print(Text(f"\n{inert(name)} is rejected: {failed}.", "bold red"))
    elif "recommended_multiplier" in detail:
        out.print(Text(f"\n{inert(name)} is valid: no violation was found.", "bold green"))
    if multiplier := detail.get("recommended_multiplier"):
        out.print(f"Recommended multiplier: {multiplier:g} (it has {detail['multiplier']:g}).")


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


def show_metrics(metrics: dict[str, dict[str, float]], detail: dict[str, Any]) -> None:
    detection = _table(
        "Detected, worst key", "Median\n−log10 p", "Unmarked\nflagged", "Words\nkept", "Failed\nrewrites"
    )
    for name, found in detail["detection"].items():
        attack = detail["attacks"].get(name)
        fidelity = [f"{attack['words_kept'] or 0:.0f}%", str(attack["failed"])] if attack else []
        rest = f"{found['median_neg_log10_p']:.1f}", f"{found['unwatermarked']['value']:.1f}%", *fidelity
        detection.add_row(name, *_estimate(metrics[name]), *rest)
    quality = _table("Distance from the model", "Noise floor")
    for name, found in detail["quality"].items():
        quality.add_row(name, *_estimate(metrics[name]), f"{found['noise_floor']['value']:.1f}%")
    out.print(detection, quality)


def _table(title: str, *headings: str) -> Table:
    table = Table(title, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ("Value", "95%\ninterval", *headings):
        table.add_column(heading, justify="right")
    return table


def _estimate(metric: dict[str, float]) -> tuple[Text, str]:
    return Text(f"{metric['value']:.1f}%", "bold"), f"{metric['low']:.0f}–{metric['high']:.0f}"
